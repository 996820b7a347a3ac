import { sql } from 'kysely';
import type { Entry, Item } from '../protocol/log.js';
import { callIdOf } from '../protocol/steps.js';
import type { Db } from './schema.js';
import type { Owner } from './store.js';

/** Appends a chain of entries, the first of them a child of `parent`. */
export async function appendEntries(
  tx: Db,
  owner: Owner,
  parent: string | null,
  entries: Entry[],
): Promise<void> {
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

/** A session's head rests on a reply while its calls run. This follows it over the results that are in. */
export async function tipOf(db: Db, head: string): Promise<string> {
  const entry = await readEntry(db, head);
  if (entry?.kind !== 'assistant') return head;
  let tip = head;
  for (const id of entry.labels.map((_, index) => callIdOf(head, index))) {
    if (!(await db.selectFrom('entries').select('id').where('id', '=', id).executeTakeFirst())) break;
    tip = id;
  }
  return tip;
}

/**
 * The entries that lead to `head`, oldest first, back to and including the newest snapshot. If `after` is met
 * first, they start just after it, and `reached` is true.
 */
export async function readBranch(
  db: Db,
  head: string,
  after = '',
): Promise<{ entries: Entry[]; reached: boolean }> {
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

/**
 * Every message that leads to `head`, also those from before compactions. If `after` is among them, they start
 * just after it, and `reached` is true.
 */
export async function readTranscript(
  db: Db,
  head: string,
  after = '',
): Promise<{ items: Item[]; reached: boolean }> {
  if (head === after) return { items: [], reached: true };
  const { rows } = await sql<{ parent: string | null; body: string | null }>`
    with recursive chain (id, parent, kind, depth) as (
      select id, parent, kind, 0 from entries where id = ${head}
      union all
      select e.id, e.parent, e.kind, c.depth + 1 from chain c join entries e on e.id = c.parent
      where c.parent <> ${after}
    )
    select c.parent, e.body from chain c left join entries e on e.id = c.id and c.kind <> 'snapshot'
    order by c.depth desc`.execute(db);
  const items = rows.flatMap(({ body }) => (body === null ? [] : [JSON.parse(body) as Item]));
  return { items, reached: rows[0]?.parent === after };
}
