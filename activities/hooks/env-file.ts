import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { HookHandler } from '../../protocol/settings.js';
import { hooksDirOf } from './command-hook.js';
import { digestOf, identityOf } from './matching.js';
import type { HookContext } from './types.js';

const SOURCE_TIMEOUT_MS = 30_000;
const SHELL_OWN = new Set(['_', 'PWD', 'OLDPWD', 'SHLVL']);
const PRINT_EXPORTS = `set -a; . "$1" </dev/null >/dev/null; set +a
while read -r ql_name; do printf '%s=%s\\0' "$ql_name" "\${!ql_name}"; done < <(compgen -e)`;

/** The `CLAUDE_ENV_FILE` of one run of one hook. */
export function envFileOf({ sessionDir, key }: HookContext): string {
  return join(hooksDirOf(sessionDir), `${key}.env`);
}

function keptFileOf(hook: HookHandler, { sessionDir }: HookContext): string {
  return join(hooksDirOf(sessionDir), `env-${digestOf(identityOf(hook))}`);
}

/** What a hook wrote stands for the session, until it writes again. A retry finds nothing left to move. */
export async function keepEnvFile(hook: HookHandler, context: HookContext): Promise<void> {
  if (existsSync(envFileOf(context))) await rename(envFileOf(context), keptFileOf(hook, context));
}

/** The variables that the hooks' files change, whichever turn wrote them. Undefined when there is no file. */
export async function readEnvFiles(
  hooks: readonly HookHandler[],
  context: HookContext,
): Promise<Record<string, string> | undefined> {
  let changed: Record<string, string> | undefined;
  for (const hook of hooks) {
    const file = keptFileOf(hook, context);
    if (!existsSync(file)) continue;
    const env = { ...context.env, ...changed };
    changed = { ...changed, ...(await changesOf(file, hook.projectDir ?? context.projectDir, env)) };
  }
  return changed;
}

/** The file is shell code, such as `export PATH="$PATH:bin"`, so a shell reads it. */
async function changesOf(
  file: string,
  projectDir: string,
  env: HookContext['env'],
): Promise<Record<string, string>> {
  const { stdout } = await promisify(execFile)('bash', ['--norc', '-c', PRINT_EXPORTS, 'bash', file], {
    cwd: projectDir,
    env: { ...env, CLAUDE_PROJECT_DIR: projectDir },
    timeout: SOURCE_TIMEOUT_MS,
  });
  const changed: Record<string, string> = {};
  for (const [, name = '', value = ''] of stdout.matchAll(/(\w+)=([^\0]*)\0/g)) {
    if (!SHELL_OWN.has(name) && name !== 'CLAUDE_PROJECT_DIR' && env[name] !== value) changed[name] = value;
  }
  return changed;
}
