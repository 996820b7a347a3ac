import { readCursors } from '../store/events.js';
import type { Store } from '../store/index.js';

interface Waiter {
  rootId: string;
  cursor: number;
  paceMs: number;
  checkedAt: number;
  wake(): void;
}

/** One query serves all of a process's followers, however many sessions they follow. */
class Poller {
  readonly waiters = new Set<Waiter>();
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Infinity;

  constructor(private readonly store: Store) {}

  schedule(paceMs: number): void {
    const dueAt = performance.now() + paceMs;
    if (dueAt >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = dueAt;
    this.#timer = setTimeout(() => void this.#poll(), paceMs);
  }

  async #poll(): Promise<void> {
    this.#dueAt = Infinity;
    const now = performance.now();
    const due = [...this.waiters].filter((waiter) => now - waiter.checkedAt >= waiter.paceMs / 2);
    const ids = [...new Set(due.map((waiter) => waiter.rootId))];
    // A store that fails is met again, and explained, by the follower's own next read.
    const cursors = ids.length > 0 ? await readCursors(this.store.db, ids).catch(() => undefined) : undefined;
    for (const waiter of due) {
      waiter.checkedAt = now;
      if ((cursors?.get(waiter.rootId) ?? 0) > waiter.cursor) waiter.wake();
    }
    if (this.waiters.size > 0)
      this.schedule([...this.waiters].reduce((pace, waiter) => Math.min(pace, waiter.paceMs), Infinity));
  }
}

const pollers = new WeakMap<Store, Poller>();

/** Resolves with true when the session has events past the cursor, and with false after `maxMs` or on abort. */
export function moreEvents(
  store: Store,
  wanted: Pick<Waiter, 'rootId' | 'cursor' | 'paceMs'>,
  { maxMs, signal }: { maxMs: number; signal: AbortSignal },
): Promise<boolean> {
  const poller = pollers.get(store) ?? new Poller(store);
  pollers.set(store, poller);
  return new Promise((resolve) => {
    const finish = (found: boolean) => {
      poller.waiters.delete(waiter);
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
      resolve(found);
    };
    const giveUp = () => finish(false);
    const waiter = { ...wanted, checkedAt: -Infinity, wake: () => finish(true) };
    const timer = setTimeout(giveUp, signal.aborted ? 0 : maxMs);
    signal.addEventListener('abort', giveUp);
    poller.waiters.add(waiter);
    poller.schedule(wanted.paceMs);
  });
}
