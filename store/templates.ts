import type { Db } from './schema.js';
import { type NewTurn, createTurn } from './turns.js';

/** No session's id has a slash, so a schedule's prompt belongs to none. */
const PREFIX = 'schedule/';

/** Stores what each firing of a schedule starts from. */
export function createTemplate(
  tx: Db,
  name: string,
  turn: Omit<NewTurn, 'sessionId' | 'rootId'>,
): Promise<void> {
  return createTurn(tx, { ...turn, sessionId: PREFIX + name, rootId: PREFIX + name }, 'template');
}

export async function listTemplates(db: Db): Promise<{ id: string; name: string }[]> {
  const rows = await db
    .selectFrom('turns')
    .select(['id', 'root_id'])
    .where('state', '=', 'template')
    .orderBy('root_id')
    .execute();
  return rows.map((row) => ({ id: row.id, name: row.root_id.slice(PREFIX.length) }));
}

/** Deletes a schedule's prompts, but for the one to keep. Returns whether there were any. */
export async function deleteTemplates(tx: Db, name: string, keep = ''): Promise<boolean> {
  const { numDeletedRows } = await tx
    .deleteFrom('turns')
    .where('root_id', '=', PREFIX + name)
    .where('id', '<>', keep)
    .executeTakeFirstOrThrow();
  return numDeletedRows > 0n;
}
