import { setTimeout as sleep } from 'node:timers/promises';
import type { Launch } from './start.js';
import { type Job, type JobResult, requestStop, statusOf } from './record.js';

const MIN_POLL_MS = 10;
const MAX_POLL_MS = 1000;
/** How long output may stay open after the command has exited. */
const DRAIN_MS = { closed: 0, held: 200, closing: 2000 };

/** A tenth of the time waited so far: prompt for a short command, and cheap for a long one. */
export function pollDelayMs(since: number): number {
  return Math.min(MAX_POLL_MS, Math.max(MIN_POLL_MS, (performance.now() - since) / 10));
}

/** Ends after `ms` or at `wake`, whichever is first. Throws the signal's reason. */
export function pause(ms: number, signal?: AbortSignal, wake?: Promise<void>): Promise<void> {
  return new Promise<void>((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', done);
      resolve();
    };
    const timer = setTimeout(done, signal?.aborted ? 0 : ms);
    signal?.addEventListener('abort', done);
    void wake?.then(done);
  }).then(() => signal?.throwIfAborted());
}

/** The result once the output has drained, or undefined while the job runs. */
export async function resultOf(job: Job): Promise<JobResult | undefined> {
  const since = performance.now();
  for (;;) {
    const status = statusOf(job);
    if (status.type === 'running') return undefined;
    if (performance.now() - since >= DRAIN_MS[status.output]) return status.result;
    await sleep(MIN_POLL_MS);
  }
}

/** Waits for a job that any process launched or sealed. The signal ends only the wait. */
export async function waitForJob(job: Job, signal?: AbortSignal, launch?: Launch): Promise<JobResult> {
  // The timer keeps this process alive, which the detached wrapper does not.
  if (launch) await pause(2 ** 31 - 1, signal, launch.exited);
  const since = performance.now();
  for (;;) {
    const result = await resultOf(job);
    if (result) return result;
    await pause(pollDelayMs(since), signal);
  }
}

/** Ends the job's processes, and returns how it ended: by itself, if it got there first. */
export async function stopJob(job: Job): Promise<JobResult> {
  if (statusOf(job).type === 'running') requestStop(job);
  return waitForJob(job);
}
