import {
  type ActivityOptions,
  CancellationScope,
  scheduleActivity,
  scheduleLocalActivity,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { Deferred } from '../protocol/steps.js';
import { oneLine } from '../protocol/text.js';

export type ActivityName = keyof Activities;
export type InputOf<Name extends ActivityName> = Parameters<Activities[Name]>[0];
export type OutputOf<Name extends ActivityName> = Exclude<Awaited<ReturnType<Activities[Name]>>, Deferred>;

/** Temporal allows 400 bytes, and a character can take four. */
const MAX_SUMMARY_CHARS = 100;

/**
 * Every activity is safe to retry: a later attempt finds the journal's row, and returns its outcome or
 * re-attaches. Attempts are unlimited because a dead worker, a full disk or a store that is down must cost a
 * session only time. Faults that no retry mends are thrown as non-retryable, and model calls count their own.
 */
const DURABLE: ActivityOptions = {
  startToCloseTimeout: '1 day',
  heartbeatTimeout: '3 seconds',
  retry: { initialInterval: '100 milliseconds', backoffCoefficient: 1.5, maximumInterval: '30 seconds' },
};

const SPECIAL: Partial<Record<ActivityName, ActivityOptions>> = {
  // The API ends a stream after about an hour.
  callModel: { ...DURABLE, startToCloseTimeout: '2 hours' },
  // Nothing depends on these two, so they soon give up.
  stageCollapse: { ...DURABLE, startToCloseTimeout: '15 minutes', retry: { maximumAttempts: 3 } },
  summarizeTools: { ...DURABLE, startToCloseTimeout: '15 seconds', retry: { maximumAttempts: 1 } },
};

export function summaryOf(text: string): string {
  return oneLine(text, MAX_SUMMARY_CHARS);
}

export function runActivity<Name extends ActivityName>(
  name: Name,
  summary: string,
  input: InputOf<Name>,
): Promise<OutputOf<Name>> {
  return scheduleActivity(name, [input], { ...(SPECIAL[name] ?? DURABLE), summary: summaryOf(summary) });
}

/**
 * Tries the work as a local activity, which costs no round trip to the server. It gives way to a regular one if it
 * would be slow or have an effect, or if it fails.
 */
export async function runQuickly<Name extends ActivityName>(
  name: Name,
  summary: string,
  input: InputOf<Name>,
  localName: string = name,
): Promise<OutputOf<Name>> {
  const options = { startToCloseTimeout: 10_000, retry: { maximumAttempts: 1 }, summary: summaryOf(summary) };
  const outcome = await CancellationScope.nonCancellable(() =>
    scheduleLocalActivity<object>(localName, [input], options).catch(() => ({ type: 'deferred' })),
  );
  const deferred = 'type' in outcome && outcome.type === 'deferred';
  return deferred ? runActivity(name, summary, input) : (outcome as OutputOf<Name>);
}
