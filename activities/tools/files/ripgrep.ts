import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ToolContext } from '../tool.js';

const TIMEOUT_SECONDS = 60;
const ERROR_STATUS = 2;

const FIXED_ARGS = [
  '--no-config',
  '--hidden',
  '--glob=!.git',
  // Output is split at newlines, and half a name would get past the read rules.
  '--glob=!*[\r\n]*',
  // These messages name files, which the read rules may hide.
  '--no-messages',
  '--no-ignore-messages',
];

/** How a run ended. `partial`: some files could not be opened. */
export type Ending = 'complete' | 'partial' | 'stopped';

/** Runs ripgrep in `folder` and hands over each line of its output, until `take` returns false. */
export async function ripgrep(
  args: string[],
  folder: string,
  { env, signal }: Pick<ToolContext, 'env' | 'signal'>,
  take: (line: string) => boolean,
): Promise<Ending> {
  const { rgPath } = await import('@vscode/ripgrep');
  signal.throwIfAborted();
  // Outside a repository its own .gitignore still tells what is not source, but one further up may be a stranger's.
  const ignoreArgs = isInRepository(folder) ? [] : ['--no-require-git', '--no-ignore-parent'];
  const child = spawn(rgPath, [...FIXED_ARGS, ...ignoreArgs, ...args], {
    cwd: folder,
    env: { HOME: env.HOME, XDG_CONFIG_HOME: env.XDG_CONFIG_HOME },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: TIMEOUT_SECONDS * 1000,
    signal,
  });
  const [isStopped, complaint] = await Promise.all([
    feed(child.stdout.setEncoding('utf8'), take).finally(() => child.stdout.readableEnded || child.kill()),
    text(child.stderr),
    once(child, 'close'),
  ]).finally(() => signal.throwIfAborted());
  if (isStopped) return 'stopped';
  if (child.signalCode) {
    throw new Error(
      `The search was killed or took more than ${TIMEOUT_SECONDS} s. Narrow its path or pattern.`,
    );
  }
  if (child.exitCode !== ERROR_STATUS) return 'complete';
  if (complaint) throw new Error(complaint.trim());
  return 'partial';
}

/** True if `take` had enough before the end. */
async function feed(output: AsyncIterable<string>, take: (line: string) => boolean): Promise<boolean> {
  let rest = '';
  for await (const chunk of output) {
    const lines = (rest + chunk).split(/\r?\n/);
    rest = lines.pop() ?? '';
    if (!lines.every(take)) return true;
  }
  return false;
}

function isInRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && isInRepository(dirname(folder)));
}
