import type Anthropic from '@anthropic-ai/sdk';
import type { Usage } from '../../protocol/content.js';
import { BYTES_PER_TOKEN } from '../context/size.js';

/** A fault of the stream itself. Asking again may mend it. */
export class BrokenStream extends Error {}

/** What answered is not a model's API, but a login page, say. */
export class NotAStream extends Error {}

export interface StreamedBlock {
  block: Anthropic.ContentBlock;
  /** A tool's input as it was sent. The SDK's own accumulator would repair JSON that was cut off. */
  json: string;
  finished: boolean;
}

/** A reply, as far as it has come. */
export class Streamed {
  messageId = '';
  readonly blocks = new Map<number, StreamedBlock>();
  stopReason: string | undefined;
  stopDetails: { category?: string | null; explanation?: string | null } | undefined;
  readonly #usage: Usage = {
    input_tokens: 0,
    output_tokens: 0,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: 0,
  };
  #chars = 0;

  /** The output is counted only at the end, so until then it is estimated: an attempt that fails is paid for too. */
  get usage(): Usage {
    const estimate = this.stopReason === undefined ? Math.floor(this.#chars / BYTES_PER_TOKEN) : 0;
    return { ...this.#usage, output_tokens: Math.max(this.#usage.output_tokens, estimate) };
  }

  take(event: Anthropic.RawMessageStreamEvent): void {
    if (event.type === 'message_start') {
      this.messageId = event.message.id;
      this.#count(event.message.usage);
    } else if (event.type === 'message_delta') {
      this.stopReason = event.delta.stop_reason ?? this.stopReason;
      this.stopDetails = event.delta.stop_details ?? this.stopDetails;
      this.#count(event.usage);
    } else if (event.type === 'content_block_start') {
      this.blocks.set(event.index, { block: { ...event.content_block }, json: '', finished: false });
    } else if (event.type === 'content_block_delta' || event.type === 'content_block_stop') {
      const streamed = this.blocks.get(event.index);
      if (!streamed) throw new BrokenStream('the stream continued a block that it had not started');
      if (event.type === 'content_block_stop') streamed.finished = true;
      else this.#grow(streamed, event.delta);
    }
  }

  #count(usage: Partial<Record<keyof Usage, number | null>> | undefined): void {
    for (const name of Object.keys(this.#usage) as (keyof Usage)[])
      this.#usage[name] = usage?.[name] ?? this.#usage[name];
  }

  #grow(streamed: StreamedBlock, delta: Anthropic.RawContentBlockDelta): void {
    const { block } = streamed;
    const counted = (text: string) => {
      this.#chars += text.length;
      return text;
    };
    if (delta.type === 'input_json_delta') streamed.json += counted(delta.partial_json);
    else if (block.type === 'text' && delta.type === 'text_delta')
      block.text = (block.text ?? '') + counted(delta.text);
    else if (block.type === 'thinking' && delta.type === 'thinking_delta')
      block.thinking = (block.thinking ?? '') + counted(delta.thinking);
    else if (block.type === 'thinking' && delta.type === 'signature_delta') block.signature = delta.signature;
  }
}

export interface Streaming {
  client: Anthropic;
  request: Buffer;
  signal: AbortSignal;
  stallMs: number;
  onEvent?: (event: Anthropic.RawMessageStreamEvent) => void;
}

/** Fills `reply` until the stream is whole, or throws. Pings are not events, so they do not hide a stall. */
export async function streamInto(
  reply: Streamed,
  { client, request, signal, stallMs, onEvent }: Streaming,
): Promise<void> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const stall = setTimeout(
    () => controller.abort(new BrokenStream(`the stream was silent for ${stallMs / 1000} s`)),
    stallMs,
  );
  try {
    const { data: events, response } = await client
      .post<AsyncIterable<Anthropic.RawMessageStreamEvent>>('/v1/messages', {
        body: request,
        headers: { 'content-type': 'application/json' },
        stream: true,
        signal: controller.signal,
      })
      .withResponse();
    for await (const event of events) {
      stall.refresh();
      reply.take(event);
      onEvent?.(event);
    }
    const kind = response.headers.get('content-encoding') ?? response.headers.get('content-type') ?? '';
    if (!reply.messageId && !/^(text\/event-stream|identity)/.test(kind))
      throw new NotAStream(kind || 'no content type');
    // The SDK ends a stream silently when it is aborted or closed early.
    if (reply.stopReason === undefined) throw new BrokenStream('the stream ended before the reply did');
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', abort);
  }
}
