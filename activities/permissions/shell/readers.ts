import { type Behaviour, type Program, mentionsIn, readArguments, usesOf } from './arguments.js';
import { UNKNOWN } from './expand.js';
import { unknownProgram } from './unknown-program.js';

interface Reader {
  action?: 'list' | 'read';
  valued?: string;
  /** Options that write, run a program or name further files to read. */
  unsafe?: string;
  output?: string;
}

function reader({ action = 'read', valued, unsafe = '', output = '' }: Reader = {}): Program {
  return (args) => {
    const given = readArguments(args, valued);
    const paths = given.operands.length === 0 && action === 'list' ? ['.'] : given.operands;
    const uses = [...usesOf(action, paths), ...usesOf('edit', given.valuesOf(output))];
    return given.has(`${unsafe} ${output}`)
      ? { kind: 'other', uses: [...uses, ...mentionsIn(args)] }
      : { kind: 'read-only', uses };
  };
}

/** A program that opens no file, and is harmless when its arguments, joined by spaces, look like this. */
function harmless(shape = /^/): Program {
  return (args) => ({ kind: shape.test(args.join(' ')) ? 'read-only' : 'other', uses: [] });
}

const SEARCH_VALUED =
  '-e -f -m -A -B -C --regexp --file --max-count --context --after-context --before-context';

function search(
  args: string[],
  valued: string,
  unsafe: string,
  reachOf: (has: (names: string) => boolean) => 'tree' | 'links' | undefined,
): Behaviour {
  const given = readArguments(args, `${SEARCH_VALUED} ${valued}`);
  const reach = reachOf((names) => given.has(names));
  const files = given.operands.slice(given.has('-e -f --regexp --file --files') ? 0 : 1);
  const paths = reach && (files.length === 0 || given.isAmbiguous) ? [...files, '.'] : files;
  const more = given.valuesOf('-f --file --exclude-from --ignore-file');
  const isUnsure =
    args.includes(UNKNOWN) || (given.has('--file --exclude-from --ignore-file') && more.length === 0);
  return {
    kind: given.has(unsafe) || isUnsure ? 'other' : 'read-only',
    uses: [
      ...usesOf('read', paths, reach),
      ...usesOf('read', given.operands[0] === UNKNOWN ? [UNKNOWN] : more),
    ],
  };
}

const grep: Program = (args) =>
  search(args, '-d -D --include --exclude --exclude-dir --exclude-from --directories', '', (has) => {
    if (has('-R -S --dereference-recursive')) return 'links';
    return has('-r -d --recursive --directories') ? 'tree' : undefined;
  });

const ripgrep: Program = (args) =>
  search(
    args,
    '-g -t -T -r -j -M -E -d --glob --iglob --type --type-not --replace --max-depth --sort --color --ignore-file',
    '--pre --hostname-bin -z --search-zip',
    (has) => (has('-L --follow') ? 'links' : 'tree'),
  );

const find: Program = (args) => {
  const rest = args.slice(
    Math.max(
      0,
      args.findIndex((arg) => !/^-([HLPEXdsx]+|O\d|-)$/.test(arg)),
    ),
  );
  const end = rest.findIndex((arg) => /^[-(!]/.test(arg));
  const given = end < 0 ? rest : rest.slice(0, end);
  const starts = given.length > 0 ? given : ['.'];
  const written = args.filter((_, index) => /^-(fprint[f0]?|fls)$/.test(args[index - 1] ?? ''));
  const isUnsafe = args.some((arg) =>
    /^(-(exec|ok|delete|fprint|fls|files0|follow$|f$|[HEX]*L)|\0)/.test(arg),
  );
  return {
    kind: isUnsafe ? 'other' : 'read-only',
    uses: [
      ...usesOf('list', starts),
      ...usesOf('edit', args.includes('-delete') ? starts : [], 'tree'),
      ...usesOf('edit', written),
    ],
  };
};

const diff: Program = (args) => {
  const given = readArguments(args, '-x -I --exclude');
  const more = given.has('-X --exclude-from --from-file --to-file -l --paginate');
  return {
    kind: more ? 'other' : 'read-only',
    uses: [...usesOf('read', given.operands, 'links'), ...(more ? mentionsIn(args) : [])],
  };
};

const uniq: Program = (args) => {
  const [input, ...output] = readArguments(args, '-f -s -w').operands;
  const uses = [...usesOf('read', input === undefined ? [] : [input]), ...usesOf('edit', output)];
  return { kind: output.length > 0 ? 'other' : 'read-only', uses };
};

const jq: Program = (args) => {
  const given = readArguments(args);
  const reachesOut =
    given.has('-f -L --from-file --library-path --run-tests') ||
    /\0|\b(env|ENV|import|include|modulemeta)\b/.test(args.join(' '));
  const files = given.operands.slice(given.has('-f --from-file') ? 0 : 1);
  return { kind: reachesOut ? 'other' : 'read-only', uses: usesOf('read', files) };
};

function each(names: string, program: Program): [string, Program][] {
  return names.split(/\s+/).map((name) => [name, program]);
}

/** The programs that run unasked on what may be read. */
export const READERS = new Map<string, Program>([
  ...each('cat head tail nl tac rev cmp comm od strings fold expand', reader()),
  ...each('md5sum sha1sum sha256sum sha512sum shasum cksum', reader({ unsafe: '-c --check' })),
  ...each('cut paste', reader({ valued: '-d' })),
  ...each('stat readlink realpath', reader({ action: 'list' })),
  ...each(
    'echo pwd true false : sleep seq basename dirname tr which type whoami id uname nproc exit break continue',
    harmless(),
  ),
  ...each('test [', harmless(/^(?!.*(\0|-[vR]\b))/s)),
  ...each('grep egrep fgrep', grep),
  ...each('node npm python python3', (args) =>
    args.join() === '--version' ? { kind: 'read-only', uses: [] } : unknownProgram(['', ...args]),
  ),
  ['printf', harmless(/^(?![-\0])(?!.*%[^a-zA-Z%]*n)/s)],
  ['command', harmless(/^-[vV] /)],
  ['date', harmless(/^(-u ?)?(\+[^\0]*|-I\w*)?$/)],
  ['set', harmless(/^([-+]([eux]+|[eux]*o (pipefail|errexit|nounset))( |$))+$/)],
  ['ls', reader({ action: 'list', unsafe: '-L --dereference' })],
  ['du', reader({ action: 'list', unsafe: '-L -X --dereference --files0-from --exclude-from' })],
  [
    'tree',
    reader({
      action: 'list',
      unsafe: '-o -R -l --fromfile --fromtabfile --gitfile --infofile --hintro --houtro',
    }),
  ],
  ['file', reader({ unsafe: '-C -f -m -M -z -Z --compile --files-from --magic-file --uncompress' })],
  ['wc', reader({ unsafe: '--files0-from' })],
  ['base64', reader({ valued: '-o --output', unsafe: '-i --input', output: '-o --output' })],
  [
    'sort',
    reader({
      valued: '-t -k -o --output',
      unsafe: '-T --temporary-directory --compress-program --files0-from --random-source',
      output: '-o --output',
    }),
  ],
  ['rg', ripgrep],
  ['find', find],
  ['diff', diff],
  ['uniq', uniq],
  ['jq', jq],
]);
