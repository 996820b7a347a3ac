import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../protocol/user-error.js';
import { homeOf } from '../../store/home.js';
import { openWorker } from '../open-worker.js';
import { embeddedService } from './control.js';
import { endProcess, isAlive } from './process-id.js';
import { type StackState, statePath } from './state.js';

const ORPHAN_POLL_MS = 200;

/** The last word from the supervisor, sent each time that a server is ready. */
let latest: StackState | undefined;

/** With the supervisor gone, sessions go on for as long as the server and the home do. */
async function outliveSupervisor(): Promise<never> {
  while (isAlive(latest?.server) && existsSync(statePath(homeOf(process.env)))) await sleep(ORPHAN_POLL_MS);
  await endProcess(latest?.server, 0);
  process.exit(1);
}

process.once('disconnect', () => void outliveSupervisor());
if (!process.connected) await outliveSupervisor();
try {
  const state = await new Promise<StackState>((resolve) => {
    process.on('message', (message: StackState) => resolve((latest = message)));
  });
  const worker = await openWorker(embeddedService(state, process.env), { logLevel: 'info' });
  const running = worker.run();
  process.send?.('polling', () => {});
  await running;
  process.exit(0);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
