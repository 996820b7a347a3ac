import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { delimiter, isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { rgPath } from '@vscode/ripgrep';
import type { Environment } from '../../protocol/options.js';
import { oneLine } from '../../protocol/text.js';
import { UserError } from '../../protocol/user-error.js';
import type { Command } from '../jobs/start.js';
import type { Confinement } from '../tools/tool.js';
import { LAUNCHER } from './launcher.js';

const CHECK_TIMEOUT_MS = 30_000;
const MAX_REASON_CHARS = 600;
const ADVICE =
  process.platform === 'darwin'
    ? 'It needs /usr/bin/sandbox-exec, which does not work inside another sandbox.'
    : 'It needs bubblewrap and socat (apt install bubblewrap socat, or the conda-forge packages) and unprivileged user namespaces, which containers and AppArmor often forbid.';

/** These choose what code runs. Until the sandbox is up, none of them may lead to a file that a command wrote. */
const HELD_BACK = ['PATH', 'NODE_OPTIONS', 'BASH_ENV', 'LD_PRELOAD', 'LD_LIBRARY_PATH'];

interface Script extends Omit<Command, 'argv'> {
  /** Bash source. */
  script: string;
  root: string;
  /** A file that the script gets open for writing as descriptor 3. */
  descriptor3: string;
}

/** The proxy refuses a name that resolves to this machine, but would obey an address, `localhost` or `*`. */
function isRemoteName(domain: string): boolean {
  return /(^|\.)[a-z][a-z\d-]*\.?(:\d+)?$/i.test(domain) && !/(^|\.)localhost\.?(:\d+)?$/i.test(domain);
}

function configOf(confinement: Confinement): SandboxRuntimeConfig {
  return {
    network: {
      allowedDomains: confinement.allowedDomains.filter(isRemoteName),
      deniedDomains: confinement.deniedDomains,
    },
    filesystem: {
      allowWrite: confinement.writable,
      denyWrite: confinement.unwritable,
      denyRead: confinement.unreadable,
      allowRead: confinement.readable,
    },
    ripgrep: { command: rgPath },
  };
}

function outerEnv(env: Environment, writable: string[]): Environment {
  const outer = { ...env };
  for (const name of HELD_BACK) {
    outer[`QUERYLOOP_HELD_${name}`] = env[name];
    delete outer[name];
  }
  outer.PATH = (env.PATH ?? '/usr/bin:/bin')
    .split(delimiter)
    .filter(
      (entry) => isAbsolute(entry) && !writable.some((own) => join(entry, '/').startsWith(join(own, '/'))),
    )
    .join(delimiter);
  return outer;
}

/** The command that runs a script inside the sandbox. If the sandbox cannot start, it exits with 126. */
export function confine(
  { script, root, descriptor3, ...command }: Script,
  confinement: Confinement,
): Command {
  const restore = HELD_BACK.filter((name) => command.env[name] !== undefined).map(
    (name) => `export ${name}="$QUERYLOOP_HELD_${name}"; unset QUERYLOOP_HELD_${name}; `,
  );
  const order = {
    library: pathToFileURL(createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime')).href,
    config: configOf(confinement),
    script: restore.join('') + script,
    workspace: root,
    descriptor3,
  };
  return {
    ...command,
    argv: [process.execPath, '--input-type=module', '-e', LAUNCHER, JSON.stringify(order)],
    env: outerEnv(command.env, confinement.writable),
  };
}

/** Runs an empty command in the sandbox, and throws a `UserError` with the cause if that fails. */
export async function checkSandbox(confinement: Confinement, cwd: string, env: Environment): Promise<void> {
  const command = confine(
    { script: ':', stdin: '', cwd, root: cwd, env, descriptor3: '/dev/null' },
    confinement,
  );
  const options = { cwd, env: command.env, timeout: CHECK_TIMEOUT_MS };
  try {
    await promisify(execFile)(process.execPath, command.argv.slice(1), options);
  } catch (error) {
    const stderr = error instanceof Error && 'stderr' in error ? String(error.stderr) : '';
    const reason = oneLine(stderr, MAX_REASON_CHARS) || `a trial command in ${cwd} did not finish`;
    throw new UserError(`--sandbox does not work here (${reason}). ${ADVICE}`);
  }
}
