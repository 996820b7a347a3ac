import { ApplicationFailure } from '@temporalio/workflow';
import type { State } from '../protocol/state.js';
import type { Call } from '../protocol/steps.js';
import { Approvals } from './approvals.js';
import { type Result, batchesOf } from './decide/tools.js';
import type { EarlyCalls } from './stream-model.js';
import { MAX_CONCURRENT_CALLS, attemptCall, delegate } from './tool-call.js';
import type { Turn } from './turn.js';

/** Runs a reply's calls in batches, and returns their results in call order. */
export async function runTools(
  turn: Turn,
  state: State,
  calls: Call[],
  early: EarlyCalls,
): Promise<Result[]> {
  const approvals = new Approvals(turn, state, calls);
  const results: Result[] = [];

  async function complete(call: Call, head: string): Promise<Result> {
    // A call that has been asked about waits for its answer, even if the policy would admit it by now.
    let outcome = approvals.has(call)
      ? undefined
      : ((await early.get(call.id)) ?? (await attemptCall(turn, call, { head })));
    if (!outcome || outcome.type === 'ask') {
      await approvals.answered(call, head);
      outcome = await attemptCall(turn, call, { head, phase: 'answered' });
    }
    if (outcome.type === 'delegate') {
      await delegate(call, outcome);
      outcome = await attemptCall(turn, call, { head, phase: 'report' });
    }
    if (outcome.type !== 'done') throw ApplicationFailure.nonRetryable(`${call.label} gave no result.`);
    return { ...outcome, id: call.id };
  }

  turn.inTools = true;
  for (const batch of batchesOf(calls)) {
    const head = results.at(-1)?.id ?? state.messages.head;
    results.push(...(await mapConcurrently(batch, (call) => complete(call, head))));
    // The end of the turn answers the calls that are left.
    if (results.some((result) => result.stop !== undefined)) break;
  }
  turn.inTools = false;
  return results;
}

/** Waits for all that it started even when one fails, so that no subagent outlives an interrupted turn. */
async function mapConcurrently<In, Out>(items: In[], run: (item: In) => Promise<Out>): Promise<Out[]> {
  const outputs: Out[] = [];
  const queue = items.entries();
  const lanes = Array.from({ length: Math.min(items.length, MAX_CONCURRENT_CALLS) }, async () => {
    for (const [index, item] of queue) outputs[index] = await run(item);
  });
  for (const lane of await Promise.allSettled(lanes)) if (lane.status === 'rejected') throw lane.reason;
  return outputs;
}
