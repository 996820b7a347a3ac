import type { SessionEvent } from '../protocol/events.js';
import type { AssistantItem, Item, ResultItem } from '../protocol/log.js';
import { callsOf, resultBlock } from '../protocol/projection.js';
import { positionOf } from '../protocol/steps.js';
import type { StoredEvent } from '../store/events.js';
import type { MessageBody, SDKMessage } from './messages.js';

/** A message, and the entry that it shows if it shows one. */
type Told = MessageBody & { uuid?: string };

interface Agent {
  reply?: AssistantItem;
  /** Results of calls that started before their reply had ended. */
  early: ResultItem[];
  hasStreamed: boolean;
}

/** Turns a session's stored events, in their order, into the messages that callers see. */
export class Translator {
  /** The requests that wait, as far as the events have told. */
  readonly waiting = new Set<string>();
  readonly #agents = new Map<string, Agent>();

  constructor(
    private readonly rootId: string,
    private readonly options: { includePartialMessages?: boolean },
  ) {}

  translate({ seq, sessionId, parentToolUseId, event, item }: StoredEvent): SDKMessage[] {
    const agent = this.#agents.get(sessionId) ?? { early: [], hasStreamed: false };
    this.#agents.set(sessionId, agent);
    if (event.type === 'result') this.#agents.delete(sessionId);
    // A caller takes these two for the start and the end of its own turn.
    if (sessionId !== this.rootId && (event.type === 'started' || event.type === 'result')) return [];
    const told = item ? ofItem(agent, item) : this.#ofEvent(agent, event);
    return told.map((body, index) => ({
      ...body,
      uuid: body.uuid ?? `${this.rootId}-${seq}-${index}`,
      session_id: this.rootId,
      parent_tool_use_id: parentToolUseId,
    }));
  }

  #ofEvent(agent: Agent, event: SessionEvent): Told[] {
    switch (event.type) {
      case 'started':
        return [{ type: 'system', subtype: 'init', ...event.info }];
      case 'stream':
        if (!this.options.includePartialMessages) return [];
        agent.hasStreamed = true;
        return event.events.map((streamed) => ({ type: 'stream_event', event: streamed }));
      case 'discard': {
        const { hasStreamed } = agent;
        agent.hasStreamed = false;
        return hasStreamed ? [{ type: 'system', subtype: 'partial_discarded' }] : [];
      }
      case 'transition':
        return [{ type: 'system', subtype: 'transition', ...event.transition }];
      case 'notice':
        return [{ type: 'system', subtype: 'notice', text: event.text }];
      case 'retry':
        return [
          {
            type: 'system',
            subtype: 'api_retry',
            text: event.text,
            attempt: event.attempt,
            retry_delay_ms: event.delayMs,
            error_status: event.status ?? null,
          },
        ];
      case 'rewritten': {
        const { cause } = event;
        const tokens = { pre_tokens: event.tokensBefore, post_tokens: event.tokensAfter };
        if (cause !== 'compact' && cause !== 'collapse')
          return [{ type: 'system', subtype: 'context_trimmed', cause, stages: event.how, ...tokens }];
        return [
          {
            type: 'system',
            subtype: 'compact_boundary',
            cause,
            compact_metadata: { trigger: 'auto', ...tokens },
          },
        ];
      }
      case 'request':
        this.waiting.add(event.request.id);
        return [
          { type: 'system', subtype: 'request', request: event.request },
          ...(this.waiting.size === 1 ? [stateOf('requires_action')] : []),
        ];
      case 'settled':
        return [
          { type: 'system', subtype: 'request_settled', request_id: event.id, decision: event.decision },
          ...(this.waiting.delete(event.id) && this.waiting.size === 0 ? [stateOf('running')] : []),
        ];
      case 'tool_summary':
        return [
          { type: 'tool_use_summary', summary: event.summary, preceding_tool_use_ids: event.toolUseIds },
        ];
      case 'result':
        return [{ type: 'result', ...event.result }];
      case 'entry':
      case 'denial':
      case 'steered':
        return [];
    }
  }
}

function stateOf(state: 'running' | 'requires_action'): Told {
  return { type: 'system', subtype: 'session_state_changed', state };
}

function ofItem(agent: Agent, item: Item): Told[] {
  switch (item.kind) {
    case 'user':
      return item.origin === 'prompt'
        ? [{ type: 'system', subtype: 'prompt', text: item.text, uuid: item.id }]
        : [];
    case 'assistant': {
      const { messageId: id, model, content, stopReason, usage, labels } = item;
      const message = {
        id,
        type: 'message',
        role: 'assistant',
        model,
        content,
        stop_reason: stopReason,
        stop_sequence: null,
        usage,
      } as const;
      // Early results of any other reply belong to one that was discarded.
      const early = agent.early.filter((result) => positionOf(result.id).replyId === item.id);
      Object.assign(agent, { reply: item, early: [], hasStreamed: false });
      return [
        { type: 'assistant', message, labels, uuid: item.id },
        ...early.flatMap((result) => ofItem(agent, result)),
      ];
    }
    case 'result': {
      const { replyId, index } = positionOf(item.id);
      const reply = agent.reply?.id === replyId ? agent.reply : undefined;
      const call = reply && callsOf(reply)[index];
      if (call)
        return [
          {
            type: 'user',
            message: { role: 'user', content: [resultBlock(call.id, item)] },
            label: reply.labels[index] ?? call.name,
            uuid: item.id,
          },
        ];
      agent.early.push(item);
      return [];
    }
  }
}
