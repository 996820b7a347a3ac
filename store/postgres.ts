import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { migrate } from './migrations.js';
import type { Tables } from './schema.js';
import type { Store } from './store.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** A worker that freezes inside a transaction must not hold a session's row for good. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10_000;
const MIGRATION_LOCK = 0x71_6c_6f_70;

export async function openPostgres(connectionString: string): Promise<Store> {
  const pool = new pg.Pool({
    connectionString,
    allowExitOnIdle: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_TIMEOUT_MS,
  });
  // The pool replaces a broken connection, and the query that was using it fails by itself.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  await migrate(db, (tx) => sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx));
  return { db, write: (run) => db.transaction().execute(run), close: () => db.destroy() };
}
