import { LRUCache } from 'lru-cache';
import type { ToolSpec } from '../../protocol/content.js';
import type { Entry, Item } from '../../protocol/log.js';
import { UserError } from '../../protocol/user-error.js';
import { readBranch } from '../../store/entries.js';
import type { Store } from '../../store/index.js';
import { sizeOfItem } from './size.js';

const MAX_CACHED_BYTES = 128 * 1024 * 1024;
/** What a conversation costs besides its messages. */
const PREFIX_BYTES = 32 * 1024;

/** All that the model is shown. */
export interface Conversation {
  system: string;
  tools: ToolSpec[];
  items: readonly Item[];
  /** How many of the items came with the snapshot. Those after them are entries, and can be heads. */
  fromSnapshot?: number;
}

interface Cached extends Conversation {
  head: string;
  fromSnapshot: number;
  bytes: number;
}

/** Each session's newest conversation. Entries never change, so a head names one conversation for good. */
export class Conversations {
  readonly #cache = new LRUCache<string, Cached>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: (cached) => cached.bytes,
  });

  constructor(private readonly store: Store) {}

  async at(sessionId: string, head: string): Promise<Conversation> {
    const cached = this.#cache.get(sessionId);
    if (cached?.head === head) return cached;
    const index = cached?.items.findLastIndex((item) => item.id === head) ?? -1;
    if (cached && index >= cached.fromSnapshot) return { ...cached, items: cached.items.slice(0, index + 1) };
    const { entries, reached } = await readBranch(this.store.db, head, cached?.head);
    const conversation = extend(reached ? cached : undefined, entries);
    if (!conversation) throw new UserError('The conversation is no longer in the store.');
    this.#cache.set(sessionId, conversation);
    return conversation;
  }

  /** Spares the next step a read, if `item` has just been stored as a child of the newest entry known here. */
  follow(sessionId: string, parent: string, item: Item): void {
    const cached = this.#cache.get(sessionId);
    if (cached?.head === parent) this.#cache.set(sessionId, extend(cached, [item]));
  }

  /** For a session that has ended or waits for a person. */
  forget(sessionId: string): void {
    this.#cache.delete(sessionId);
  }
}

function extend(base: Cached | undefined, entries: Entry[]): Cached | undefined {
  const [first] = entries;
  const head = entries.at(-1)?.id;
  const added = entries.flatMap((entry) => (entry.kind === 'snapshot' ? entry.items : [entry]));
  const start =
    first?.kind === 'snapshot'
      ? {
          system: first.system,
          tools: first.tools,
          items: [],
          fromSnapshot: first.items.length,
          bytes: PREFIX_BYTES,
        }
      : base;
  if (!start || head === undefined) return undefined;
  const bytes = added.reduce((sum, item) => sum + sizeOfItem(item).bytes, start.bytes);
  return { ...start, head, items: [...start.items, ...added], bytes };
}
