import { join } from 'node:path';
import { UserError, codeOf, messageOf } from '../protocol/user-error.js';
import { prepareHome } from './home.js';
import type { Store } from './store.js';

export type { Store } from './store.js';

/** Opens Postgres if there is a URL, and otherwise the SQLite file in the home. */
export async function openStore({
  home,
  databaseUrl,
}: {
  home: string;
  databaseUrl?: string;
}): Promise<Store> {
  const file = join(home, 'store.db');
  try {
    if (databaseUrl) return await (await import('./postgres.js')).openPostgres(databaseUrl);
    await prepareHome(home);
    return await (await import('./sqlite.js')).openSqlite(file);
  } catch (error) {
    if (error instanceof UserError) throw error;
    const place = databaseUrl ? 'that QUERYLOOP_DATABASE_URL names' : `at ${file}`;
    const cause = error instanceof AggregateError ? error.errors.map(messageOf).join('; ') : messageOf(error);
    const advice = /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? '')
      ? '. Restore it from a backup, or run `queryloop down` and move it away to start with no sessions.'
      : '';
    throw new UserError(`Cannot open the store ${place}: ${cause}${advice}`, { cause: error });
  }
}
