import { plus } from '../../protocol/pressure.js';
import type { State } from '../../protocol/state.js';
import { type Call, type ToolDone, positionOf } from '../../protocol/steps.js';
import { type Next, counting, goOn, stop, withTasks } from './next.js';
import { MAX_ODD_REPLIES } from './reply.js';
import { afterInvalidOutput } from './stopping.js';

/** A call's id and how it ended. */
export type Result = ToolDone & { id: string };

/** Runs of safe calls go together; any other call goes alone. The order is kept. */
export function batchesOf(calls: readonly Call[]): Call[][] {
  const batches: Call[][] = [];
  for (const call of calls) {
    const last = batches.at(-1);
    if (call.safe && last?.[0]?.safe) last.push(call);
    else batches.push([call]);
  }
  return batches;
}

/** Results are real progress, which alone gives the recoveries their tries back. */
export function withResults(state: State, results: readonly Result[]): State {
  const head = results.at(-1)?.id ?? state.messages.head;
  const { agentId, limits, tasks } = state.toolUseContext;
  const output = results.findLast((result) => result.structured === 'accepted');
  return counting(
    {
      ...withTasks(state, Math.max(0, tasks + results.reduce((sum, result) => sum + (result.tasks ?? 0), 0))),
      messages: { ...results.map((result) => result.size).reduce(plus, state.messages), head },
      hasAttemptedReactiveCompact: false,
      pendingToolUseSummary:
        limits.toolSummaries && agentId === undefined ? positionOf(head).replyId : undefined,
    },
    { escalated: false, dropped: [], answer: output ? [output.id] : [] },
  );
}

/** Undefined when the results hold the turn's answer, so that it is time to try to stop. */
export function afterResults(state: State, results: readonly Result[]): Next | undefined {
  const halt = results.find((result) => result.stop !== undefined);
  if (halt) return stop(state, 'hook_stopped', `A hook stopped the turn: ${halt.stop}`);
  if (state.counters.answer.length > 0) return undefined;
  if (results.some((result) => result.structured === 'refused'))
    return afterInvalidOutput(state, { reason: 'next_turn' });
  if (state.counters.oddReplies >= MAX_ODD_REPLIES) {
    return stop(
      state,
      'model_error',
      `The model sent tool input that is not JSON ${state.counters.oddReplies} times in a row.`,
    );
  }
  return goOn(state, { reason: 'next_turn' });
}
