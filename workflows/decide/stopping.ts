import type { Note } from '../../protocol/notes.js';
import type { State, Transition } from '../../protocol/state.js';
import { oneLine, plural } from '../../protocol/text.js';
import { type Next, counting, goOn, isAtStepLimit, stop } from './next.js';

const MAX_STRUCTURED_TRIES = 5;
/** The share of the token budget at which it counts as spent. */
const NEARLY_SPENT = 0.9;
const MIN_USEFUL_ROUND_TOKENS = 500;
const MAX_IDLE_NUDGES = 2;
const MAX_REASON_CHARS = 500;

export function afterInvalidOutput(state: State, transition: Transition): Next {
  const structuredTries = state.counters.structuredTries + 1;
  if (structuredTries < MAX_STRUCTURED_TRIES) return goOn(counting(state, { structuredTries }), transition);
  return stop(
    state,
    'structured_output_retry_exhausted',
    `The model gave no output that fits the schema in ${structuredTries} tries.`,
  );
}

/** Undefined when there is no budget, it is nearly spent, or nudges have stopped drawing anything. */
export function budgetNudge(state: State): Next | undefined {
  const { tokenBudget: budget } = state.toolUseContext.limits;
  const { outputTokens: spent, nudgedAtTokens, idleNudges: before } = state.counters;
  if (budget === undefined || spent >= budget * NEARLY_SPENT) return undefined;
  // The work is done, and a nudge must not turn that into `max_turns`.
  if (isAtStepLimit(state)) return undefined;
  const idleNudges = spent - nudgedAtTokens < MIN_USEFUL_ROUND_TOKENS ? before + 1 : 0;
  if (idleNudges > MAX_IDLE_NUDGES) return undefined;
  return goOn(counting(state, { idleNudges, nudgedAtTokens: spent }), {
    reason: 'token_budget_continuation',
    note: { type: 'token_budget', spent, budget },
  });
}

/**
 * Only a hook's vetoes are capped: each of a gate's takes someone's act. A veto is not progress, so it leaves
 * `hasAttemptedReactiveCompact` alone; else veto and compaction could feed each other.
 */
export function afterVeto(state: State, note: Extract<Note, { type: 'veto' }>): Next {
  const hookVetoes = state.counters.hookVetoes + (note.gate === undefined ? 1 : 0);
  const vetoed = counting({ ...state, stopHookActive: true }, { hookVetoes, structuredTries: 0 });
  if (hookVetoes < state.toolUseContext.limits.maxStopVetoes)
    return goOn(vetoed, { reason: 'stop_hook_blocking', note });
  const last = oneLine(note.reason, MAX_REASON_CHARS);
  return stop(
    vetoed,
    'stop_hook_prevented',
    `A Stop hook vetoed the end of the turn ${plural(hookVetoes, 'time')}, last with "${last}".`,
  );
}
