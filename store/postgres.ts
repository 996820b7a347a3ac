import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { UserError, codeOf } from '../protocol/user-error.js';
import { takingAnyText } from './dialect.js';
import { migrate } from './migrations.js';
import type { Db, Tables } from './schema.js';
import type { Store } from './store.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** A worker that freezes inside a transaction must not hold a session's row for good. */
const IDLE_TRANSACTION_TIMEOUT_MS = 10_000;
/** Without probes, a query to a server whose machine has gone would wait for ever. */
const KEEP_ALIVE_MS = 10_000;
const MAX_CONNECTIONS = 10;
const MIGRATION_LOCK = 0x71_6c_6f_70;
const DEADLOCK_DETECTED = '40P01';
const MAX_DEADLOCK_RETRIES = 5;

export async function openPostgres(connectionString: string): Promise<Store> {
  if (!/^postgres(ql)?:\/\//.test(connectionString)) {
    throw new UserError(
      'QUERYLOOP_DATABASE_URL must start with postgres://, as in postgres://user:password@host:5432/database. For SQLite, unset it.',
    );
  }
  const pool = new pg.Pool({
    connectionString,
    max: MAX_CONNECTIONS,
    allowExitOnIdle: true,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_TIMEOUT_MS,
  });
  // The pool replaces a broken connection, and the query that was using it fails by itself.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const db = new Kysely<Tables>({ dialect: takingAnyText(new PostgresDialect({ pool })) });
  await migrate(db, async (tx) => {
    await requireUnicode(tx);
    await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
  });
  // Vacuuming is the server's affair.
  const scrub = () => Promise.resolve();
  return { db, write: (run) => transact(db, run, MAX_DEADLOCK_RETRIES), scrub, close: () => db.destroy() };
}

/** In any other encoding, the first character that it lacks would hold up its session for good. */
async function requireUnicode(db: Db): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
  const encoding = rows[0]?.server_encoding;
  // SQL_ASCII keeps whatever bytes it is given.
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
  throw new UserError(`The database's encoding is ${encoding}. Give queryloop one that was created as UTF8.`);
}

/** Postgres ends a deadlock by rolling one side back, and that side can then simply go second. */
async function transact<T>(db: Db, run: (tx: Db) => Promise<T>, retries: number): Promise<T> {
  try {
    // Whatever the server's default: the loser of a race must be able to read what the winner wrote.
    return await db.transaction().setIsolationLevel('read committed').execute(run);
  } catch (error) {
    if (retries === 0 || codeOf(error) !== DEADLOCK_DETECTED) throw error;
    return transact(db, run, retries - 1);
  }
}
