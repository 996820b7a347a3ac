import { realpath, stat } from 'node:fs/promises';
import { Client } from '@temporalio/client';
import { NativeConnection, type Worker, type WorkerOptions as TemporalOptions } from '@temporalio/worker';
import { z } from 'zod';
import type { HookFunctions } from '../activities/hooks/run-hooks.js';
import { createActivities } from '../activities/index.js';
import type { Tool } from '../activities/tools/tool.js';
import { type Environment, TurnOptions } from '../protocol/options.js';
import { UsageError, UserError, messageOf } from '../protocol/user-error.js';
import { homeOf, prepareHome } from '../store/home.js';
import { openStore } from '../store/index.js';
import { WORKFLOW_BUNDLE } from './build.js';
import { LeanWorker } from './lean-worker.js';
import { ensureSearchAttributes, keepHistories } from './namespace.js';
import { type LogLevel, installRuntime } from './runtime.js';
import { DEFAULT_TASK_QUEUE, type Service } from './service.js';
import { isAlive } from './stack/process-id.js';
import { addressOf, readState } from './stack/state.js';

export interface WorkerOptions {
  /** Offered to the model in every session on this worker's queue. */
  tools?: Tool[];
  hooks?: HookFunctions;
  /** Defaults to `QUERYLOOP_TASK_QUEUE`. Clients must name the same queue. */
  taskQueue?: string;
  /** Defaults to `process.env`. */
  env?: Environment;
  /** Folders under which sessions may be started with an inline prompt. Without any, none may. */
  allowRoots?: string[];
  /** The options of inline sessions, which they cannot widen. */
  policy?: TurnOptions;
  /** `IP:PORT` on which to serve Prometheus metrics. */
  metricsAddress?: string;
  /** Logs are JSON lines on standard error. Defaults to `warn`. */
  logLevel?: LogLevel;
}

export interface QueryloopWorker {
  readonly taskQueue: string;
  /** Polls until `shutdown`, SIGINT or SIGTERM, then drains and frees everything. A worker runs once. */
  run(): Promise<void>;
  /** Runs for as long as `work` does, and gives its result. */
  runUntil<T>(work: Promise<T> | (() => Promise<T>)): Promise<T>;
  /** Resolves once the worker has stopped. Unfinished activities are retried by the next worker; commands go on. */
  shutdown(): Promise<void>;
}

const TUNING = {
  // Each of these is added to the time that a crash or an interrupt takes to be noticed.
  stickyQueueScheduleToStartTimeout: '1s',
  maxHeartbeatThrottleInterval: '1s',
  defaultHeartbeatThrottleInterval: '1s',
  // Activities mostly wait for a model or a command.
  maxConcurrentActivityTaskExecutions: 1_000,
  maxConcurrentLocalActivityExecutions: 200,
  // Workflow tasks share one thread, and their timeout runs while they queue for it.
  maxConcurrentWorkflowTaskExecutions: 64,
  maxEagerActivityReservationsPerWorkflowTask: 10,
  // Sessions beyond this cost the worker nothing while they wait, and a replay when they wake.
  maxCachedWorkflows: 250,
  shutdownGraceTime: '1s',
  shutdownForceTime: '6s',
} satisfies Partial<TemporalOptions>;

export async function openWorker(service: Service, options: WorkerOptions): Promise<QueryloopWorker> {
  const { env = process.env, tools = [], hooks = {} } = options;
  const { namespace } = service;
  const home = homeOf(env);
  const taskQueue = options.taskQueue || service.taskQueue;
  const inline = await inlinePolicy(options);
  const isCustom = tools.length > 0 || Object.keys(hooks).length > 0 || inline !== undefined;
  if (isCustom) refuseEmbeddedQueue({ ...service, taskQueue }, home);
  installRuntime(options.logLevel ?? 'warn', options.metricsAddress);
  await prepareHome(home);

  const opened: { close(): Promise<void> }[] = [];
  const close = async () => {
    for (const resource of opened.splice(0).reverse()) await resource.close();
  };
  try {
    const store = await openStore({ home, databaseUrl: env.QUERYLOOP_DATABASE_URL || undefined });
    opened.push(store);
    const connection = await NativeConnection.connect(service.connection).catch(unusable(service));
    opened.push(connection);
    await connection.workflowService.describeNamespace({ namespace }).catch(unusable(service));
    if (service.embedded) await keepHistories(connection, namespace);
    const searchable = service.embedded || (await ensureSearchAttributes(connection, namespace));
    const client = new Client({ connection, namespace });
    const made = createActivities({ store, client, home, env, tools, hooks, searchable, inline });
    opened.push(made);
    const worker = await LeanWorker.create({
      ...TUNING,
      connection,
      namespace,
      taskQueue,
      activities: made.activities,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
    });
    return lifecycle(worker, close);
  } catch (error) {
    await close();
    throw error;
  }
}

function lifecycle(worker: Worker, close: () => Promise<void>): QueryloopWorker {
  let running: Promise<void> | undefined;
  const run = () => (running ??= worker.run().finally(close));
  const shutdown = async () => {
    // Temporal frees a worker only at the end of a run, even one that never polled.
    const stopped = run();
    if (worker.getState() === 'RUNNING') worker.shutdown();
    await stopped;
  };
  return {
    taskQueue: worker.options.taskQueue,
    run,
    shutdown,
    async runUntil(work) {
      const stopped = run().then(() => {
        throw new UserError('The worker was stopped before its work was done. Run it again to go on.');
      });
      try {
        return await Promise.race([stopped, (async () => (typeof work === 'function' ? work() : work))()]);
      } finally {
        await shutdown();
      }
    },
  };
}

/** Either worker could get any task, so a tool would come and go, and a guarding hook would be skipped. */
function refuseEmbeddedQueue({ address, namespace, taskQueue }: Service, home: string): void {
  const state = readState(home);
  if (taskQueue !== DEFAULT_TASK_QUEUE || !state?.ports || !isAlive(state.server)) return;
  if (namespace !== 'default' || address.replace('localhost', '127.0.0.1') !== addressOf(state.ports)) return;
  throw new UserError(
    `A worker with its own tools, hooks or allowed roots needs its own task queue: the embedded worker serves "${taskQueue}" without them. ` +
      "Set QUERYLOOP_TASK_QUEUE for both this worker and its clients; in one program, put `process.env.QUERYLOOP_TASK_QUEUE = 'my-app'` before createWorker().",
  );
}

async function inlinePolicy({ allowRoots = [], policy = {} }: WorkerOptions) {
  const options = TurnOptions.safeParse(policy);
  if (!options.success)
    throw new UsageError(`The worker's policy is wrong:\n${z.prettifyError(options.error)}`);
  if (allowRoots.length === 0) return undefined;
  return { roots: await Promise.all(allowRoots.map(realFolder)), options: options.data };
}

async function realFolder(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isDirectory()) throw new UsageError(`The allowed root ${path} is not a folder.`);
  return realpath(path);
}

function unusable({ address, namespace }: Service): (error: unknown) => never {
  return (error) => {
    throw new UserError(
      `Cannot use the namespace "${namespace}" of Temporal at ${address} (${messageOf(error)}). Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*.`,
    );
  };
}
