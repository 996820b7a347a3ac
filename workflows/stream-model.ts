import { CancellationScope } from '@temporalio/workflow';
import type { State } from '../protocol/state.js';
import type { Reply, ToolOutcome } from '../protocol/steps.js';
import { MAX_CONCURRENT_CALLS, attemptCall } from './tool-call.js';
import { type Turn, newKey } from './turn.js';

/** Calls that started while the reply streamed. Undefined stands for an attempt that failed. */
export type EarlyCalls = ReadonlyMap<string, Promise<ToolOutcome | undefined>>;

/** Asks the model, and starts the safe calls that it finishes on the way. */
export async function streamModel(turn: Turn, state: State): Promise<{ reply: Reply; early: EarlyCalls }> {
  const { messages, counters, transition, turnCount, pendingToolUseSummary: replyId } = state;
  if (replyId !== undefined) turn.aside(turn.run('summarizeTools', 'Label the last tool calls', { replyId }));

  const key = newKey();
  const scope = CancellationScope.current();
  const early = new Map<string, Promise<ToolOutcome | undefined>>();
  const running = new Map<string, CancellationScope>();
  turn.mailbox.onToolReady = ({ key: from, call }) => {
    if (from !== key || early.has(call.id) || running.size >= MAX_CONCURRENT_CALLS) return;
    const own = new CancellationScope({ parent: scope, cancellable: true });
    running.set(call.id, own);
    const attempt = own.run(() => attemptCall(turn, call, { head: messages.head, phase: 'early' }));
    early.set(
      call.id,
      attempt.catch(() => undefined).finally(() => running.delete(call.id)),
    );
  };

  const step = turnCount + 1;
  const summary = `Model, step ${step}${transition ? `: ${transition.reason}` : ''}`;
  const { escalated, onFallbackModel } = counters;
  const input = { messages, step, escalated, onFallbackModel, transitions: turn.untold };
  const reply = await turn
    .run('callModel', summary, input, key)
    .finally(() => (turn.mailbox.onToolReady = undefined));
  turn.untold = [];

  // What is left started in an attempt that was retried, or in a reply that was refused.
  const kept = reply.type === 'calls' ? reply.calls : [];
  for (const [id, own] of running) if (!kept.some((call) => call.id === id)) own.cancel();
  return { reply, early };
}
