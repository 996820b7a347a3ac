import type Anthropic from '@anthropic-ai/sdk';
import type { Message } from '../../protocol/content.js';
import type { TurnOptions } from '../../protocol/options.js';
import type { Conversation } from '../context/conversation.js';
import type { Model } from './catalogue.js';
import { messagesJson } from './messages-json.js';

export interface Ask {
  model: Model;
  conversation: Conversation;
  maxTokens: number;
  /** An aside is asked once: it may call no tool, and is not worth caching. */
  purpose: 'step' | 'aside';
}

const CACHED = { cache_control: { type: 'ephemeral' } } as const;

/**
 * Marks the last two user messages. The newer is written to the cache; the older is where the last request
 * wrote, which a reply of many blocks would otherwise push out of the API's look-back.
 */
function withBreakpoints(messages: Message[]): Message[] {
  return messages.map((message, index) => {
    if (message.role !== 'user' || index < messages.length - 3) return message;
    const content = message.content.map((block, at) =>
      at === message.content.length - 1 ? { ...block, ...CACHED } : block,
    );
    return { role: 'user', content };
  });
}

function thinkingOf(
  { model, purpose }: Ask,
  options: TurnOptions,
): Pick<Anthropic.MessageCreateParams, 'thinking' | 'output_config'> {
  const off = model.thinking === 'optional' && (purpose === 'aside' || options.thinking?.type === 'disabled');
  const effort = purpose === 'aside' && model.thinking === 'always' ? 'low' : options.effort;
  return {
    // Summarised thinking keeps a stream from looking stalled while the model thinks.
    ...(model.thinking !== 'none' && {
      thinking: off ? { type: 'disabled' } : { type: 'adaptive', display: 'summarized' },
    }),
    ...(model.effort && effort && !off && { output_config: { effort } }),
  };
}

/** The body of a streaming request. */
export function requestOf(ask: Ask, options: TurnOptions): Buffer {
  const { system, tools, items } = ask.conversation;
  const fields: Omit<Anthropic.MessageCreateParamsStreaming, 'messages'> = {
    model: ask.model.id,
    max_tokens: ask.maxTokens,
    stream: true,
    ...thinkingOf(ask, options),
    ...(system.trim() && { system: [{ type: 'text', text: system, ...CACHED }] }),
    // Without eager streaming, a large Write arrives all at once after minutes of silence.
    ...(tools.length > 0 && {
      tools: tools.map((tool) => ({ ...tool, eager_input_streaming: true }) as Anthropic.Tool),
    }),
    ...(tools.length > 0 && ask.purpose === 'aside' && { tool_choice: { type: 'none' } }),
  };
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"messages":`),
    ...messagesJson(items, (last) => (ask.purpose === 'step' ? withBreakpoints(last) : last)),
    Buffer.from('}'),
  ]);
}
