import { pathFrom } from '../paths.js';
import { type Behaviour, mentionsIn, readArguments, usesOf } from './arguments.js';
import { UNKNOWN } from './expand.js';
import { changedBy } from './git-changes.js';
import { quotedBy } from './git-quotes.js';

const VALUED_GLOBALS = ['-C', '-c', '--git-dir', '--work-tree', '--namespace', '--config-env'];
const QUERIES =
  `status diff log show blame grep shortlog describe rev-parse rev-list ls-files ls-tree merge-base
  show-ref check-ignore`.split(/\s+/);
/** Options of the queries that write a file, read one from anywhere, or start a program. */
const UNSAFE = `--output --ext-diff --textconv --no-index --open-files-in-pager --contents --ignore-revs-file
  --exclude-from --show-signature --help -O`;
/** Subcommands that only list when their arguments, joined by spaces, look like this. */
const LISTINGS = new Map([
  ['branch', /^((-[arv]+|--(all|remotes|verbose|show-current|list|merged|no-merged))( |$))*$/],
  ['tag', /^((-l|--list)( [^- ][^ ]*)?)?$/],
  ['remote', /^(-v|get-url \w+)?$/],
  ['stash', /^list$/],
  ['worktree', /^list$/],
  ['reflog', /^(-\d+)?$/],
  ['config', /^(--get )?user\.(name|email)$/],
]);

/** Separates git's own options from the subcommand and its arguments. */
export function splitGit(args: string[]): { globals: string[]; rest: string[] } {
  let at = 0;
  while (args[at]?.startsWith('-')) at += VALUED_GLOBALS.includes(args[at] ?? '') ? 2 : 1;
  return { globals: args.slice(0, at), rest: args.slice(at) };
}

/** The folder that git starts in, when its own options do no more than choose that. */
export function gitFolder(args: string[]): string | undefined {
  const [option, folder, ...more] = splitGit(args).globals.filter(
    (arg) => !/^(--no-pager|-P|--version)$/.test(arg),
  );
  if (option === undefined) return '.';
  return option === '-C' && more.length === 0 ? folder : undefined;
}

/** Where its `-C` options lead git, whatever other options it has. */
function startOf(args: string[]): string {
  const { globals } = splitGit(args);
  return globals.filter((_, index) => globals[index - 1] === '-C').reduce(pathFrom, '.');
}

export function git(args: string[]): Behaviour {
  const [command = '', ...rest] = splitGit(args).rest;
  const folder = gitFolder(args);
  const at = (path: string) => (path.startsWith('/') || path === UNKNOWN ? path : `${folder ?? '.'}/${path}`);
  const mentions = mentionsIn(rest).map((use) => ({ ...use, path: at(use.path) }));
  const isKnown = folder !== undefined && !args.includes(UNKNOWN);
  if (!QUERIES.includes(command)) {
    const isListing = isKnown && LISTINGS.get(command)?.test(rest.join(' '));
    return isListing
      ? { kind: 'read-only', uses: usesOf('list', [folder]) }
      : { kind: 'other', uses: [...mentions, ...changedBy(command, rest, startOf(args))] };
  }
  const given = readArguments(rest, '--output');
  const named = given.operands
    .filter((path) => path !== UNKNOWN)
    .map((path) => at(path.replace(/^[^:]*:(\d:)?\/?/, '')));
  const readsFileOption =
    (command === 'grep' && given.has('-f')) || (command === 'blame' && given.has('-S')) || given.has('-X');
  const quotes = /^(diff|log|show|blame|grep)$/.test(command);
  return {
    kind: isKnown && !given.has(UNSAFE) && !readsFileOption ? 'read-only' : 'other',
    uses: [
      { action: 'list', path: folder ?? '.', quotes: quotedBy(command, rest) },
      ...usesOf(quotes ? 'read' : 'list', named, given.has('--no-index') ? 'links' : undefined),
      ...usesOf('read', command === 'grep' ? [at('.')] : [], 'tree'),
      ...usesOf('edit', given.valuesOf('--output').map(at)),
      ...(quotes ? mentions : []),
    ],
  };
}

/** Whether an option hands git a command to run, which a rule for the subcommand was not meant to admit. */
export function gitRunsCode(args: string[]): boolean {
  const { globals, rest } = splitGit(args);
  const [command = '', ...others] = rest;
  const configures = globals.some(
    (arg, index) =>
      /^--(config-env|exec-path=)/.test(arg) ||
      (arg === '-c' &&
        !/^(user\.|color\.|commit\.gpgsign=|core\.quotepath=|advice\.)/i.test(globals[index + 1] ?? '')),
  );
  const short =
    new Map([
      ['grep', '-O'],
      ['rebase', '-x'],
      ['difftool', '-x'],
      ['clone', '-u -c --config'],
    ]).get(command) ?? '';
  return (
    configures ||
    readArguments(others, '-m').has(
      `--upload-pack --receive-pack --exec --extcmd --open-files-in-pager ${short}`,
    )
  );
}
