import { basename } from 'node:path';
import type { Behaviour, Program } from './arguments.js';
import { UNKNOWN } from './expand.js';
import { git } from './git.js';
import { READERS } from './readers.js';
import { unknownProgram } from './unknown-program.js';
import { WRITERS } from './writers.js';

/** A builtin that sets the variables that its arguments name. */
function setter(option?: string): Program {
  return (args) => {
    const names = args.filter((arg) => arg !== option);
    return { kind: names.length > 0 && names.every(isHarmlessAssignment) ? 'read-only' : 'other', uses: [] };
  };
}

const PROGRAMS = new Map([
  ...READERS,
  ...WRITERS,
  ['git', git],
  ['export', setter()],
  ['read', setter('-r')],
]);

/** Names that programs do not take as code or paths. Lower-case ones are by custom the script's own. */
const HARMLESS_VARIABLE =
  /^(CI|NODE_ENV|DEBUG|TZ|LANG|LC_[A-Z]+|TERM|COLUMNS|(NO|FORCE)_COLOR|RUST_(LOG|BACKTRACE)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE)|GO(OS|ARCH)|CGO_ENABLED|(?!npm_|.*_proxy$)[a-z][a-z\d_]*)$/;
const PUBLIC_VARIABLE = /^(HOME|PWD|OLDPWD|TMPDIR|PATH|USER|SHELL|RANDOM|SECONDS|PIPESTATUS|\d+)$/;

export function behaviourOf([path = '', ...args]: string[]): Behaviour {
  const behaviour = PROGRAMS.get(basename(path))?.(args) ?? unknownProgram([path, ...args]);
  // `./cat` is any program at all, and an unknown argument may be any option.
  const isSure = !path.includes('/') && !(behaviour.uses.length > 0 && args.includes(UNKNOWN));
  return isSure ? behaviour : { ...behaviour, kind: 'other' };
}

export function isHarmlessAssignment(assignment: string): boolean {
  return HARMLESS_VARIABLE.test(assignment.replace(/\+?=.*/s, ''));
}

/** The environment holds keys, which `echo` must not hand to the model unasked. */
export function mayBeSecret(variable: string): boolean {
  return !PUBLIC_VARIABLE.test(variable) && !HARMLESS_VARIABLE.test(variable);
}

/** The word with which a command answers a question that was meant for a person. */
export function selfApprovalIn(argv: string[]): string | undefined {
  const words = argv.flatMap((arg, index) =>
    index > 0 && /^(-\w*c|exec)$/.test(argv[index - 1] ?? '') ? arg.split(/\s+/) : arg,
  );
  const after = (program: RegExp, verb: RegExp) => {
    const at = words.findIndex((word) => program.test(word));
    return at < 0 ? undefined : words.slice(at + 1).find((word) => verb.test(word));
  };
  return (
    after(
      /(^|\/)(queryloop(@[^/]*)?|cli\/main\.[jt]s)$/,
      /^(approve|accept|answer|trust|--trust|--dangerously-skip-permissions|\0)$/,
    ) ??
    after(
      /(^|\/)(temporal|tctl)$/,
      /^(signal|signal-with-start|update|execute-update|start-update|reset|\0)$/,
    )
  );
}
