import { basename } from 'node:path';
import { type Behaviour, mentionsIn } from './arguments.js';

/** Programs and subcommands that exist to change the files that they are given. */
const CHANGERS = new Set(
  `ed ex vi vim nvim nano emacs patch sponge rename rsync scp trash rimraf gzip gunzip bzip2 bunzip2 xz unxz
  dos2unix unix2dos black isort rustfmt oxfmt fmt format fix`.split(/\s+/),
);
const IN_PLACE = /^(-[iw]|--(in-?place|write|fix)(=.*)?)$/s;
const OUTPUT = /^(-[oO]|--out[\w-]*)(=|$)/;

/** All that can be told of a program that we have no model of: what it names, and what it seems to change. */
export function unknownProgram([path = '', ...args]: string[]): Behaviour {
  const isInPlace =
    CHANGERS.has(basename(path)) || args.some((arg) => CHANGERS.has(arg) || IN_PLACE.test(arg));
  const outputs = args.filter(
    (arg, index) => OUTPUT.test(arg) || OUTPUT.exec(args[index - 1] ?? '')?.[2] === '',
  );
  const changed = new Set(mentionsIn(isInPlace ? args : outputs).map((use) => use.path));
  return {
    kind: 'other',
    uses: mentionsIn(args).map((use) => ({ ...use, mayChange: changed.has(use.path) })),
  };
}
