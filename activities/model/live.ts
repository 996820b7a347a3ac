import type Anthropic from '@anthropic-ai/sdk';
import type { SessionEvent, StreamEvent } from '../../protocol/events.js';
import { publish, sweepStreamed } from '../../store/events.js';
import type { Store } from '../../store/index.js';
import type { Work } from '../work.js';
import type { EarlyStarter } from './early-starter.js';
import type { Meter } from './meter.js';
import type { Watcher } from './send.js';

/** All streams flush on the same beat, so that they share a commit. */
const FLUSH_BEAT_MS = 30;
/** A reply that ends sooner than this needs no flush of its own. */
const MIN_FLUSH_DELAY_MS = 15;
const STREAMED_TTL_MS = 10 * 60_000;

const TEXT_FIELDS = new Map([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['input_json_delta', 'partial_json'],
]);

const sweptAt = new WeakMap<Store, number>();

/** Writes a reply to the store in small batches while it streams. No token passes through Temporal. */
export class Live implements Watcher {
  /** Followers may have seen some of the reply. */
  shown = false;
  #pending: StreamEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #flushing: Promise<void> = Promise.resolve();

  constructor(
    private readonly work: Work,
    readonly replyId: string,
    private readonly meter: Meter,
    private readonly early: EarlyStarter,
  ) {}

  onEvent(event: Anthropic.RawMessageStreamEvent): void {
    if (!this.#joinToLast(event))
      this.#pending.push(
        event.type === 'content_block_delta' ? { ...event, delta: { ...event.delta } } : event,
      );
    if (event.type === 'content_block_stop') this.early.onBlock(event.index);
    this.#timer ??= setTimeout(
      () => {
        this.#flushing = this.#flushing.then(() => this.#flush());
      },
      MIN_FLUSH_DELAY_MS + FLUSH_BEAT_MS - ((Date.now() + MIN_FLUSH_DELAY_MS) % FLUSH_BEAT_MS),
    );
  }

  /** Returns what is still to be published, for the caller to commit with the reply. */
  async close(): Promise<SessionEvent[]> {
    clearTimeout(this.#timer);
    await this.#flushing;
    return this.shown || this.work.turn.options.includePartialMessages ? this.#drain() : [];
  }

  #joinToLast(event: Anthropic.RawMessageStreamEvent): boolean {
    const last = this.#pending.at(-1);
    if (event.type !== 'content_block_delta' || last?.type !== event.type || last.index !== event.index)
      return false;
    const field = TEXT_FIELDS.get(event.delta.type);
    const delta = last.delta as Record<string, string>;
    if (field === undefined || delta.type !== event.delta.type) return false;
    delta[field] += Reflect.get(event.delta, field) as string;
    return true;
  }

  #drain(): SessionEvent[] {
    const events = this.#pending.splice(0);
    return events.length > 0 ? [{ type: 'stream', replyId: this.replyId, events }] : [];
  }

  /** A flush that fails costs only liveness: the reply itself is committed, or retried, at its end. */
  async #flush(): Promise<void> {
    const { store, owner } = this.work;
    this.#timer = undefined;
    this.shown = true;
    const events = this.#drain();
    const count = this.meter.take();
    const now = Date.now();
    const sweep = now - (sweptAt.get(store) ?? 0) > STREAMED_TTL_MS / 10;
    if (sweep) sweptAt.set(store, now);
    const written = store.write(async (tx) => {
      await count(tx);
      await publish(tx, owner, events);
    });
    await Promise.allSettled([
      written,
      this.early.start(),
      sweep && store.write((tx) => sweepStreamed(tx, now - STREAMED_TTL_MS)),
    ]);
  }
}
