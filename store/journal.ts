import type { Db } from './schema.js';

/** A key names one piece of work in one root session. */
export interface JournalKey {
  rootId: string;
  key: string;
}

export interface JournalRow<Intent, Outcome> {
  intent?: Intent;
  outcome?: Outcome;
}

export async function readJournal<Outcome, Intent = unknown>(
  db: Db,
  { rootId, key }: JournalKey,
): Promise<JournalRow<Intent, Outcome>> {
  const row = await db
    .selectFrom('journal')
    .select(['intent', 'outcome'])
    .where('root_id', '=', rootId)
    .where('key', '=', key)
    .executeTakeFirst();
  return {
    intent: row?.intent ? (JSON.parse(row.intent) as Intent) : undefined,
    outcome: row?.outcome ? (JSON.parse(row.outcome) as Outcome) : undefined,
  };
}

/** Records the intent unless the key has a row already. Returns whether this call was the first. */
export async function claim(tx: Db, { rootId, key }: JournalKey, intent: unknown): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto('journal')
    .values({ root_id: rootId, key, intent: JSON.stringify(intent ?? null) })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}

/** Records the outcome unless the key has one already. Returns whether this call was the first. */
export async function settle(tx: Db, { rootId, key }: JournalKey, outcome: unknown): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto('journal')
    .values({ root_id: rootId, key, outcome: JSON.stringify(outcome) })
    .onConflict((conflict) =>
      conflict
        .columns(['root_id', 'key'])
        .doUpdateSet((row) => ({ outcome: row.ref('excluded.outcome') }))
        .where('journal.outcome', 'is', null),
    )
    .executeTakeFirstOrThrow();
  return numInsertedOrUpdatedRows === 1n;
}
