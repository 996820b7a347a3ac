import { UsageError } from '../../../protocol/user-error.js';
import { homeOf } from '../../../store/home.js';
import {
  type WorkerOptions,
  runStackInForeground,
  runWorker,
  stackStatus,
  stopStack,
  up,
} from '../../../worker/launch.js';
import type { TurnFlags } from '../define/turn-flags.js';
import { print, printJson, say } from '../terminal.js';

function requireEmbedded(): void {
  if (process.env.TEMPORAL_ADDRESS) {
    throw new UsageError(
      'TEMPORAL_ADDRESS is set, so there is no embedded stack. Run `queryloop worker` for that service, or unset it.',
    );
  }
}

export async function start({ foreground }: { foreground?: boolean }): Promise<void> {
  requireEmbedded();
  if (foreground) return runStackInForeground(process.env);
  const { address, ui } = await up(process.env, say);
  say(`The stack is up: Temporal at ${address}, its UI at ${ui}`);
}

export async function stop(): Promise<void> {
  requireEmbedded();
  await stopStack(process.env);
  say('The stack is down. Sessions go on at its next start.');
}

export async function status({ json }: { json?: boolean }): Promise<void> {
  const found = await stackStatus(process.env);
  if (json) return printJson(found);
  const processes = Object.entries(found.pids).map(([role, pid]) => `${role} ${pid ?? 'not running'}`);
  const state = found.running ? 'running' : 'not running; `queryloop up` starts it';
  const rows = [
    ['Stack', process.env.TEMPORAL_ADDRESS ? 'external' : state],
    ['Home', homeOf(process.env)],
    ['Temporal', found.address && `${found.address}, namespace ${found.namespace}`],
    ['UI', found.ui],
    ['Processes', Object.values(found.pids).some(Boolean) && processes.join(', ')],
  ] as const;
  for (const [name, value] of rows) if (value) print(`${name.padEnd(10)} ${value}`);
}

interface WorkerFlags extends TurnFlags, Pick<WorkerOptions, 'taskQueue' | 'logLevel'> {
  allowRoot?: string[];
  metrics?: string;
}

export async function work({
  taskQueue,
  logLevel,
  allowRoot,
  metrics,
  ...flags
}: WorkerFlags): Promise<void> {
  if (!allowRoot && Object.keys(flags).length > 0) {
    throw new UsageError(
      'Model, limit, permission and configuration flags bind only inline prompts, which need --allow-root. A session that a client starts brings its own: pass them to `queryloop run`.',
    );
  }
  const policy = (await import('../turn-options.js')).optionsFromFlags(flags);
  await runWorker({ taskQueue, logLevel, allowRoots: allowRoot, metricsAddress: metrics, policy });
}
