import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { sql } from 'kysely';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { publish, readEvents } from '../../store/events.js';
import { openStore } from '../../store/index.js';
import { FORMAT_VERSION } from '../../store/migrations.js';
import { readSession } from '../../store/sessions.js';
import { openSqlite } from '../../store/sqlite.js';
import { builtFile } from '../../activities/built-file.js';
import { freePort } from '../support/postgres.js';
import { onBoth, onPostgres, onSqlite, open, owner, postgres, range, withSession } from './stores.js';

/** Opens each place as soon as it is told to, and publishes one event there. */
const OPENER = `
  const built = (file) => import(new URL(file, process.argv[1]));
  const [{ openStore }, { createSession }, { publish }] = await Promise.all(
    ['index.js', 'sessions.js', 'events.js', 'sqlite.js', 'postgres.js'].map(built));
  process.on('message', async (place) => {
    try {
      const store = await openStore(place);
      await store.write(async (tx) => {
        await createSession(tx, { id: 's', rootId: 's', title: '', cwd: '/', taskQueue: 'q' });
        await publish(tx, ${JSON.stringify(owner)}, [{ type: 'discard' }]);
      });
      await store.close();
      process.send('done');
    } catch (error) {
      process.send(error.message);
    }
  });
  process.send('ready');`;

onBoth((newPlace) => {
  test('processes that open a new store at once all get it', async ({ onTestFinished }) => {
    const args = ['--input-type=module', '-e', OPENER, pathToFileURL(builtFile('store/index.js')).href];
    const children = range(3).map(() => spawn(process.execPath, args, { stdio: [0, 1, 2, 'ipc'] }));
    onTestFinished(() => children.forEach((child) => child.kill()));
    const replies = () => Promise.all(children.map(async (child) => (await once(child, 'message'))[0]));
    await replies();
    for (const _ of range(3)) {
      const place = await newPlace();
      for (const child of children) child.send(place);
      expect(await replies()).toEqual(['done', 'done', 'done']);
      const events = await readEvents((await open(place)).db, 's', 0);
      expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3]);
    }
  });

  test('a newer format is refused, and left as it is', async () => {
    const place = await newPlace();
    const { db } = await withSession(place);
    await db
      .updateTable('meta')
      .set({ value: `${FORMAT_VERSION + 1}` })
      .execute();
    await sql`drop table trust`.execute(db);
    const contents = async () => [
      (await db.introspection.getTables()).map(({ name }) => name),
      await db.selectFrom('meta').selectAll().execute(),
      await readSession(db, 's'),
    ];
    const before = await contents();
    await expect(openStore(place)).rejects.toThrow(
      `The store has format ${FORMAT_VERSION + 1}, and this queryloop reads formats up to ${FORMAT_VERSION}. Upgrade queryloop; nothing was changed.`,
    );
    expect(await contents()).toEqual(before);
  });
});

onSqlite((newPlace) => {
  test('a new file that another connection is writing is waited for', async () => {
    const place = await newPlace();
    const other = new Database(join(place.home, 'store.db'));
    other.exec('begin immediate');
    const opening = openSqlite(join(place.home, 'store.db'));
    other.exec('commit');
    other.close();
    const store = await opening;
    expect((await sql`pragma journal_mode`.execute(store.db)).rows).toEqual([{ journal_mode: 'wal' }]);
    await store.close();
  });

  async function damaged(home) {
    const { db } = await withSession({ home });
    await sql`pragma wal_checkpoint(truncate)`.execute(db);
    return readFileSync(join(home, 'store.db')).fill(0xff, 100);
  }

  test.for([
    ['not a database', () => Buffer.from('Some notes.\n'.repeat(50))],
    ['malformed', damaged],
  ])('a file that is %s is named, and left as it is', async ([cause, make]) => {
    const bytes = await make((await newPlace()).home);
    const place = await newPlace();
    const file = join(place.home, 'store.db');
    writeFileSync(file, bytes);
    await expect(openStore(place)).rejects.toThrow(
      new RegExp(`^Cannot open the store at ${file}: .*${String(cause)}.* Restore it from a backup`),
    );
    expect(readFileSync(file).equals(bytes)).toBe(true);
  });
});

onPostgres((newPlace) => {
  test('a URL that cannot work is explained without its password', async () => {
    const { home, databaseUrl } = await newPlace();
    const changed = (fields) => Object.assign(new URL(databaseUrl), fields).href;
    const refusal = (url) => openStore({ home, databaseUrl: url }).catch((error) => error.message);
    const start = 'Cannot open the store that QUERYLOOP_DATABASE_URL names:';
    const port = await freePort();
    expect(await refusal(changed({ password: 'hush' }))).toBe(
      `${start} password authentication failed for user "test"`,
    );
    expect(await refusal(changed({ pathname: '/nope' }))).toBe(`${start} database "nope" does not exist`);
    expect(await refusal(changed({ port }))).toBe(`${start} connect ECONNREFUSED 127.0.0.1:${port}`);
    expect(await refusal(changed({ protocol: 'mysql:' }))).toMatch(/must start with postgres:\/\//);
  });

  test('a database that cannot hold every character is refused', async () => {
    const place = await newPlace("encoding 'LATIN1' template template0");
    await expect(openStore(place)).rejects.toThrow(/encoding is LATIN1.*UTF8/);
  });

  test('what was written survives a crash of the server, and the same store goes on', async () => {
    const store = await withSession(await newPlace());
    const tell = () => store.write((tx) => publish(tx, owner, [{ type: 'discard' }]));
    await tell();
    await (await postgres()).restart();
    await tell();
    expect((await readEvents(store.db, 's', 0)).map(({ seq }) => seq)).toEqual([1, 2]);
  });
});
