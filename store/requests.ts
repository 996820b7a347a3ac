import type { Answer, Request } from '../protocol/requests.js';
import { publish } from './events.js';
import type { Db } from './schema.js';
import type { Owner } from './store.js';

export interface StoredRequest {
  request: Request;
  answer?: Answer;
}

/** Puts requests in the inbox and tells followers. One that is there already stays as it is. */
export async function openRequests(tx: Db, owner: Owner, requests: Request[]): Promise<void> {
  if (requests.length === 0) return;
  const now = Date.now();
  const added = await tx
    .insertInto('requests')
    .values(
      requests.map((request, ordinal) => ({
        id: request.id,
        root_id: owner.rootId,
        session_id: owner.sessionId,
        ordinal,
        body: JSON.stringify(request),
        created_at: now,
      })),
    )
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .execute();
  const fresh = requests.filter((request) => added.some((row) => row.id === request.id));
  await publish(
    tx,
    owner,
    fresh.map((request) => ({ type: 'request', request })),
  );
}

export async function readRequest(db: Db, id: string): Promise<StoredRequest | undefined> {
  const row = await db
    .selectFrom('requests')
    .select(['body', 'answer'])
    .where('id', '=', id)
    .executeTakeFirst();
  if (!row) return undefined;
  const answer = row.answer === null ? undefined : (JSON.parse(row.answer) as Answer);
  return { request: JSON.parse(row.body) as Request, answer };
}

/** What waits for a person, oldest first: everywhere, or in one session and its subagents. */
export async function listOpenRequests(db: Db, rootId?: string): Promise<Request[]> {
  const open = db.selectFrom('requests').select('body').where('answer', 'is', null);
  const rows = await (rootId === undefined ? open : open.where('root_id', '=', rootId))
    .orderBy('created_at')
    .orderBy('session_id')
    .orderBy('ordinal')
    .execute();
  return rows.map((row) => JSON.parse(row.body) as Request);
}

/** Settles those of the requests that are still open, and returns their ids. The first answer stands. */
export async function settleRequests(tx: Db, owner: Owner, ids: string[], answer: Answer): Promise<string[]> {
  if (ids.length === 0) return [];
  const rows = await tx
    .updateTable('requests')
    .set({ answer: JSON.stringify(answer) })
    .where('id', 'in', ids)
    .where('root_id', '=', owner.rootId)
    .where('answer', 'is', null)
    .returning('id')
    .execute();
  await publish(
    tx,
    owner,
    rows.map(({ id }) => ({ type: 'settled', id, decision: answer.decision })),
  );
  return rows.map((row) => row.id);
}

/** Takes out of the inbox whatever this agent still asks; for a main agent, what its subagents ask too. */
export async function withdrawRequests(tx: Db, owner: Owner): Promise<void> {
  const open = await listOpenRequests(tx, owner.rootId);
  const own = open.filter(
    (request) => owner.sessionId === owner.rootId || request.workflow_id === owner.sessionId,
  );
  const ids = own.map((request) => request.id);
  await settleRequests(tx, owner, ids, { decision: 'withdrawn' });
}
