import { ensureService } from './launch.js';
import { type QueryloopWorker, type WorkerOptions, openWorker } from './open-worker.js';

export type { HookFunctions } from '../activities/hooks/run-hooks.js';
export { tool } from '../activities/tools/custom.js';
export type { Tool, ToolContext, ToolOutput } from '../activities/tools/tool.js';
export type { TurnOptions } from '../protocol/options.js';
export type { LogLevel } from './runtime.js';
export type { QueryloopWorker, WorkerOptions };

/** A worker on the service that the environment names, else on the embedded server. It polls once it is run. */
export async function createWorker(options: WorkerOptions = {}): Promise<QueryloopWorker> {
  return openWorker(await ensureService(options.env ?? process.env), options);
}
