import type { MessageUsage } from './prompt-cache.js';

export interface Call {
  name: string;
  input?: Record<string, unknown>;
  /** JSON text to stream in place of `input`, for arguments that are cut or malformed. */
  rawInput?: string;
  id?: string;
}

/** A pause: milliseconds, a promise, or a function that is called when the stream gets there. */
export interface Wait {
  wait: number | Promise<unknown> | (() => unknown);
}

export type BlockPart = (
  | { text: string }
  | { chunks: (string | Wait)[] }
  | { thinking: string }
  | { redactedThinking: true }
  | Call
  | { raw: Record<string, unknown> }
) & {
  /** Leaves out `content_block_stop`, so that a fault strikes inside the block. */
  unfinished?: boolean;
};

/** One step of a reply. A string is a text block. */
export type Part = string | BlockPart | Wait;

export interface ScriptedError {
  status: number;
  /** Defaults to the API's type for the status. */
  type?: string;
  message?: string;
  /** Sent as `error.details.error_code`. */
  code?: string;
  headers?: Record<string, string>;
}

/** What happens after the blocks, in place of a stop reason. */
export type Fault = 'reset' | 'end' | 'stall' | { error: { type: string; message: string } };

export interface MessageReply {
  thinking?: string;
  text?: string;
  calls?: Call[];
  /** The exact sequence, in place of `thinking`, `text` and `calls`. */
  blocks?: Part[];
  /** Defaults to `tool_use` when there are calls, else `end_turn`. */
  stopReason?: string;
  stopDetails?: Record<string, unknown>;
  /** Replaces the estimated counts. */
  usage?: Partial<MessageUsage>;
  fault?: Fault;
}

export type Reply = string | MessageReply | { error: ScriptedError };

/** A reply that calls one tool. */
export function call(name: string, input: Record<string, unknown> = {}): { calls: Call[] } {
  return { calls: [{ name, input }] };
}

export function partsOf({ blocks, thinking, text, calls = [] }: MessageReply): (BlockPart | Wait)[] {
  if (blocks) return blocks.map((part) => (typeof part === 'string' ? { text: part } : part));
  return [
    ...(thinking === undefined ? [] : [{ thinking }]),
    ...(text === undefined ? [] : [{ text }]),
    ...calls,
  ];
}
