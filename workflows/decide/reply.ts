import type { State } from '../../protocol/state.js';
import type { Reply, Verdict } from '../../protocol/steps.js';
import { type Next, counting, goOn, stop } from './next.js';

const MAX_OUTPUT_RECOVERIES = 3;
export const MAX_ODD_REPLIES = 3;
const MAX_UNFINISHED_REPLIES = 10;

/** A reply that is neither tool calls nor an answer. */
export type Setback = Exclude<Verdict, { type: 'calls' | 'answer' }>;

const STEPS: Verdict['type'][] = ['calls', 'answer', 'odd', 'unfinished'];

/** Takes a reply into the State. A reply that is asked for again or continued is not a step of its own. */
export function afterReply(state: State, reply: Reply): State {
  const { counters } = state;
  const continued = state.maxOutputTokensRecoveryCount > 0 ? counters.answer : [];
  const hasText = reply.type === 'answer' || reply.type === 'cut';
  const answer = hasText ? [...continued, ...(reply.messages ? [reply.messages.head] : [])] : counters.answer;
  const finished = reply.type === 'answer' || reply.type === 'calls';
  return counting(
    {
      ...state,
      messages: reply.messages ?? state.messages,
      turnCount: state.turnCount + (STEPS.includes(reply.type) ? 1 : 0),
      maxOutputTokensRecoveryCount: finished ? 0 : state.maxOutputTokensRecoveryCount,
      pendingToolUseSummary: undefined,
    },
    {
      outputTokens: counters.outputTokens + reply.outputTokens,
      costUsd: counters.costUsd + reply.costUsd,
      answer: reply.type === 'calls' ? [] : answer,
      oddReplies: oddRepliesAfter(reply, counters.oddReplies),
    },
  );
}

function oddRepliesAfter(reply: Reply, count: number): number {
  if (reply.type === 'calls') return reply.malformed ? count + 1 : 0;
  if (reply.type === 'answer') return 0;
  return reply.type === 'odd' || reply.type === 'unfinished' ? count + 1 : count;
}

/** The cheapest recovery that has not been tried, or the terminal once there is none. */
export function afterSetback(state: State, setback: Setback): Next {
  const { counters } = state;
  switch (setback.type) {
    case 'too_long':
      return afterTooLong(state, setback);
    case 'capped':
      return goOn(counting(state, { escalated: true }), { reason: 'max_output_tokens_escalate' });
    case 'cut': {
      const count = state.maxOutputTokensRecoveryCount + 1;
      if (count > MAX_OUTPUT_RECOVERIES) {
        return stop(
          state,
          'model_error',
          `The reply was still unfinished after ${count} parts of the model's maximum length. Ask for less at a time.`,
        );
      }
      const note = { type: 'cut', call: setback.call } as const;
      return goOn(
        { ...state, maxOutputTokensRecoveryCount: count },
        { reason: 'max_output_tokens_recovery', note },
      );
    }
    case 'odd':
      if (counters.oddReplies >= MAX_ODD_REPLIES) {
        return stop(
          state,
          'model_error',
          `The model's reply was ${setback.how} ${counters.oddReplies} times in a row.`,
        );
      }
      return goOn(state, {
        reason: 'next_turn',
        detail: `${setback.how} reply`,
        note: { type: setback.how },
      });
    case 'unfinished':
      if (counters.oddReplies >= MAX_UNFINISHED_REPLIES) {
        return stop(state, 'model_error', `The API paused the reply ${counters.oddReplies} times in a row.`);
      }
      return goOn(state, { reason: 'next_turn', detail: 'paused reply' });
    case 'rejected': {
      const { content, cause } = setback;
      if (counters.dropped.includes(content))
        return stop(state, content === 'images' ? 'image_error' : 'model_error', cause);
      const dropped = [...counters.dropped, content];
      return goOn(counting(state, { dropped }), {
        reason: 'next_turn',
        detail: `${content} refused`,
        drop: content,
      });
    }
    case 'overloaded':
      return goOn(counting(state, { onFallbackModel: true }), {
        reason: 'next_turn',
        detail: 'fallback model',
      });
    case 'stop':
      return { type: 'stop', state, terminal: setback.terminal };
  }
}

function afterTooLong(before: State, { cause, usableTokens }: Extract<Setback, { type: 'too_long' }>): Next {
  const { limits } = before.toolUseContext;
  const learned = { ...limits, usableTokens: Math.min(limits.usableTokens, usableTokens ?? Infinity) };
  const state = { ...before, toolUseContext: { ...before.toolUseContext, limits: learned } };
  if (state.autoCompactTracking.staged !== undefined) return goOn(state, { reason: 'collapse_drain_retry' });
  if (state.hasAttemptedReactiveCompact) {
    return stop(state, 'prompt_too_long', `The conversation does not fit even after compaction (${cause}).`);
  }
  return goOn({ ...state, hasAttemptedReactiveCompact: true }, { reason: 'reactive_compact_retry' });
}
