import type { Approval, StopVerdict } from './signals.js';

export type RequestKind = 'approval' | 'question' | 'stop_gate';

/** Something that waits for a person, as `inbox --json` prints it. */
export interface Request {
  id: string;
  /** The root session. */
  session_id: string;
  /** The workflow that takes the answer: a subagent's own, if it asked. */
  workflow_id: string;
  kind: RequestKind;
  tool_name?: string;
  tool_input?: Record<string, unknown>;
  tool_use_id?: string;
  gate?: string;
  /** One line. */
  label: string;
  /** The diff, the command, the questions, or the answer that a gate holds back. */
  preview: string;
  reason?: string;
  cwd: string;
  /** The file that the call would touch, with links resolved. */
  path?: string;
  /** The rules that `approve --always` would add. */
  always?: string[];
  created_at: string;
}

/** A request as the workflow knows it. */
export type Waiting = Pick<Request, 'id' | 'kind' | 'label'>;

/** How a request was settled. */
export interface Answer {
  decision: Approval['decision'] | StopVerdict['decision'] | 'timeout' | 'withdrawn';
  message?: string;
  answers?: Record<string, string>;
  nonce?: string;
}

/** What an answer may add only by way of the store, since anyone who reaches Temporal can signal. */
export interface Grant {
  always?: boolean;
  updatedInput?: Record<string, unknown>;
}

export function grantKeyOf(requestId: string, nonce: string): string {
  return `${requestId}-grant-${nonce}`;
}
