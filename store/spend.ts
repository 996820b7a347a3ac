import type { Selectable } from 'kysely';
import type { Usage } from '../protocol/content.js';
import type { Db, Tables } from './schema.js';
import type { Owner } from './store.js';

export interface Spend extends Usage {
  model: string;
  cost_usd: number;
  api_ms: number;
}

const AMOUNTS = [
  'input_tokens',
  'output_tokens',
  'cache_creation_input_tokens',
  'cache_read_input_tokens',
  'cost_usd',
  'api_ms',
] as const;

/** Adds to the running totals of this agent, turn and model. */
export async function addSpend(tx: Db, owner: Owner, spend: Spend): Promise<void> {
  await tx
    .insertInto('spend')
    .values({ root_id: owner.rootId, turn_id: owner.rootTurnId, session_id: owner.sessionId, ...spend })
    .onConflict((conflict) =>
      conflict
        .columns(['root_id', 'turn_id', 'session_id', 'model'])
        .doUpdateSet((row) =>
          Object.fromEntries(
            AMOUNTS.map((name) => [name, row(`spend.${name}`, '+', row.ref(`excluded.${name}`))]),
          ),
        ),
    )
    .execute();
}

export type SpendRow = Selectable<Tables['spend']>;

/** The totals of a session and its subagents: of every turn, or of one. */
export function readSpend(db: Db, rootId: string, turnId?: string): Promise<SpendRow[]> {
  const all = db.selectFrom('spend').selectAll().where('root_id', '=', rootId);
  return (turnId === undefined ? all : all.where('turn_id', '=', turnId)).execute();
}

export function totalOf(rows: SpendRow[]): Omit<Spend, 'model'> {
  const sum = (name: (typeof AMOUNTS)[number]) => rows.reduce((total, row) => total + row[name], 0);
  return Object.fromEntries(AMOUNTS.map((name) => [name, sum(name)])) as Omit<Spend, 'model'>;
}
