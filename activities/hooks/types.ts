import type { Environment } from '../../protocol/options.js';
import type { HookEvent, HookHandler } from '../../protocol/settings.js';
import type { HookOutput } from './output.js';

interface ToolFields {
  tool_name: string;
  tool_input: unknown;
}

interface StopFields {
  stop_hook_active: boolean;
  last_assistant_message?: string;
  background_tasks?: unknown[];
}

/** What each event adds to the common input. */
export interface HookFields {
  PreToolUse: ToolFields & { tool_use_id: string };
  PermissionRequest: ToolFields & { tool_use_id?: string; permission_suggestions?: unknown[] };
  PostToolUse: ToolFields & { tool_use_id: string; tool_response: unknown; duration_ms?: number };
  PostToolUseFailure: ToolFields & { tool_use_id: string; error: string; is_interrupt?: boolean };
  UserPromptSubmit: { prompt: string };
  Stop: StopFields;
  SubagentStop: StopFields & { agent_id: string; agent_type: string; agent_transcript_path: string };
  PreCompact: { trigger: 'manual' | 'auto'; custom_instructions: string | null };
  SessionStart: { source: 'startup' | 'resume' | 'clear' | 'compact' | 'fork' };
  SessionEnd: { reason: string };
  Notification: { message: string; title?: string; notification_type: string };
}

/** The object that a hook receives. */
export type HookInput<Event extends HookEvent = HookEvent> = {
  [Name in Event]: HookFields[Name] & {
    hook_event_name: Name;
    session_id: string;
    transcript_path: string;
    cwd: string;
    permission_mode?: string;
    agent_id?: string;
    agent_type?: string;
    model?: string;
  };
}[Event];

export type HookFunction<Event extends HookEvent = HookEvent> = (
  input: HookInput<Event>,
  toolUseId: string | undefined,
  options: { signal: AbortSignal },
) => Promise<HookOutput | void> | HookOutput | void;

/** Hooks that live in the worker. `timeout` is in seconds. */
export type HookFunctions = {
  [Event in HookEvent]?: { matcher?: string; timeout?: number; hooks: HookFunction<Event>[] }[];
};

export type Hook = HookHandler | { type: 'function'; event: HookEvent; timeout?: number; run: HookFunction };

export interface HookContext {
  /** Names this firing in every attempt, and no other. Safe as a file name. */
  key: string;
  sessionDir: string;
  cwd: string;
  /** The agent's workspace. */
  root: string;
  projectDir: string;
  env: Environment;
  /** Every SessionStart command, since what one wrote to `CLAUDE_ENV_FILE` counts at the turns that it sits out. */
  startHooks: readonly HookHandler[];
  /** Means "stop waiting". Command hooks run on, for the next attempt or `abandonHooks`. */
  signal: AbortSignal;
  /** Whether the tool call matches a hook's `if` rule. */
  matchesRule(rule: string): Promise<boolean>;
  /** Whether these `if` rules, taken together, cover all of the tool call. */
  isCoveredBy(rules: string[]): Promise<boolean>;
  journal: {
    /** Records this machine as the one that starts the hook, unless there is one, and returns the one on record. */
    claim(key: string): Promise<{ first: boolean; machine?: string; outcome?: unknown }>;
    settle(key: string, outcome: unknown): Promise<void>;
  };
}

/** What one hook did. An http hook or a function that answered counts as exit code 0. It is JSON. */
export type Reply = { code: number; stdout: string; stderr: string } | { failure: string };

/** What all the hooks of one firing said, with the event's own rules applied. */
export interface HookOutcome {
  /** PreToolUse and PermissionRequest: the strictest answer. */
  decision?: 'allow' | 'ask' | 'deny';
  reason?: string;
  /** Objections, for the events that have no `decision` and can be blocked or fed back to the model. */
  blocks: string[];
  /** Hooks that gave no answer. These are for the user, as `notices` are. */
  failures: string[];
  /** The reason given with `continue: false`. */
  stop?: string;
  updatedInput?: Record<string, unknown>;
  updatedOutput?: unknown;
  allowRules: string[];
  interrupt?: boolean;
  /** For the model. */
  context: string[];
  notices: string[];
  /** The variables that SessionStart hooks set through `CLAUDE_ENV_FILE`. */
  env?: Record<string, string>;
}
