import { type Selectable, type Updateable, sql } from 'kysely';
import type { Db, Tables } from './schema.js';

export type SessionRow = Selectable<Tables['sessions']>;

export interface NewSession {
  id: string;
  rootId: string;
  title: string;
  cwd: string;
  taskQueue: string;
  fork?: { from: string; at: string | null };
}

/** Returns false, and changes nothing, if the id is taken. */
export async function createSession(tx: Db, session: NewSession): Promise<boolean> {
  const now = Date.now();
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto('sessions')
    .values({
      id: session.id,
      root_id: session.rootId,
      title: session.title,
      cwd: session.cwd,
      task_queue: session.taskQueue,
      head: session.fork?.at,
      forked_from: session.fork?.from,
      forked_at: session.fork?.at,
      created_at: now,
      updated_at: now,
    })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}

export function readSession(db: Db, id: string): Promise<SessionRow | undefined> {
  return db
    .selectFrom('sessions')
    .selectAll()
    .where('id', '=', id)
    .where('removed', '=', 0)
    .executeTakeFirst();
}

/** The main-agent session that was last active in this folder. One that no client has prompted comes last. */
export function latestSessionIn(db: Db, cwd: string): Promise<SessionRow | undefined> {
  return db
    .selectFrom('sessions')
    .selectAll()
    .where('cwd', '=', cwd)
    .whereRef('id', '=', 'root_id')
    .where('removed', '=', 0)
    .orderBy(
      sql`exists (select 1 from turns t where t.root_id = sessions.id and t.session_id = sessions.id and t.origin is null)`,
      'desc',
    )
    .orderBy('updated_at', 'desc')
    .limit(1)
    .executeTakeFirst();
}

/** The sessions that this one was forked from, nearest first. */
export async function ancestorsOf(db: Db, session: Pick<SessionRow, 'forked_from'>): Promise<string[]> {
  if (session.forked_from === null) return [];
  const parent = await db
    .selectFrom('sessions')
    .select('forked_from')
    .where('id', '=', session.forked_from)
    .executeTakeFirst();
  return parent ? [session.forked_from, ...(await ancestorsOf(db, parent))] : [];
}

export async function updateSession(
  tx: Db,
  id: string,
  values: Updateable<Tables['sessions']>,
): Promise<void> {
  await tx.updateTable('sessions').set(values).where('id', '=', id).execute();
}
