import type { Messages, Refused, Size } from './state.js';
import type { Terminal } from './terminal.js';

/** What every activity is given: whose work it is, and the journal key that makes a retry safe. */
export interface Keyed {
  turnId: string;
  key: string;
}

/** A local activity's way of saying that the work needs a regular one. Nothing has been done. */
export interface Deferred {
  type: 'deferred';
}

/** A tool call as the workflow knows it. Its input stays in the store. */
export interface Call {
  /** The reply's id and the call's position in it. */
  id: string;
  label: string;
  /** May run beside other safe calls. */
  safe: boolean;
  /** Worth trying as a local activity. */
  quick: boolean;
}

/**
 * Temporal UI's timeline shows a local activity's type but not its summary, so `runTool` also goes by the names of
 * the tools that run locally. The list is closed because the type is a label of metrics.
 */
export const LOCAL_TOOL_NAMES = ['Read', 'Glob', 'Grep', 'TodoWrite', 'Skill', 'Agent', 'Bash'] as const;

export function callIdOf(replyId: string, index: number): string {
  return `${replyId}.${index}`;
}

export function positionOf(callId: string): { replyId: string; index: number } {
  const dot = callId.lastIndexOf('.');
  return { replyId: callId.slice(0, dot), index: Number(callId.slice(dot + 1)) };
}

/** What a model call came to, in the terms that the loop decides by. */
export type Verdict =
  | { type: 'calls'; calls: Call[]; malformed?: boolean }
  | { type: 'answer'; structured?: boolean }
  /** Hit the output cap, which can still be raised. Nothing is kept. */
  | { type: 'capped' }
  /** Hit the model's maximum. Its text is kept; `call` says that a tool call was lost. */
  | { type: 'cut'; call: boolean }
  | { type: 'odd'; how: 'empty' | 'malformed' | 'paused' }
  /** The API's own tools are at work, and the reply is sent back as it is. */
  | { type: 'unfinished' }
  | { type: 'too_long'; cause: string; usableTokens?: number }
  | { type: 'rejected'; content: Refused; cause: string }
  | { type: 'overloaded' }
  | { type: 'stop'; terminal: Terminal };

export type Reply = Verdict & {
  /** Present when the reply was stored; `messages.head` is then its id. */
  messages?: Messages;
  outputTokens: number;
  costUsd: number;
  preview?: string;
};

export interface ToolDone {
  type: 'done';
  size: Size;
  isError?: boolean;
  /** For readers of the history: an error's first line, or how long the output is. */
  preview?: string;
  /** The change in the number of running background commands. */
  tasks?: number;
  /** A hook asked for the turn to end, for this reason. */
  stop?: string;
  structured?: 'accepted' | 'refused';
}

export type ToolOutcome = ToolDone | { type: 'ask' } | { type: 'delegate'; id: string };

export type Compacted =
  | { type: 'compacted'; messages: Messages }
  | { type: 'skipped' }
  | { type: 'stop'; terminal: Terminal };
