import { sql } from 'kysely';
import type { Db } from './schema.js';
import { updateSession } from './sessions.js';

const OWNED_TABLES = ['turns', 'journal', 'events', 'requests', 'grants', 'spend'] as const;

/**
 * Deletes a main agent's session with its subagents. While it has forks, the entries that they grew from stay,
 * under a row that is marked as removed. Returns the sessions of which nothing is left: this one, and the removed
 * ancestors that only it still needed.
 */
export async function deleteSession(tx: Db, id: string): Promise<string[]> {
  await updateSession(tx, id, { removed: 1, title: '', cwd: '', kept: null });
  for (const table of OWNED_TABLES) await tx.deleteFrom(table).where('root_id', '=', id).execute();
  await tx.deleteFrom('sessions').where('root_id', '=', id).where('id', '<>', id).execute();
  return prune(tx, id);
}

async function prune(tx: Db, id: string): Promise<string[]> {
  const removed = tx
    .selectFrom('sessions')
    .select('forked_from')
    .where('id', '=', id)
    .where('removed', '=', 1);
  const session = await removed.executeTakeFirst();
  if (!session) return [];
  await sql`
    with recursive needed (id) as (
      select forked_at from sessions where forked_from = ${id} and forked_at is not null
      union
      select e.parent from needed n join entries e on e.id = n.id where e.parent is not null
    )
    delete from entries where root_id = ${id} and id not in (select id from needed)`.execute(tx);
  if (await tx.selectFrom('sessions').select('id').where('forked_from', '=', id).executeTakeFirst())
    return [];
  await tx.deleteFrom('sessions').where('id', '=', id).execute();
  return [id, ...(session.forked_from === null ? [] : await prune(tx, session.forked_from))];
}
