import type { AssistantBlock, ToolResultBlock, Usage } from '../protocol/content.js';
import type { StreamEvent, TurnInfo, TurnResult } from '../protocol/events.js';
import type { RewriteCause } from '../protocol/log.js';
import type { Answer, Request } from '../protocol/requests.js';
import type { TransitionTaken } from '../protocol/state.js';

/** The messages of a turn. Where the Claude Agent SDK has the same message, it has the same shape. */
export type SDKMessage = MessageBody & Envelope;

export interface Envelope {
  uuid: string;
  /** The main agent's, also on a subagent's messages. */
  session_id: string;
  /** On a subagent's messages: the Agent call that started it. */
  parent_tool_use_id: string | null;
}

export type SDKResultMessage = Extract<SDKMessage, { type: 'result' }>;

export type MessageBody =
  | ({ type: 'result' } & TurnResult)
  | {
      type: 'assistant';
      message: {
        id: string;
        type: 'message';
        role: 'assistant';
        model: string;
        content: AssistantBlock[];
        stop_reason: string;
        stop_sequence: null;
        usage: Usage;
      };
      /** One line for each tool call. */
      labels: string[];
    }
  | { type: 'user'; message: { role: 'user'; content: ToolResultBlock[] }; label: string }
  | { type: 'stream_event'; event: StreamEvent }
  | { type: 'tool_use_summary'; summary: string; preceding_tool_use_ids: string[] }
  | ({ type: 'system' } & SystemBody);

type SystemBody =
  | ({ subtype: 'init' } & TurnInfo)
  | { subtype: 'prompt'; text: string }
  | { subtype: 'notice'; text: string }
  | {
      subtype: 'api_retry';
      text: string;
      attempt: number;
      retry_delay_ms: number;
      error_status: number | null;
    }
  /** Drop the `stream_event`s that this agent has sent since its last `assistant` message. */
  | { subtype: 'partial_discarded' }
  | ({ subtype: 'transition' } & TransitionTaken)
  | {
      subtype: 'compact_boundary';
      compact_metadata: { trigger: 'auto'; pre_tokens: number; post_tokens: number };
      cause: RewriteCause;
    }
  | {
      subtype: 'context_trimmed';
      cause: RewriteCause;
      stages: string[];
      pre_tokens: number;
      post_tokens: number;
    }
  | { subtype: 'request'; request: Request }
  | { subtype: 'request_settled'; request_id: string; decision: Answer['decision'] }
  | { subtype: 'session_state_changed'; state: 'running' | 'requires_action' };
