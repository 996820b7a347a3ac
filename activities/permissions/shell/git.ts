import { type Arguments, type Behaviour, type Use, mentionsIn, readArguments, usesOf } from './arguments.js';
import { UNKNOWN } from './expand.js';

const VALUED_GLOBALS = ['-C', '-c', '--git-dir', '--work-tree', '--namespace', '--config-env'];
const QUERIES =
  `status diff log show blame grep shortlog describe rev-parse rev-list ls-files ls-tree merge-base
  show-ref check-ignore`.split(/\s+/);
/** Options of the queries that write a file, read one from anywhere, or start a program. */
const UNSAFE = `--output --ext-diff --textconv --no-index --open-files-in-pager --contents --ignore-revs-file
  --exclude-from --show-signature --help -O`;
const PATCHES = `-p -u -c -U -L -W --patch --patch-with-stat --patch-with-raw --unified --cc --dd --binary --check
  --diff-merges --remerge-diff --word-diff --word-diff-regex --color-words --function-context`;
const SUMMARIES = '--stat --numstat --shortstat --name-only --name-status --no-patch -s --quiet';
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
      : { kind: 'other', uses: mentions };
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

function printsContents(command: string, given: Arguments): boolean {
  if (command === 'status') return given.has('-v --verbose');
  if (command === 'grep') return given.operands.length > 1;
  if (command === 'log') return given.has(PATCHES);
  if (command === 'diff' && given.has('--no-index')) return false;
  return (command === 'diff' || command === 'show') && (given.has(PATCHES) || !given.has(SUMMARIES));
}

/** The files that a query may print without naming them. */
function quotedBy(command: string, args: string[]): Use['quotes'] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const given = readArguments(args.slice(0, end), '-n -S -G');
  const { operands } = given;
  const showsNamedFiles =
    command === 'show' &&
    operands.length > 0 &&
    operands.every((name) => /^[\w~^/.-]*:[^/:][^:]*$/.test(name));
  if (showsNamedFiles || !printsContents(command, given)) return undefined;
  const paths = args.slice(end + 1);
  const isLimited =
    paths.length > 0 &&
    /^(diff|log)$/.test(command) &&
    !given.has('--full-diff --follow -L') &&
    paths.every((path) => path !== UNKNOWN && !/^:|[*?[\\]/.test(path));
  const isPresent = /^(diff|status)$/.test(command) && operands.every((name) => name === 'HEAD');
  return { reach: isPresent ? 'tracked' : 'history', within: isLimited ? paths : undefined };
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
