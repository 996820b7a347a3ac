import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { stackStatus, stopStack, up } from '../../worker/launch.js';
import { ensureTemporalCli } from '../../worker/stack/temporal-cli.js';

// `npm test` has installed it. A test never goes to the download site.
const temporalCli = await ensureTemporalCli({ PATH: process.env.PATH, QUERYLOOP_DOWNLOAD_URL: 'none:' });

/** An embedded stack in a new home, on spare ports. `env` is all that its commands need. */
export function newStack() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-stack-')));
  const env = {
    PATH: [dirname(temporalCli), dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: folder,
    QUERYLOOP_HOME: join(folder, 'home'),
    QUERYLOOP_PORT: '0',
    QUERYLOOP_DOWNLOAD_URL: 'none:',
  };
  return {
    env,
    start: () => up(env),
    async remove() {
      await stopStack(env);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** `kill -9` for the named processes of the stack: `supervisor`, `server`, `worker`. */
export async function kill(env, ...roles) {
  const { pids } = await stackStatus(env);
  for (const role of roles) if (pids[role]) process.kill(pids[role], 'SIGKILL');
}

/** Runs Temporal's own CLI against the stack, and returns what it prints. */
export async function temporal(env, ...args) {
  const { address } = await stackStatus(env);
  const options = { env, maxBuffer: Infinity };
  return (await promisify(execFile)(temporalCli, [...args, '--address', address], options)).stdout;
}
