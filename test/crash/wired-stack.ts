import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { builtFile } from '../../activities/built-file.js';
import { readState } from '../../worker/stack/state.js';
import { ensureTemporalCli } from '../../worker/stack/temporal-cli.js';
import { newStack } from '../support/stack.js';

/** Longer than an activity's heartbeat timeout, and than a workflow task's. */
export const PAST_TIMEOUTS_MS = 5_000;

/**
 * Hears from workers that are started with its `env`. `onPoint` gets the point before an
 * activity starts, after its work, when it has `failed`, and when it has `written` a file.
 * What it returns is merged into the input.
 */
export async function tripwire() {
  const server = createServer((request, response) => {
    // A worker can be killed while it asks.
    void json(request).then(
      async (point) => response.end(JSON.stringify((await wire.onPoint(point)) ?? {})),
      () => {},
    );
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const wire = {
    onPoint: async () => {},
    env: {
      NODE_OPTIONS: `--import=${new URL('tripwire.js', import.meta.url).href}`,
      TRIPWIRE_URL: `http://127.0.0.1:${server.address().port}`,
    },
    close: () => server.close().closeAllConnections(),
  };
  return wire;
}

/** The embedded stack under its own supervisor, with a tripwire in every worker that it starts. */
export async function wiredStack(extraEnv = {}) {
  const [stack, wire] = [newStack(), await tripwire()];
  const env = Object.assign(stack.env, extraEnv);
  const args = [builtFile('worker/stack/supervisor-main.js'), await ensureTemporalCli(env)];
  const supervisor = spawn(process.execPath, args, { env: { ...env, ...wire.env }, stdio: 'ignore' });
  // Until it is on record, `up` would start a rival that has no tripwire.
  while (!readState(env.QUERYLOOP_HOME) && supervisor.exitCode === null) await sleep(20);
  await stack.start();
  return { env, wire, remove: () => stack.remove().finally(wire.close) };
}
