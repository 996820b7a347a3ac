import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement, sql } from 'kysely';
import Database from 'libsql';
import { LRUCache } from 'lru-cache';
import { codeOf } from '../protocol/user-error.js';
import { takingAnyText } from './dialect.js';
import { migrate } from './migrations.js';
import type { Db, Tables } from './schema.js';
import type { Store } from './store.js';

const BUSY_TIMEOUT_MS = 30_000;
const BUSY_PAUSE_MS = 10;
const MAX_CACHED_STATEMENTS = 300;

export async function openSqlite(file: string): Promise<Store> {
  const db = new Kysely<Tables>({
    dialect: takingAnyText(new SqliteDialect({ database: await connect(file) })),
  });
  await migrate(db, async () => undefined);
  const scrub = () => sql`pragma wal_checkpoint(truncate)`.execute(db);
  return { db, write: groupCommit(db), scrub, close: () => db.destroy() };
}

/** Of processes that switch a new file at once, SQLite fails all but one, whatever the busy timeout. */
async function switchToWal(database: Database.Database): Promise<void> {
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; await sleep(BUSY_PAUSE_MS)) {
    try {
      database.exec('pragma journal_mode = wal; pragma synchronous = full');
      return;
    } catch (error) {
      if (codeOf(error)?.startsWith('SQLITE_BUSY') && Date.now() < deadline) continue;
      database.close();
      throw error;
    }
  }
}

async function connect(file: string): Promise<SqliteDatabase> {
  const database = new Database(file);
  // A deleted turn may hold a key, so its pages are overwritten.
  database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}; pragma secure_delete = on`);
  await switchToWal(database);
  const statements = new LRUCache<string, SqliteStatement>({
    max: MAX_CACHED_STATEMENTS,
    // A deferred transaction that reads before it writes fails at once when another process has written.
    memoMethod: (text) => database.prepare(text === 'begin' ? 'begin immediate' : text) as SqliteStatement,
  });
  return {
    prepare: (text) => statements.memo(text),
    close: () => database.close(),
    get inTransaction() {
      return database.inTransaction;
    },
  };
}

interface Job {
  run(tx: Db): Promise<unknown>;
  resolve(value: never): void;
  reject(error: unknown): void;
}

/** Writes that arrive in the same tick share one transaction, and so one wait for the disk. */
function groupCommit(db: Db): Store['write'] {
  let waiting: Job[] = [];

  async function commit(jobs: Job[]): Promise<void> {
    try {
      const values = await db.transaction().execute(async (tx) => {
        const done: unknown[] = [];
        for (const job of jobs) done.push(await job.run(tx));
        return done;
      });
      jobs.forEach((job, index) => job.resolve(values[index] as never));
    } catch (error) {
      // One job's failure must not be its neighbours'.
      if (jobs.length > 1) for (const job of jobs) await commit([job]);
      else jobs[0]?.reject(error);
    }
  }

  return (run) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ run, resolve, reject }) > 1) return;
      setImmediate(() => {
        const jobs = waiting;
        waiting = [];
        void commit(jobs);
      });
    });
}
