import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { hooksDirOf } from './command-hook.js';
import type { HookContext } from './types.js';

const SOURCE_TIMEOUT_MS = 30_000;
const SHELL_OWN = new Set(['_', 'PWD', 'OLDPWD', 'SHLVL']);
const PRINT_EXPORTS = `set -a; . "$1" </dev/null >/dev/null; set +a
while read -r ql_name; do printf '%s=%s\\0' "$ql_name" "\${!ql_name}"; done < <(compgen -e)`;

export function envFileOf({ sessionDir, key }: HookContext): string {
  return join(hooksDirOf(sessionDir), `${key}.env`);
}

/** The variables that the file changes. It is shell code, such as `export PATH="$PATH:bin"`, so a shell reads it. */
export async function readEnvFile(context: HookContext): Promise<Record<string, string> | undefined> {
  const file = envFileOf(context);
  if (!existsSync(file)) return undefined;
  const { stdout } = await promisify(execFile)('bash', ['--norc', '-c', PRINT_EXPORTS, 'bash', file], {
    cwd: context.projectDir,
    env: { ...context.env, CLAUDE_PROJECT_DIR: context.projectDir },
    timeout: SOURCE_TIMEOUT_MS,
  });
  const changed: Record<string, string> = {};
  for (const [, name = '', value = ''] of stdout.matchAll(/(\w+)=([^\0]*)\0/g)) {
    if (!SHELL_OWN.has(name) && name !== 'CLAUDE_PROJECT_DIR' && context.env[name] !== value)
      changed[name] = value;
  }
  return changed;
}
