import type { Note } from './notes.js';

export const TRANSITION_REASONS = [
  'next_turn',
  'collapse_drain_retry',
  'reactive_compact_retry',
  'max_output_tokens_escalate',
  'max_output_tokens_recovery',
  'stop_hook_blocking',
  'token_budget_continuation',
] as const;
export type TransitionReason = (typeof TRANSITION_REASONS)[number];

/** Content that the API refused, and that the conversation can do without. */
export type Refused = 'thinking' | 'images';

/** Why the loop goes round again. */
export interface Transition {
  reason: TransitionReason;
  /** What caused a `next_turn` other than tool results. */
  detail?: string;
  /** What the model is told before the next step. */
  note?: Note;
  /** What is taken out of the conversation before the next step. */
  drop?: Refused;
}

/** A transition as the timeline shows it. `step` is the step that it led to. */
export type TransitionTaken = Pick<Transition, 'reason' | 'detail'> & { step: number };

export interface Size {
  count: number;
  tokens: number;
  bytes: number;
  images: number;
}

/** A handle on the conversation: the newest entry of the stored log, and the size of what the model sees. */
export interface Messages extends Size {
  head: string;
}

/** The part of a turn's options that the loop decides by. */
export interface Limits {
  /** The context window less the room kept for the reply. */
  usableTokens: number;
  maxTurns?: number;
  tokenBudget?: number;
  maxStopVetoes: number;
  stopHooks: boolean;
  notificationHooks: boolean;
  stopGates: string[];
  approvalTimeoutMs?: number;
  structuredOutput: boolean;
  toolSummaries: boolean;
  stepsPerRun: number;
}

export interface ToolUseContext {
  /** Names the prompt, policy and environment in the store. */
  turnId: string;
  /** Set for a subagent. */
  agentId?: string;
  limits: Limits;
  /** How many background commands are running. */
  tasks: number;
}

export interface AutoCompactTracking {
  /** The pressure that the last trim left. Trimming is not tried again until it has grown. */
  trimmedTo?: number;
  /** The journal key of a summary that is ready to replace the oldest messages. */
  staged?: string;
  /** Staging has been tried since the conversation was last summarised. */
  collapseTried?: boolean;
  compactedAtStep?: number;
  /** Compactions in a row that each came soon after the one before. */
  rapidRefills: number;
}

/** The bounds of every recovery, and the turn's running totals. */
export interface Counters {
  outputTokens: number;
  costUsd: number;
  /** The output cap is the model's maximum. */
  escalated: boolean;
  onFallbackModel: boolean;
  dropped: Refused[];
  /** Replies in a row that were empty, paused or malformed. */
  oddReplies: number;
  hookVetoes: number;
  structuredTries: number;
  /** Output tokens at the last budget nudge, and the nudges in a row that drew next to nothing. */
  nudgedAtTokens: number;
  idleNudges: number;
  /** The replies whose text makes the turn's result. */
  answer: string[];
}

export interface State {
  messages: Messages;
  toolUseContext: ToolUseContext;
  autoCompactTracking: AutoCompactTracking;
  maxOutputTokensRecoveryCount: number;
  hasAttemptedReactiveCompact: boolean;
  /** The reply whose tool calls are still to be labelled. */
  pendingToolUseSummary: string | undefined;
  stopHookActive: boolean;
  /** Steps taken in this turn. */
  turnCount: number;
  transition: Transition | undefined;
  counters: Counters;
}
