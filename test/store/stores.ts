import { afterAll, beforeEach, describe, onTestFinished } from 'vitest';
import { openStore } from '../../store/index.js';
import { createSession } from '../../store/sessions.js';
import { noPostgres, startPostgres } from '../support/postgres.js';
import { scratchFolder } from '../support/tool-context.js';

export const owner = { rootId: 's', sessionId: 's', rootTurnId: 't' };
export const range = (length) => Array.from({ length }, (_, index) => index);

let started;
afterAll(async () => (await started)?.stop());
export const postgres = () => (started ??= startPostgres());

export async function open(place) {
  const store = await openStore(place);
  onTestFinished(() => store.close());
  return store;
}

export function addSession(tx, id, fields = {}) {
  return createSession(tx, { id, rootId: id, title: id, cwd: '/w', taskQueue: 'q', ...fields });
}

/** A store that holds the session of `owner`. */
export async function withSession(place) {
  const store = await open(place);
  await store.write((tx) => addSession(tx, 's'));
  return store;
}

/** `define` gets a function that makes the place of a new store. */
export function onSqlite(define) {
  describe('SQLite', () => define(async () => ({ home: scratchFolder() })));
}

export function onPostgres(define) {
  describe('PostgreSQL', () => {
    beforeEach(({ skip }) => skip(...noPostgres()));
    define(async (clauses) => ({
      home: scratchFolder(),
      databaseUrl: await (await postgres()).newDatabase(clauses),
    }));
  });
}

export function onBoth(define) {
  onSqlite(define);
  onPostgres(define);
}
