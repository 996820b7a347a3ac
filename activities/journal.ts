import type { SessionEvent } from '../protocol/events.js';
import type { Entry } from '../protocol/log.js';
import { UserError } from '../protocol/user-error.js';
import { appendEntries } from '../store/entries.js';
import { publish } from '../store/events.js';
import { type JournalKey, readJournal, settle } from '../store/journal.js';
import type { Db } from '../store/schema.js';
import type { Owned } from './work.js';

/** The outcome of work that the end of its turn has closed. */
const ABANDONED = 'abandoned';

export function journalKey({ owner, key }: Owned): JournalKey {
  return { rootId: owner.rootId, key };
}

/** The same attempt, on a part of its work that has a row of its own. */
export function part<T extends Owned>(work: T, name: string): T {
  return { ...work, key: `${work.key}.${name}` };
}

export async function recorded<T>(work: Owned, db = work.store.db): Promise<T | undefined> {
  const { outcome } = await readJournal<T | typeof ABANDONED>(db, journalKey(work));
  if (outcome === ABANDONED) throw new UserError('This step was interrupted before it finished.');
  return outcome;
}

/** Records the outcome together with `write`. If another attempt was first, writes nothing and returns its outcome. */
export function commit<T>(work: Owned, outcome: T, write?: (tx: Db) => Promise<unknown>): Promise<T> {
  return work.store.write(async (tx) => {
    if (!(await settle(tx, journalKey(work), outcome))) return (await recorded<T>(work, tx)) ?? outcome;
    await write?.(tx);
    return outcome;
  });
}

/** Makes a retry return what an earlier attempt committed. */
export function journalled<W extends Owned, In, Out>(run: (work: W, input: In) => Promise<Out>) {
  return (work: W, input: In): Promise<Out> =>
    work.running.alone(work, async () => (await recorded<Out>(work)) ?? run(work, input));
}

/** Keeps any attempt from committing from now on. Returns what one committed before, if any did. */
export function abandon<T>(work: Owned): Promise<T | undefined> {
  return work.store.write(async (tx) => {
    await settle(tx, journalKey(work), ABANDONED);
    const { outcome } = await readJournal<T | typeof ABANDONED>(tx, journalKey(work));
    return outcome === ABANDONED ? undefined : outcome;
  });
}

/** Appends entries after `parent`, moves the session's head to the last, and tells followers. */
export async function append(
  tx: Db,
  { owner }: Owned,
  { parent, entries, events = [] }: { parent: string | null; entries: Entry[]; events?: SessionEvent[] },
): Promise<void> {
  await appendEntries(tx, owner, parent, entries);
  const shown = entries.filter((entry) => entry.kind !== 'snapshot');
  const told = [...events, ...shown.map(({ id }): SessionEvent => ({ type: 'entry', id }))];
  await publish(tx, owner, told, entries.at(-1)?.id);
}

export function tell({ store, owner }: Owned, events: SessionEvent[]): Promise<void> {
  return store.write((tx) => publish(tx, owner, events));
}

export function notices(texts: readonly string[]): SessionEvent[] {
  return [...new Set(texts)].map((text) => ({ type: 'notice', text }));
}
