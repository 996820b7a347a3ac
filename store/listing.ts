import { sql } from 'kysely';
import type { SessionStatus } from '../protocol/session.js';
import type { Db } from './schema.js';

export interface SessionFilter {
  status?: SessionStatus;
  /** Only sessions whose workspace is this folder. */
  cwd?: string;
  limit?: number;
}

/** A prompt that nothing has followed yet is work to come, although the last turn has ended. */
const STATUS = sql<SessionStatus>`case
  when exists (select 1 from requests r where r.root_id = s.root_id and r.answer is null
    and s.id in (r.root_id, r.session_id)) then 'waiting'
  when s.terminal_reason is null or exists (select 1 from turns t where t.root_id = s.root_id
    and t.session_id = s.id and t.state = 'queued' and t.created_at >= s.updated_at) then 'running'
  when s.terminal_reason = 'completed' then 'completed'
  else 'stopped' end`;

/** A main agent's cost includes its subagents'. */
const COST = sql<number>`(select coalesce(sum(cost_usd), 0) from spend p
  where p.root_id = s.root_id and s.id in (p.root_id, p.session_id))`;

function overviews(db: Db) {
  return db
    .selectFrom('sessions as s')
    .select(['id', 'title', 'cwd', 'turn_id', 'terminal_reason', 'forked_from', 'created_at', 'updated_at'])
    .select([STATUS.as('status'), COST.as('cost_usd')])
    .where('removed', '=', 0);
}

export type Overview = Awaited<ReturnType<typeof listOverviews>>[number];

/** Main agents' sessions, the last active first. */
export function listOverviews(db: Db, { status, cwd, limit }: SessionFilter) {
  let query = overviews(db).whereRef('id', '=', 'root_id').orderBy('updated_at', 'desc').orderBy('id');
  if (status !== undefined) query = query.where(STATUS, '=', status);
  if (cwd !== undefined) query = query.where('cwd', '=', cwd);
  return (limit === undefined ? query : query.limit(limit)).execute();
}

/** A session and all its subagents, oldest first. */
export function listFamily(db: Db, rootId: string): Promise<Overview[]> {
  return overviews(db).where('root_id', '=', rootId).orderBy('created_at').orderBy('id').execute();
}
