import { statSync } from 'node:fs';
import { confine } from '../sandbox/index.js';
import type { ToolContext } from '../tools/tool.js';
import type { Command } from './start.js';
import { readPart } from './output.js';
import type { Job } from './record.js';

const MAX_PATH_BYTES = 4096;
const NON_INTERACTIVE = { GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0', GIT_PAGER: 'cat', PAGER: 'cat' };

/**
 * Runs the command on standard input, which has no size limit and does not show in `ps`. If the command changes
 * folder, the new one is written to `target`: by the trap after an `exit`, and by the last step if the command
 * replaced the trap. It is one line so that errors give the command's own line numbers.
 */
function script(target: string): string {
  return [
    `IFS= read -r -d '' ql_command`,
    'exec </dev/null',
    'ql_start=$PWD ql_file=$1',
    'shift',
    `ql_leave() { [ "$PWD" = "$ql_start" ] || builtin pwd -P ${target} || :; }`,
    `trap '{ ql_leave; } 2>/dev/null' EXIT`,
    'eval "$ql_command"',
    '{ ql_code=$?; set +x; ql_leave; } 2>/dev/null',
    'exit "$ql_code"',
  ].join('; ');
}

function folderFileOf(job: Job): string {
  return `${job.record}.cwd`;
}

export function shellCommand(job: Job, text: string, { cwd, root, env, confinement }: ToolContext): Command {
  const base = { stdin: text, cwd, env: { ...env, ...NON_INTERACTIVE } };
  if (!confinement)
    return { ...base, argv: ['bash', '-c', script('>|"$ql_file"'), 'bash', folderFileOf(job)] };
  // A confined shell cannot open the file, so it gets it open, and moves it clear of the numbers that scripts use.
  const confined = `exec 77>&3 3>&-; ${script('>&77')}`;
  return confine({ ...base, script: confined, root, descriptor3: folderFileOf(job) }, confinement);
}

/** The folder that the command moved to, if it did. */
export function folderAfter(job: Job): string | undefined {
  return /^\/.*(?=\n)/.exec(readPart(folderFileOf(job), 0, MAX_PATH_BYTES))?.[0];
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
