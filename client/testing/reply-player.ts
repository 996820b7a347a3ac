import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setInterval, setTimeout } from 'node:timers/promises';
import { invalid, sendError, sendEvent, sendJson, statusOf } from './api-error.js';
import type { MessageUsage } from './prompt-cache.js';
import { estimateTokens } from './prompt.js';
import type { BlockPart, Call, Fault, MessageReply, Wait } from './reply.js';

const PING_INTERVAL_MS = 100;

export interface Stage {
  response: ServerResponse;
  signal: AbortSignal;
  stream: boolean;
  /** Fields of the message that depend on the request. */
  envelope: object;
  /** Kept equal to what the client has been told. */
  usage: MessageUsage;
  display: 'omitted' | 'summarized';
  sign(thinking: string): string;
}

/** A block as it starts in a stream, the deltas that follow, and the same block whole. */
interface Rendered {
  start: object;
  deltas: (object | Wait)[];
  whole: object;
  tokens: number;
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '').slice(0, 24)}`;
}

/** Sends a reply as server-sent events or as one JSON message, as the request asked. */
export async function play(reply: MessageReply, parts: (BlockPart | Wait)[], stage: Stage): Promise<void> {
  const { response, usage } = stage;
  const emit = (type: string, fields?: object) => stage.stream && sendEvent(response, type, fields);
  const content: object[] = [];
  const message = { id: newId('msg'), type: 'message', role: 'assistant', ...stage.envelope, content, usage };
  const unfinished = { stop_reason: null, stop_sequence: null, stop_details: null };
  Object.assign(usage, reply.usage, { output_tokens: 1 });
  if (stage.stream) response.writeHead(200, { 'content-type': 'text/event-stream' });
  emit('message_start', { message: { ...message, ...unfinished } });
  emit('ping');

  let tokens = 0;
  for (const part of parts) {
    if ('wait' in part) {
      await pause(part, stage.signal);
      continue;
    }
    const block = render(part, stage);
    const index = content.push(block.whole) - 1;
    tokens += block.tokens;
    emit('content_block_start', { index, content_block: block.start });
    for (const delta of block.deltas) {
      if ('wait' in delta) await pause(delta, stage.signal);
      else emit('content_block_delta', { index, delta });
    }
    if (!part.unfinished) emit('content_block_stop', { index });
  }
  if (reply.fault) return strike(reply.fault, stage);

  const stop_reason = reply.stopReason ?? (parts.some((part) => 'name' in part) ? 'tool_use' : 'end_turn');
  const delta = { ...unfinished, stop_reason, stop_details: reply.stopDetails ?? null };
  usage.output_tokens = reply.usage?.output_tokens ?? Math.max(1, tokens);
  emit('message_delta', { delta, usage });
  emit('message_stop');
  if (stage.stream) response.end();
  else sendJson(response, 200, { ...message, ...delta });
}

async function pause({ wait }: Wait, signal: AbortSignal): Promise<void> {
  if (typeof wait === 'number') await setTimeout(wait, undefined, { signal });
  else await (typeof wait === 'function' ? wait() : wait);
  signal.throwIfAborted();
}

async function strike(fault: Fault, { response, signal, stream }: Stage): Promise<void> {
  if (fault === 'end') response.end();
  else if (fault === 'reset') {
    // The blocks must leave before the socket goes.
    if (stream) response.write(':\n\n', () => response.destroy());
    else response.destroy();
  } else if (fault === 'stall') {
    for await (const ping of setInterval(PING_INTERVAL_MS, 'ping', { signal })) {
      if (stream) sendEvent(response, ping);
    }
  } else sendError(response, { status: statusOf(fault.error.type), ...fault.error });
}

function render(part: BlockPart, stage: Stage): Rendered {
  if ('text' in part) return renderText(part.text === '' ? [] : [part.text]);
  if ('chunks' in part) return renderText(part.chunks);
  if ('thinking' in part) return renderThinking(part.thinking, stage);
  if ('name' in part) return renderCall(part);
  if ('redactedThinking' in part) return renderWhole({ type: 'redacted_thinking', data: stage.sign('') });
  if ('raw' in part) return renderWhole(part.raw);
  return invalid(`The script gave a block that is not a known part: ${JSON.stringify(part)}`);
}

function renderWhole(block: object): Rendered {
  return { start: block, deltas: [], whole: block, tokens: estimateTokens(JSON.stringify(block)) };
}

function renderText(chunks: (string | Wait)[]): Rendered {
  const text = chunks.filter((chunk) => typeof chunk === 'string').join('');
  const start = { type: 'text', text: '', citations: null };
  const deltas = chunks.map((chunk) =>
    typeof chunk === 'string' ? { type: 'text_delta', text: chunk } : chunk,
  );
  return { start, deltas, whole: { ...start, text }, tokens: estimateTokens(text) };
}

function renderThinking(thought: string, stage: Stage): Rendered {
  const thinking = stage.display === 'omitted' ? '' : thought;
  const signature = stage.sign(thinking);
  return {
    start: { type: 'thinking', thinking: '', signature: '' },
    deltas: [
      ...(thinking ? [{ type: 'thinking_delta', thinking }] : []),
      { type: 'signature_delta', signature },
    ],
    whole: { type: 'thinking', thinking, signature },
    tokens: estimateTokens(thought),
  };
}

function renderCall({ name, input = {}, rawInput, id = newId('toolu') }: Call): Rendered {
  const json = rawInput ?? (Object.keys(input).length > 0 ? JSON.stringify(input) : '');
  const start = { type: 'tool_use', id, name, input: {}, caller: { type: 'direct' } };
  // Like the API's, the fragments are not JSON on their own and the first is empty.
  const fragments = ['', json.slice(0, 1), json.slice(1)];
  return {
    start,
    deltas: fragments.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    whole: { ...start, input },
    tokens: estimateTokens(name + json),
  };
}
