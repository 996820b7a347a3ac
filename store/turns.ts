import type { Updateable } from 'kysely';
import type { TurnResult } from '../protocol/events.js';
import type { Environment, TurnOptions } from '../protocol/options.js';
import type { Db, Tables } from './schema.js';
import type { Owner } from './store.js';

/** Who asked a subagent for its turn. */
export interface Delegation {
  parentTurnId: string;
  rootTurnId: string;
  toolUseId: string;
  agentType: string;
}

export interface NewTurn {
  id: string;
  sessionId: string;
  rootId: string;
  prompt: string;
  options: TurnOptions & { cwd: string };
  /** The shell that sent the prompt. Absent on a cluster, where the worker's own environment applies. */
  env?: Environment;
  delegation?: Delegation;
  origin?: NonNullable<Tables['turns']['origin']>;
}

export interface StoredTurn extends NewTurn {
  state: Tables['turns']['state'];
  claimedBy?: string;
  firstSeq: number;
  createdAt: number;
  /** Its shape belongs to the activities. */
  config?: unknown;
  result?: TurnResult;
}

/** Stores a prompt behind the session's others. Storing it again changes nothing. */
export async function createTurn(
  tx: Db,
  turn: NewTurn,
  state: 'queued' | 'template' = 'queued',
): Promise<void> {
  // Locks the session's row, so that prompts sent at once are numbered one after the other.
  const root = await tx
    .updateTable('sessions')
    .set((row) => ({ seq: row.ref('seq') }))
    .where('id', '=', turn.rootId)
    .returning('seq')
    .executeTakeFirst();
  await tx
    .insertInto('turns')
    .values((query) => ({
      id: turn.id,
      session_id: turn.sessionId,
      root_id: turn.rootId,
      ordinal: query
        .selectFrom('turns')
        .select((row) => row(row.fn.coalesce(row.fn.max('ordinal'), row.lit(0)), '+', 1).as('next'))
        .where('root_id', '=', turn.rootId)
        .where('session_id', '=', turn.sessionId),
      state,
      origin: turn.origin,
      prompt: JSON.stringify(turn.prompt.toWellFormed()),
      options: JSON.stringify(turn.options),
      env: turn.env && JSON.stringify(turn.env),
      delegation: turn.delegation && JSON.stringify(turn.delegation),
      first_seq: root?.seq ?? 0,
      created_at: Date.now(),
    }))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

function parse<T>(json: string | null): T | undefined {
  return json === null ? undefined : (JSON.parse(json) as T);
}

export async function readTurn(db: Db, id: string): Promise<StoredTurn | undefined> {
  const row = await db.selectFrom('turns').selectAll().where('id', '=', id).executeTakeFirst();
  return (
    row && {
      id,
      sessionId: row.session_id,
      rootId: row.root_id,
      prompt: JSON.parse(row.prompt) as string,
      options: JSON.parse(row.options) as NewTurn['options'],
      env: parse(row.env),
      delegation: parse(row.delegation),
      origin: row.origin ?? undefined,
      state: row.state,
      claimedBy: row.claimed_by ?? undefined,
      firstSeq: row.first_seq,
      createdAt: row.created_at,
      config: parse(row.config),
      result: parse(row.result),
    }
  );
}

function turnsOf(db: Db, rootId: string) {
  return db.selectFrom('turns').select('id').where('root_id', '=', rootId).where('session_id', '=', rootId);
}

/** The newest prompt of a main agent that has not joined another's turn. */
export async function latestTurn(db: Db, rootId: string): Promise<StoredTurn | undefined> {
  const row = await turnsOf(db, rootId)
    .where('state', '<>', 'steered')
    .orderBy('ordinal', 'desc')
    .limit(1)
    .executeTakeFirst();
  return row && readTurn(db, row.id);
}

export async function countQueued(db: Db, rootId: string): Promise<number> {
  return (await turnsOf(db, rootId).where('state', '=', 'queued').execute()).length;
}

/** How many subagents the session has started since the given time. */
export async function countDelegated(db: Db, rootId: string, since: number): Promise<number> {
  const rows = await db
    .selectFrom('turns')
    .select('id')
    .where('root_id', '=', rootId)
    .where('session_id', '<>', rootId)
    .where('created_at', '>=', since)
    .execute();
  return rows.length;
}

export function ownerOf({ id, rootId, sessionId, delegation }: NewTurn): Owner {
  return {
    rootId,
    sessionId,
    rootTurnId: delegation?.rootTurnId ?? id,
    parentToolUseId: delegation?.toolUseId,
  };
}

/** Throws if the prompt has been withdrawn, so that nothing else of the transaction stands. */
export async function updateTurn(tx: Db, id: string, values: Updateable<Tables['turns']>): Promise<void> {
  await tx.updateTable('turns').set(values).where('id', '=', id).returning('id').executeTakeFirstOrThrow();
}

/** Takes back a prompt, and the session that was made for it. Returns false if a workflow has taken it. */
export async function withdrawTurn(tx: Db, id: string): Promise<boolean> {
  const turn = await tx
    .deleteFrom('turns')
    .where('id', '=', id)
    .where('state', 'in', ['queued', 'template'])
    .returning('root_id')
    .executeTakeFirst();
  if (turn && !(await turnsOf(tx, turn.root_id).limit(1).executeTakeFirst()))
    await tx.deleteFrom('sessions').where('id', '=', turn.root_id).execute();
  return turn !== undefined;
}
