import { basename } from 'node:path';
import { UNKNOWN } from './expand.js';
import { splitGit } from './git.js';

/** How many leading arguments of a launcher may be its own. */
const MAX_LAUNCHER_ARGS = 16;

/** Wrappers that change nothing that matters, and the shape of their own arguments. */
const TRANSPARENT = new Map([
  [
    'timeout',
    /^((--foreground|--preserve-status|-v|(-[sk] ?|--signal=|--kill-after=)[\w.]+) )*[\d.]+[smhd]? /,
  ],
  ['time', /^(-p )?/],
  ['nice', /^(-n ?-?\d+ |-\d+ )?/],
  ['nohup', /^/],
  ['stdbuf', /^(-[ioe] ?\w+ )+/],
  ['xargs', /^/],
  ['command', /^/],
  ['builtin', /^/],
]);
const LAUNCHERS = new Set([
  ...TRANSPARENT.keys(),
  ...'env sudo doas exec watch ionice setsid flock chrt taskset strace busybox parallel npx'.split(' '),
]);
const SHELLS = /^(ba|da|z|k|a)?sh$/;

/** A command's words as written, and the arguments that they become. */
interface Spelling {
  texts: string[];
  argv: string[];
}

/** The command, then the command behind each of up to `limit` transparent wrappers. */
export function unwrap(command: Spelling, limit: number): Spelling[] {
  const skip = limit > 0 ? wrapperLength(command.argv) : 0;
  if (skip === 0) return [command];
  const added = command.argv[0] === 'xargs' ? [UNKNOWN] : [];
  const isAligned = command.argv.slice(0, skip).every((arg, index) => arg === command.texts[index]);
  const texts = [...(isAligned ? command.texts : command.argv).slice(skip), ...added];
  return [command, ...unwrap({ texts, argv: [...command.argv.slice(skip), ...added] }, limit - 1)];
}

function wrapperLength([name = '', ...args]: string[]): number {
  const text = args.map((arg) => `${arg.replaceAll(' ', UNKNOWN)} `).join('');
  const own = TRANSPARENT.get(name)?.exec(text)?.[0];
  if (own === undefined || !/^[^-]/.test(text.slice(own.length))) return 0;
  return own.split(' ').length;
}

/**
 * Every command that this one may amount to, for deny and ask rules. A launcher's options are not parsed:
 * any of its first arguments may be the program.
 */
export function disguisesOf(argv: string[]): string[][] {
  const launches =
    LAUNCHERS.has(basename(argv[0] ?? '')) && !(argv[0] === 'command' && /^-[vV]$/.test(argv[1] ?? ''));
  // Elsewhere `.` is a folder, as in `npx eslint .`: only the shell can run the builtin of that name.
  const mayRunBuiltin = argv.some((arg) => /^(command|builtin|time|watch|parallel)$/.test(basename(arg)));
  const mayBeProgram = (arg: string) => !/^(-|\w+=)/.test(arg) && (mayRunBuiltin || basename(arg) !== '.');
  const starts = argv.flatMap((arg, index) => (index === 0 || (launches && mayBeProgram(arg)) ? index : []));
  const disguises = starts.slice(0, MAX_LAUNCHER_ARGS).flatMap((index) => {
    const [name, args] = [basename(argv[index] ?? ''), argv.slice(index + 1)];
    return [[name, ...args], ...(name === 'git' ? [[name, ...splitGit(args).rest]] : [])];
  });
  const isCutShort =
    starts.length > MAX_LAUNCHER_ARGS && disguises.slice(3).some(([name = '']) => LAUNCHERS.has(name));
  return isCutShort ? [...disguises, [UNKNOWN]] : disguises;
}

/** The shell code that a command is given to run. It is unknown when it comes from standard input. */
export function scriptsOf([name = '', ...args]: string[]): string[] {
  if (name === 'eval') return [args.join(' ')];
  if (name === 'watch')
    return [
      args
        .slice(
          Math.max(
            0,
            args.findIndex((arg) => !/^[-\d]/.test(arg)),
          ),
        )
        .join(' '),
    ];
  if (name === 'trap') return args.filter((arg) => arg !== '--').slice(0, 1);
  if (name === 'alias') return args.map((arg) => `${arg.replace(/^[^=]*=/, '')} $@`);
  if (name === 'env') return args.some((arg) => /^(-[iv]*S|--s)/.test(arg)) ? [UNKNOWN] : [];
  if (name === 'git') return splitGit(args).globals.some((arg) => /alias\./i.test(arg)) ? [UNKNOWN] : [];
  const isSourced = name === 'source' || name === '.';
  if (!SHELLS.test(name) && !isSourced) return [];
  const operands = args.filter(
    (arg, index) => !/^[-+]/.test(arg) && !/^[-+]\w*[oO]$/.test(args[index - 1] ?? ''),
  );
  if (args.some((arg) => /^-[a-z]*c/.test(arg))) return operands.slice(0, 1);
  const readsInput = args.some((arg) => /^-[a-z]*s/.test(arg)) || /^(\/dev\/|\0|$)/.test(operands[0] ?? '');
  return readsInput && args[0] !== '--version' ? [UNKNOWN] : [];
}

/** The commands of `find -exec`. */
export function commandsOfFind([name, ...args]: string[]): string[][] {
  if (name !== 'find') return [];
  return args.flatMap((arg, index) => {
    if (!/^-(exec|ok)(dir)?$/.test(arg)) return [];
    const rest = args.slice(index + 1);
    const end = rest.findIndex((word, at) => word === ';' || (word === '+' && rest[at - 1] === '{}'));
    return [(end < 0 ? rest : rest.slice(0, end)).map((word) => (word.includes('{}') ? UNKNOWN : word))];
  });
}
