import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { outputsDirOf } from '../../store/home.js';
import { pause, pollDelayMs, resultOf, stopJob } from './follow.js';
import { describeEnding, tailOf, whereSaved } from './output.js';
import { type Job, type JobResult, statusOf } from './record.js';

const JOBS = 'jobs';
/** A task's id or a call's. The files beside a record add a suffix. */
const RECORD_NAME = /^\w+(\.\d+)?$/;

/** The files of a Bash command. A background command's name is its task id. */
export function jobOf(sessionDir: string, name: string): Job {
  return { record: join(sessionDir, JOBS, name), output: join(outputsDirOf(sessionDir), `${name}.log`) };
}

function report(id: string, job: Job, result: JobResult): string {
  const tail = tailOf(job.output);
  const output =
    tail || result.cut ? `${whereSaved(job, result)}\nIt ends with:\n${tail}` : 'It printed nothing.';
  return `Background command ${id} has ended. ${describeEnding(result.ending)}\n${output}`;
}

/** Tells the model how a background command ended. Undefined while it runs. */
export async function taskReport(sessionDir: string, id: string): Promise<string | undefined> {
  const job = jobOf(sessionDir, id);
  const result = await resultOf(job);
  return result && report(id, job, result);
}

/** Resolves when any of the commands has ended. Throws the signal's reason, and leaves them running. */
export async function waitForTasks(
  sessionDir: string,
  ids: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const since = performance.now();
  const jobs = ids.map((id) => jobOf(sessionDir, id));
  while (jobs.length > 0 && jobs.every((job) => statusOf(job).type === 'running')) {
    await pause(pollDelayMs(since), signal);
  }
}

/** Ends a background command if it still runs, and returns its report. Safe to repeat. */
export async function stopTask(sessionDir: string, id: string): Promise<string> {
  const job = jobOf(sessionDir, id);
  return report(id, job, await stopJob(job));
}

/** Ends every command of a session that still runs, in the background or not. */
export async function stopAll(sessionDir: string): Promise<void> {
  const folder = join(sessionDir, JOBS);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const jobs = names.filter((name) => RECORD_NAME.test(name)).map((name) => jobOf(sessionDir, name));
  await Promise.all(jobs.filter((job) => statusOf(job).type === 'running').map(stopJob));
}
