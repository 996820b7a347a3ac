import { type Behaviour, type Program, type Use, mentionsIn, readArguments, usesOf } from './arguments.js';

/** `acceptEdits` admits a file command only with options that are known to touch nothing but its operands. */
function kindOf(args: string[], plain: RegExp): Behaviour['kind'] {
  return args.every((arg) => !arg.startsWith('-') || arg === '--' || plain.test(arg)) ? 'file-edit' : 'other';
}

function changer(plain: RegExp, reach?: Use['reach']): Program {
  return (args) => ({ kind: kindOf(args, plain), uses: usesOf('edit', readArguments(args).operands, reach) });
}

function transfer(plain: RegExp, sourceActions: Use['action'][]): Program {
  return (args) => {
    const given = readArguments(args, '-t -S --target-directory --suffix');
    const sources = [...given.operands];
    const path = given.valuesOf('-t --target-directory').at(-1) ?? sources.pop() ?? '.';
    const taken = sourceActions.flatMap((action) => usesOf(action, sources, 'links'));
    return { kind: kindOf(args, plain), uses: [...taken, { action: 'edit', path, from: sources }] };
  };
}

const ADDRESS = String.raw`(?:\d+|\$|/(?:[^/\\\n[]|\\.|\[\^?[^\]/\\\n[^][^\]/\\\n[]*\])*/)`;
const SUBSTITUTION = ['/', '\\|', '#'].map((mark) => {
  const plain = String.raw`[^${mark}\\\n[]`;
  return String.raw`s${mark}(?:${plain}|\\.|\[\^?[^${mark}\\\n[\]^][^${mark}\\\n[\]]*\])*${mark}(?:[^${mark}\\\n]|\\.)*${mark}[gipI\d]*`;
});
const SED_COMMAND = `(?:${ADDRESS}(?:,(?:${ADDRESS}|\\+\\d+))?)?!?(?:[pdq=]|${SUBSTITUTION.join('|')})`;
/** sed's other commands can read, write and run things. */
const PLAIN_SED_SCRIPT = new RegExp(`^ *${SED_COMMAND}(?: *; *${SED_COMMAND})*;? *$`);

const sed: Program = (original) => {
  // BSD's `-i ''` and a backup suffix would read as a script or as more options.
  const args = original
    .filter((arg, index) => arg !== '' || original[index - 1] !== '-i')
    .map((arg) => arg.replace(/^-i\.\w+$/, '-i'));
  const given = readArguments(args, '-e -f --expression --file');
  const files = [...given.operands];
  const scripts = given.has('-e -f --expression --file')
    ? given.valuesOf('-e --expression')
    : files.splice(0, 1);
  const isPlain =
    kindOf(args, /^(-[nErsuz]*[ie]?|--(quiet|in-place|regexp-extended))$/) === 'file-edit' &&
    scripts.every((script) => PLAIN_SED_SCRIPT.test(script));
  const suffixes = original.flatMap((arg) => /^-i(\.\w+)$/.exec(arg)?.[1] ?? []);
  const changed = given.has('-i -I --in-place')
    ? ['', ...suffixes].flatMap((suffix) => files.map((file) => file + suffix))
    : [];
  const uses = [...usesOf('read', files), ...usesOf('edit', changed)];
  if (!isPlain) return { kind: 'other', uses: [...uses, ...mentionsIn(original)] };
  return { kind: changed.length > 0 ? 'file-edit' : 'read-only', uses };
};

function needingRule(program: Program): Program {
  return (args) => ({ ...program(args), kind: 'other' });
}

const attributeChanger: Program = (args) => {
  const given = readArguments(args);
  return {
    kind: 'other',
    uses: usesOf('edit', given.operands, given.has('-R --recursive') ? 'tree' : undefined),
  };
};

const dd: Program = (args) => {
  const valuesOf = (key: string) => args.flatMap((arg) => (arg.startsWith(key) ? arg.slice(key.length) : []));
  return { kind: 'other', uses: [...usesOf('read', valuesOf('if=')), ...usesOf('edit', valuesOf('of='))] };
};

/** With `-i`, perl and ruby rewrite the files that follow the script. */
const interpreter: Program = (args) => {
  const isInPlace = args.some((arg) => /^-[\dacFlnpstTwW]*i/.test(arg));
  const isScriptNext = (arg = '') => /^-[\dacFlnpstTwW]*[eE]$/.test(arg);
  const operands = args.filter((arg, index) => !arg.startsWith('-') && !isScriptNext(args[index - 1]));
  const files = operands.slice(args.some((arg) => /^-[\dacFlnpstTwW]*[eE]/.test(arg)) ? 0 : 1);
  return { kind: 'other', uses: [...mentionsIn(args), ...usesOf('edit', isInPlace ? files : [])] };
};

/** The programs whose operands we know to be files that they change. */
export const WRITERS = new Map<string, Program>([
  ['mkdir', changer(/^(-[pv]+|--parents)$/)],
  ['touch', changer(/^-[acm]+$/)],
  ['rmdir', changer(/^-v$/)],
  ['rm', changer(/^(-[rRfdv]+|--(recursive|force))$/, 'tree')],
  ['cp', transfer(/^(-[rRafnpv]+|--(recursive|force))$/, ['read'])],
  ['mv', transfer(/^(-[fnv]+|--force)$/, ['read', 'edit'])],
  ['sed', sed],
  ['dd', dd],
  ['perl', interpreter],
  ['ruby', interpreter],
  ...['ln', 'install'].map((name) => [name, needingRule(transfer(/^/, ['read']))] as const),
  ...['chmod', 'chown', 'chgrp'].map((name) => [name, attributeChanger] as const),
  ...['tee', 'truncate', 'unlink', 'shred'].map((name) => [name, needingRule(changer(/^/))] as const),
]);
