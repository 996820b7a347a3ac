import { type Use, readArguments } from './arguments.js';
import { UNKNOWN } from './expand.js';

const PATCHES = `-p -u -c -U -L -W --patch --patch-with-stat --patch-with-raw --unified --cc --dd --binary --check
  --diff-merges --remerge-diff --word-diff --word-diff-regex --color-words --function-context`;
const SUMMARY = /^(-s|--(stat(=.*)?|numstat|shortstat|name-only|name-status|no-patch|quiet))$/;
/** Options that neither take the next argument as their value nor widen a list of paths. */
const PLAIN = /^(-\d+|-[pw]|-U\d+|--(cached|staged|oneline|no-color|exit-code)|--[\w-]+=.*)$/s;
const FILE_AT_REVISION = /^[\w~^/.-]*:[^/:][^:]*$/;

function mayPrintContents(command: string, args: string[]): boolean {
  // Any `--` may be the value of the option before it.
  const given = readArguments(args.filter((arg) => arg !== '--'));
  if (command === 'status') return given.has('-v --verbose');
  if (command === 'grep') return given.operands.length > 1 || given.has('--cached');
  if (command === 'log') return given.has(PATCHES);
  return command === 'show' || (command === 'diff' && !given.has('--no-index'));
}

/** The files that a git query may print without naming them. */
export function quotedBy(command: string, args: string[]): Use['quotes'] {
  if (!mayPrintContents(command, args)) return undefined;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const options = args.slice(0, end).filter((arg) => arg.startsWith('-'));
  const revisions = args.slice(0, end).filter((arg) => !arg.startsWith('-'));
  const isPresent = /^(diff|status)$/.test(command) && revisions.every((name) => name === 'HEAD');
  const reach = isPresent ? 'tracked' : 'history';
  const isPlain = options.every((option) => PLAIN.test(option) || SUMMARY.test(option));
  if (!isPlain || !/^(diff|log|show)$/.test(command)) return { reach };

  if (options.some((option) => SUMMARY.test(option)) && !readArguments(options).has(PATCHES))
    return undefined;
  if (command === 'show')
    return revisions.length > 0 && revisions.every((name) => FILE_AT_REVISION.test(name))
      ? undefined
      : { reach };
  const paths = args.slice(end + 1);
  const isLimited = paths.length > 0 && paths.every((path) => path !== UNKNOWN && !/^:|[*?[\\]/.test(path));
  return { reach, within: isLimited ? paths : undefined };
}
