import type { Environment, TurnOptions } from './options.js';
import type { Prompt } from './signals.js';
import type { State, TransitionTaken } from './state.js';
import type { TerminalReason } from './terminal.js';
import { oneLine, redact } from './text.js';
import { UsageError } from './user-error.js';

export const WORKFLOW_TYPE = 'queryLoop';
/** How long a dead worker can hold up a workflow task. */
export const WORKFLOW_TASK_TIMEOUT_MS = 3_000;
export const MAX_PROMPT_BYTES = 8 * 1024 * 1024;
export const MAX_QUEUED_PROMPTS = 100;
export const MAX_TITLE_CHARS = 80;

/** `waiting` is for a person. `stopped` is any terminal but `completed`. */
export type SessionStatus = 'running' | 'waiting' | 'completed' | 'stopped';

/** What one run of a workflow hands to the next. */
export interface Handover {
  prompts: Prompt[];
  seen: string[];
  searchable: boolean;
  turn?: { state: State; untold: TransitionTaken[] };
  /** Between turns: the last one's, which stands if the prompts that wait are withdrawn. */
  result?: LoopResult;
}

/** A prompt that travels in the workflow's input. Only a worker with `--allow-root` takes it. */
export interface InlinePrompt {
  prompt: string;
  cwd: string;
  options?: TurnOptions;
}

/** When a client starts the workflow, its prompts arrive as signals. */
export interface LoopInput extends Partial<InlinePrompt> {
  /** For readers of the history. */
  title?: string;
  /** A subagent's prompt in the store. */
  promptId?: string;
  /** A schedule's prompt in the store. */
  templateId?: string;
  handover?: Handover;
}

export interface LoopResult {
  reason: TerminalReason;
  /** The start of the answer, or why the turn ended. */
  result: string;
}

/** A session's id names a workflow and a folder. */
export function checkSessionId(id: string): void {
  if (/^[A-Za-z0-9][\w.:+-]{0,127}$/.test(id)) return;
  throw new UsageError(
    'A session id starts with a letter or digit, and has at most 128 letters, digits and characters of "_.:+-".',
  );
}

export function titleOf(prompt: string, env: Environment): string {
  return oneLine(redact(prompt, env), MAX_TITLE_CHARS);
}

export function checkPrompt(prompt: string): void {
  if (prompt.trim() === '') throw new UsageError('The prompt is empty. Say what the agent should do.');
  if (new TextEncoder().encode(prompt).length > MAX_PROMPT_BYTES) {
    throw new UsageError(
      `The prompt is over ${MAX_PROMPT_BYTES / 1024 / 1024} MiB. Save it to a file and name the file in the prompt.`,
    );
  }
}
