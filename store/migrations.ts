import { sql } from 'kysely';
import { UserError } from '../protocol/user-error.js';
import type { Db } from './schema.js';

/** Each list takes the store one format further. A list that has been released never changes. */
const MIGRATIONS: string[][] = [
  [
    `create table sessions (id text primary key, root_id text not null, title text not null, cwd text not null,
      task_queue text not null, head text, turn_id text, terminal_reason text, seq integer not null default 0,
      kept text, forked_from text, forked_at text, removed integer not null default 0,
      created_at double precision not null, updated_at double precision not null)`,
    `create index sessions_by_root on sessions (root_id)`,
    `create index sessions_by_cwd on sessions (cwd)`,
    `create index forks on sessions (forked_from) where forked_from is not null`,
    `create table turns (id text primary key, session_id text not null, root_id text not null,
      ordinal integer not null, state text not null, origin text, claimed_by text, first_seq integer not null,
      created_at double precision not null, result text, options text not null, delegation text,
      prompt text not null, env text, config text)`,
    `create index turns_by_session on turns (root_id, session_id, ordinal)`,
    `create table entries (id text primary key, session_id text not null, root_id text not null, parent text,
      kind text not null, body text not null)`,
    `create index entries_by_root on entries (root_id)`,
    `create table journal (root_id text not null, key text not null, intent text, outcome text,
      primary key (root_id, key))`,
    `create table events (root_id text not null, seq integer not null, session_id text not null,
      turn_id text not null, parent_tool_use_id text, type text not null, entry_id text,
      at double precision not null, body text not null, primary key (root_id, seq))`,
    `create index streamed_events on events (at) where type = 'stream'`,
    `create table requests (id text primary key, root_id text not null, session_id text not null,
      ordinal integer not null, created_at double precision not null, answer text, body text not null)`,
    `create index requests_by_root on requests (root_id)`,
    `create index open_requests on requests (root_id) where answer is null`,
    // A rule is no key: it can hold a whole command, and Postgres indexes at most 2,704 bytes.
    `create table grants (root_id text not null, rule text not null)`,
    `create index grants_by_root on grants (root_id)`,
    `create table spend (root_id text not null, turn_id text not null, session_id text not null, model text not null,
      input_tokens double precision not null, output_tokens double precision not null,
      cache_creation_input_tokens double precision not null, cache_read_input_tokens double precision not null,
      cost_usd double precision not null, api_ms double precision not null,
      primary key (root_id, turn_id, session_id, model))`,
    `create table trust (project text primary key, fingerprint text not null)`,
  ],
];

export const FORMAT_VERSION = MIGRATIONS.length;

async function formatOf(db: Db): Promise<number> {
  const row = await db.selectFrom('meta').select('value').where('key', '=', 'format').executeTakeFirst();
  const format = Number(row?.value ?? 0);
  if (format > FORMAT_VERSION) {
    throw new UserError(
      `The store has format ${format}, and this queryloop reads formats up to ${FORMAT_VERSION}. Upgrade queryloop; nothing was changed.`,
    );
  }
  return format;
}

/** Brings the store to today's format in one transaction, or closes it. `prepare` keeps other processes out. */
export async function migrate(db: Db, prepare: (tx: Db) => Promise<unknown>): Promise<void> {
  const migrated = db.transaction().execute(async (tx) => {
    await prepare(tx);
    await sql`create table if not exists meta (key text primary key, value text not null)`.execute(tx);
    const pending = MIGRATIONS.slice(await formatOf(tx));
    if (pending.length === 0) return;
    for (const statement of pending.flat()) await sql.raw(statement).execute(tx);
    const value = String(FORMAT_VERSION);
    await tx
      .insertInto('meta')
      .values({ key: 'format', value })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
      .execute();
  });
  await migrated.catch(async (error: unknown) => {
    await db.destroy();
    throw error;
  });
}
