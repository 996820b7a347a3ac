import type { Counters, Messages, State, ToolUseContext, Transition } from '../../protocol/state.js';
import type { Terminal, TerminalReason } from '../../protocol/terminal.js';
import { plural } from '../../protocol/text.js';

export interface Ending {
  type: 'stop';
  state: State;
  terminal: Terminal;
}

/** What follows a round: another, by the transition in its State, or the end of the turn. */
export type Next = { type: 'continue'; state: State } | Ending;

export function firstState(messages: Messages, toolUseContext: ToolUseContext, staged?: string): State {
  return {
    messages,
    toolUseContext,
    autoCompactTracking: { rapidRefills: 0, staged },
    maxOutputTokensRecoveryCount: 0,
    hasAttemptedReactiveCompact: false,
    pendingToolUseSummary: undefined,
    stopHookActive: false,
    turnCount: 0,
    transition: undefined,
    counters: {
      outputTokens: 0,
      costUsd: 0,
      escalated: false,
      onFallbackModel: false,
      dropped: [],
      oddReplies: 0,
      hookVetoes: 0,
      structuredTries: 0,
      nudgedAtTokens: 0,
      idleNudges: 0,
      answer: [],
    },
  };
}

export function counting(state: State, counters: Partial<Counters>): State {
  return { ...state, counters: { ...state.counters, ...counters } };
}

export function withTasks(state: State, tasks: number): State {
  return { ...state, toolUseContext: { ...state.toolUseContext, tasks } };
}

export function stop(state: State, reason: TerminalReason, cause?: string): Ending {
  return { type: 'stop', state, terminal: { reason, cause } };
}

export function isAtStepLimit({ turnCount, toolUseContext }: State): boolean {
  return turnCount >= (toolUseContext.limits.maxTurns ?? Infinity);
}

/** Every transition passes here, so none outruns `maxTurns`. */
export function goOn(state: State, transition: Transition): Next {
  if (isAtStepLimit(state))
    return stop(state, 'max_turns', `The turn reached its limit of ${plural(state.turnCount, 'step')}.`);
  return { type: 'continue', state: { ...state, transition } };
}
