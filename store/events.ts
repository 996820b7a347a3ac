import { sql } from 'kysely';
import type { Denial, SessionEvent } from '../protocol/events.js';
import type { Item } from '../protocol/log.js';
import type { Db } from './schema.js';
import type { Owner } from './store.js';

const PAGE_EVENTS = 500;

export interface StoredEvent {
  seq: number;
  at: number;
  sessionId: string;
  /** The main agent's turn. */
  turnId: string;
  parentToolUseId: string | null;
  event: SessionEvent;
  /** What an `entry` event refers to. */
  item?: Item;
}

/**
 * Appends events, and moves the owner's head if one is given. The root's row is locked until the transaction
 * ends, so a follower that has seen a number has seen every lower one.
 */
export async function publish(tx: Db, owner: Owner, events: SessionEvent[], head?: string): Promise<void> {
  const at = Date.now();
  const isRoot = owner.sessionId === owner.rootId;
  const moved = head === undefined ? {} : { head, terminal_reason: null };
  const { seq } = await tx
    .updateTable('sessions')
    .set((row) => ({ seq: row('seq', '+', events.length), updated_at: at, ...(isRoot ? moved : {}) }))
    .where('id', '=', owner.rootId)
    .returning('seq')
    .executeTakeFirstOrThrow();
  if (!isRoot && head !== undefined) {
    await tx.updateTable('sessions').set(moved).where('id', '=', owner.sessionId).execute();
  }
  if (events.length === 0) return;
  const rows = events.map((event, index) => ({
    root_id: owner.rootId,
    seq: seq - events.length + index + 1,
    session_id: owner.sessionId,
    turn_id: owner.rootTurnId,
    parent_tool_use_id: owner.parentToolUseId ?? null,
    type: event.type,
    entry_id: event.type === 'entry' ? event.id : null,
    body: JSON.stringify(event),
    at,
  }));
  await tx.insertInto('events').values(rows).execute();
}

/** The next page of events after the cursor. */
export async function readEvents(db: Db, rootId: string, after: number): Promise<StoredEvent[]> {
  const rows = await db
    .selectFrom('events')
    .leftJoin('entries', 'entries.id', 'events.entry_id')
    .select([
      'seq',
      'at',
      'events.session_id',
      'turn_id',
      'parent_tool_use_id',
      'events.body',
      'entries.body as item',
    ])
    .where('events.root_id', '=', rootId)
    .where('seq', '>', after)
    .orderBy('seq')
    .limit(PAGE_EVENTS)
    .execute();
  return rows.map((row) => ({
    seq: row.seq,
    at: row.at,
    sessionId: row.session_id,
    turnId: row.turn_id,
    parentToolUseId: row.parent_tool_use_id,
    event: JSON.parse(row.body) as SessionEvent,
    item: row.item === null ? undefined : (JSON.parse(row.item) as Item),
  }));
}

export type TimedEvent = Pick<StoredEvent, 'at' | 'event'>;

/** All of one agent's events but its streamed text, without the entries that they refer to. */
export async function readLastingEvents(db: Db, rootId: string, sessionId: string): Promise<TimedEvent[]> {
  const rows = await db
    .selectFrom('events')
    .select(['at', 'body'])
    .where('root_id', '=', rootId)
    .where('session_id', '=', sessionId)
    .where('type', '<>', 'stream')
    .orderBy('seq')
    .execute();
  return rows.map(({ at, body }) => ({ at, event: JSON.parse(body) as SessionEvent }));
}

export function isFullPage(events: StoredEvent[]): boolean {
  return events.length === PAGE_EVENTS;
}

/** The number of the newest event of each of these sessions that exists. */
export async function readCursors(db: Db, rootIds: string[]): Promise<Map<string, number>> {
  const rows = await db.selectFrom('sessions').select(['id', 'seq']).where('id', 'in', rootIds).execute();
  return new Map(rows.map((row) => [row.id, row.seq]));
}

/** The calls that were denied in the main agent's turn, which has no event up to `after`. */
export async function readDenials(db: Db, owner: Owner, after: number): Promise<Denial[]> {
  const rows = await db
    .selectFrom('events')
    .select('body')
    .where('root_id', '=', owner.rootId)
    .where('seq', '>', after)
    .where('turn_id', '=', owner.rootTurnId)
    .where('type', '=', 'denial')
    .orderBy('seq')
    .execute();
  return rows.map((row) => (JSON.parse(row.body) as { denial: Denial }).denial);
}

/** Streamed text is only for live followers: the finished reply is an entry. */
export async function sweepStreamed(tx: Db, before: number): Promise<void> {
  // A literal, so that the partial index applies.
  await tx.deleteFrom('events').where('type', '=', sql.lit('stream')).where('at', '<', before).execute();
}
