import type { Usage } from './content.js';
import type { RewriteCause } from './log.js';
import type { PermissionMode } from './options.js';
import type { Answer, Request } from './requests.js';
import type { TransitionTaken } from './state.js';
import type { TerminalReason } from './terminal.js';

export interface Denial {
  tool_name: string;
  tool_use_id: string;
  tool_input: Record<string, unknown>;
}

export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  costUSD: number;
}

/** How a turn ended, in the Agent SDK's terms. */
export interface TurnResult {
  subtype:
    | 'success'
    | 'error_during_execution'
    | 'error_max_turns'
    | 'error_max_budget_usd'
    | 'error_max_structured_output_retries';
  is_error: boolean;
  /** The model's answer or, where there is none, why the turn ended. */
  result: string;
  structured_output?: unknown;
  errors?: string[];
  terminal_reason: TerminalReason;
  stop_reason: string | null;
  num_turns: number;
  duration_ms: number;
  duration_api_ms: number;
  /** This turn's, without its subagents. */
  usage: Usage;
  /** This turn's, with its subagents. */
  turn_cost_usd: number;
  /** The whole session's. */
  total_cost_usd: number;
  modelUsage: Record<string, ModelUsage>;
  permission_denials: Denial[];
  /** A git worktree that was kept because it holds changes. */
  worktree?: { path: string; branch: string };
}

export interface TurnInfo {
  cwd: string;
  model: string;
  tools: string[];
  mcp_servers: { name: string; status: string }[];
  permissionMode: PermissionMode;
  skills: string[];
  agents: string[];
}

/** One server-sent event of the Messages API. */
export type StreamEvent = { type: string; index?: number; delta?: unknown; content_block?: unknown };

/** What followers of a session are told, in order. */
export type SessionEvent =
  | { type: 'started'; info: TurnInfo }
  | { type: 'entry'; id: string }
  /** Part of a reply that is still streaming. These are deleted after some minutes. */
  | { type: 'stream'; replyId: string; events: StreamEvent[] }
  /** Whatever has streamed since this agent's last reply is void. */
  | { type: 'discard' }
  | { type: 'transition'; transition: TransitionTaken }
  | { type: 'notice'; text: string }
  | { type: 'retry'; text: string; attempt: number; delayMs: number; status?: number }
  | { type: 'rewritten'; cause: RewriteCause; how: string[]; tokensBefore: number; tokensAfter: number }
  | { type: 'request'; request: Request }
  | { type: 'settled'; id: string; decision: Answer['decision'] }
  | { type: 'denial'; denial: Denial }
  | { type: 'tool_summary'; summary: string; toolUseIds: string[] }
  /** The prompt joined the running turn. */
  | { type: 'steered'; promptId: string }
  | { type: 'result'; result: TurnResult };
