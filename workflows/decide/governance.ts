import { PRESSURE, pressureOf } from '../../protocol/pressure.js';
import type { AutoCompactTracking, Messages, State } from '../../protocol/state.js';
import { type Ending, stop } from './next.js';

const RAPID_REFILL_STEPS = 2;
const MAX_RAPID_REFILLS = 3;

function pressure(state: State): number {
  return pressureOf(state.messages, state.toolUseContext.limits.usableTokens);
}

export function tracking(state: State, changes: Partial<AutoCompactTracking>): State {
  return { ...state, autoCompactTracking: { ...state.autoCompactTracking, ...changes } };
}

function isCritical(state: State): boolean {
  return pressure(state) >= PRESSURE.critical;
}

/** What a context that is nearly full calls for. After a reactive compaction, only progress allows another. */
export function whenCritical(state: State): 'collapse' | 'compact' | undefined {
  if (!isCritical(state) || state.hasAttemptedReactiveCompact) return undefined;
  return state.autoCompactTracking.staged === undefined ? 'compact' : 'collapse';
}

/** A trim that left the pressure high is not repeated until there is enough that is new to trim. */
export function needsTrim(state: State): boolean {
  const { trimmedTo = 0 } = state.autoCompactTracking;
  return pressure(state) >= Math.max(PRESSURE.high, trimmedTo + PRESSURE.worthwhile);
}

export function afterTrim(before: State, messages: Messages): State {
  const state = { ...before, messages };
  return tracking(state, { trimmedTo: pressure(state) });
}

/** A collapse is staged only amid tool work, where later steps are likely to need it. */
export function needsStaging(state: State): boolean {
  const { staged, collapseTried } = state.autoCompactTracking;
  if (staged !== undefined || collapseTried || state.transition?.reason !== 'next_turn') return false;
  return pressure(state) >= PRESSURE.high && !isCritical(state);
}

export function afterCollapse(state: State, messages: Messages): State {
  return tracking(
    { ...state, messages },
    { staged: undefined, collapseTried: undefined, trimmedTo: undefined },
  );
}

function rapidRefillsIfCompacted({ autoCompactTracking, turnCount }: State): number {
  const { compactedAtStep = -Infinity, rapidRefills } = autoCompactTracking;
  return turnCount - compactedAtStep <= RAPID_REFILL_STEPS ? rapidRefills + 1 : 0;
}

/** The end of a turn whose context fills again as fast as it is compacted. */
export function refillBreaker(state: State): Ending | undefined {
  if (rapidRefillsIfCompacted(state) < MAX_RAPID_REFILLS) return undefined;
  const cause = `The context filled up within ${RAPID_REFILL_STEPS} steps of a compaction, ${MAX_RAPID_REFILLS} times in a row.`;
  return stop(state, 'rapid_refill_breaker', cause);
}

export function afterCompaction(state: State, messages: Messages): State {
  const rapidRefills = rapidRefillsIfCompacted(state);
  return tracking(afterCollapse(state, messages), { rapidRefills, compactedAtStep: state.turnCount });
}
