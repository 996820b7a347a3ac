import { sql } from 'kysely';
import type { Entry, Item } from '../protocol/log.js';
import type { Db } from './schema.js';
import type { Owner } from './store.js';

/** Appends a chain of entries, the first of them a child of `parent`. */
export async function appendEntries(tx: Db, owner: Owner, parent: string | null, entries: Entry[]): Promise<void> {
  if (entries.length === 0) return;
  const rows = entries.map((entry, index) => ({
    id: entry.id,
    session_id: owner.sessionId,
    root_id: owner.rootId,
    parent: entries[index - 1]?.id ?? parent,
    kind: entry.kind,
    body: JSON.stringify(entry),
  }));
  await tx.insertInto('entries').values(rows).execute();
}

export async function readEntry(db: Db, id: string): Promise<Entry | undefined> {
  const row = await db.selectFrom('entries').select('body').where('id', '=', id).executeTakeFirst();
  return row && (JSON.parse(row.body) as Entry);
}

/**
 * The entries that lead to `head`, oldest first, back to and including the newest snapshot. If `after` is met
 * first, they start just after it, and `reached` is true.
 */
export async function readBranch(db: Db, head: string, after = ''): Promise<{ entries: Entry[]; reached: boolean }> {
  const { rows } = await sql<{ parent: string | null; body: string }>`
    with recursive chain (id, parent, kind, depth) as (
      select id, parent, kind, 0 from entries where id = ${head}
      union all
      select e.id, e.parent, e.kind, c.depth + 1 from chain c join entries e on e.id = c.parent
      where c.kind <> 'snapshot' and c.parent <> ${after}
    )
    select c.parent, e.body from chain c join entries e on e.id = c.id order by c.depth desc`.execute(db);
  const entries = rows.map((row) => JSON.parse(row.body) as Entry);
  return { entries, reached: entries[0]?.kind !== 'snapshot' && rows[0]?.parent === after };
}

/** Every message that leads to `head` and follows `after`, also those from before compactions. */
export async function readTranscript(db: Db, head: string, after = ''): Promise<Item[]> {
  if (head === after) return [];
  const { rows } = await sql<{ body: string }>`
    with recursive chain (id, parent, kind, depth) as (
      select id, parent, kind, 0 from entries where id = ${head}
      union all
      select e.id, e.parent, e.kind, c.depth + 1 from chain c join entries e on e.id = c.parent
      where c.parent <> ${after}
    )
    select e.body from chain c join entries e on e.id = c.id where c.kind <> 'snapshot' order by c.depth desc`.execute(
    db,
  );
  return rows.map((row) => JSON.parse(row.body) as Item);
}
