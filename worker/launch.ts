// All that the client knows of the worker. Every command loads it, so heavy imports stay lazy.
import type { Environment } from '../protocol/options.js';
import { homeOf } from '../store/home.js';
import type { WorkerOptions } from './open-worker.js';
import { DEFAULT_NAMESPACE, type Service, externalService } from './service.js';
import { awaitStack, embeddedService } from './stack/control.js';
import { type ProcessId, isAlive } from './stack/process-id.js';
import { type Role, readState } from './stack/state.js';
import type { OnProgress } from './stack/temporal-cli.js';

export type { Divergence } from './replay.js';
export { runStackInForeground, stopStack, wasStopped } from './stack/control.js';
export { DEFAULT_TASK_QUEUE, taskQueueOf } from './service.js';
export type { Service, WorkerOptions };

export interface StackStatus {
  /** All three processes are alive, and the server takes requests. */
  running: boolean;
  /** Null while no server of this home listens: its last port may be another's by now. */
  address: string | null;
  namespace: string;
  ui: string | null;
  pids: Record<Role | 'supervisor', number | null>;
}

/**
 * The service that `env` names, else the home's embedded one, started if need be. Resolves once the server takes
 * requests. It is cheap: call it for each operation rather than keep its answer, as the stack can move or die.
 */
export function ensureService(env: Environment, onProgress?: OnProgress): Promise<Service> {
  return serviceWith(['server'], env, onProgress);
}

/** Like `ensureService`, but also waits for the embedded worker to poll, and throws if it cannot start. */
export function up(env: Environment, onProgress?: OnProgress): Promise<Service> {
  return serviceWith(['server', 'worker'], env, onProgress);
}

async function serviceWith(roles: Role[], env: Environment, onProgress?: OnProgress): Promise<Service> {
  if (env.TEMPORAL_ADDRESS) return externalService(env.TEMPORAL_ADDRESS, env);
  return embeddedService(await awaitStack(env, roles, onProgress), env);
}

/** Starts nothing. With `TEMPORAL_ADDRESS` set, it names that service, and no process. */
export async function stackStatus(env: Environment): Promise<StackStatus> {
  const external = env.TEMPORAL_ADDRESS ? await externalService(env.TEMPORAL_ADDRESS, env) : undefined;
  const state = external ? undefined : readState(homeOf(env));
  const pidOf = (id: ProcessId | undefined) => (isAlive(id) ? id.pid : null);
  const pids = {
    supervisor: pidOf(state?.supervisor),
    server: pidOf(state?.server),
    worker: pidOf(state?.worker),
  };
  const service = state?.server?.ready && pids.server ? embeddedService(state, env) : external;
  return {
    running: Boolean(service && pids.supervisor && pids.worker),
    address: service?.address ?? null,
    namespace: service?.namespace ?? DEFAULT_NAMESPACE,
    ui: service?.ui ?? null,
    pids,
  };
}

/** Runs a worker in this process until SIGINT or SIGTERM. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { openWorker } = await import('./open-worker.js');
  const service = await ensureService(options.env ?? process.env);
  const worker = await openWorker(service, { ...options, logLevel: options.logLevel ?? 'info' });
  await worker.run();
}

export async function loadReplayer() {
  return (await import('./replay.js')).replayAll;
}

/** Ends the commands that a session still runs on this home. */
export async function stopCommands(sessionDir: string): Promise<void> {
  await (await import('../activities/jobs/tasks.js')).stopAll(sessionDir);
}
