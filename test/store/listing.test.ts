import { expect, test } from 'vitest';
import { appendEntries } from '../../store/entries.js';
import { listFamily, listOverviews } from '../../store/listing.js';
import { deleteSession } from '../../store/removal.js';
import { openRequests } from '../../store/requests.js';
import { updateSession } from '../../store/sessions.js';
import { addSpend, totalOf } from '../../store/spend.js';
import { createTemplate, deleteTemplates, listTemplates } from '../../store/templates.js';
import { createTurn, withdrawTurn } from '../../store/turns.js';
import { addSession, onBoth, owner, withSession } from './stores.js';

const user = (id) => ({ kind: 'user', id, text: id, origin: 'prompt' });
const turn = (id, sessionId) => ({ id, sessionId, rootId: sessionId, prompt: id, options: { cwd: '/w' } });
const ownerOf = (id) => ({ ...owner, rootId: id, sessionId: id });

onBoth((newPlace) => {
  const newStore = async () => withSession(await newPlace());

  test("a session's status and cost take in its subagents and its queued prompts", async () => {
    const store = await newStore();
    const child = { ...owner, sessionId: 'child' };
    await store.write(async (tx) => {
      await addSession(tx, 'child', { rootId: 's' });
      await addSession(tx, 'sibling', { rootId: 's' });
      await openRequests(tx, child, [{ id: 'r' }]);
      for (const who of [owner, child])
        await addSpend(tx, who, { ...totalOf([]), model: 'm', cost_usd: 1.5 });
      for (const [id, terminal_reason, updated_at] of [
        ['done', 'completed', 3],
        ['cut', 'max_turns', 2],
        ['queued', 'completed', 1],
      ]) {
        await addSession(tx, id, { cwd: `/${id}` });
        await updateSession(tx, id, { terminal_reason, updated_at });
      }
      await createTurn(tx, turn('p', 'queued'));
    });
    const brief = (rows) => rows.map(({ id, status, cost_usd }) => [id, status, cost_usd]);
    const list = async (filter) => brief(await listOverviews(store.db, filter));
    expect(await list({})).toEqual([
      ['s', 'waiting', 3],
      ['done', 'completed', 0],
      ['cut', 'stopped', 0],
      ['queued', 'running', 0],
    ]);
    expect(await list({ status: 'stopped', cwd: '/cut', limit: 1 })).toEqual([['cut', 'stopped', 0]]);
    expect(brief(await listFamily(store.db, 's')).toSorted()).toEqual([
      ['child', 'waiting', 1.5],
      ['s', 'waiting', 3],
      ['sibling', 'running', 0],
    ]);
  });

  test('a deleted session keeps only the entries that its forks grew from, for as long as they exist', async () => {
    const store = await newStore();
    await store.write(async (tx) => {
      await appendEntries(tx, owner, null, ['a', 'b', 'c'].map(user));
      await addSession(tx, 'early', { fork: { from: 's', at: 'a' } });
      await addSession(tx, 'late', { fork: { from: 's', at: 'b' } });
      await appendEntries(tx, ownerOf('early'), 'a', ['d', 'e'].map(user));
      await addSession(tx, 'twig', { fork: { from: 'early', at: 'd' } });
    });
    const remove = async (id) => {
      const gone = await store.write((tx) => deleteSession(tx, id));
      await store.scrub();
      const entries = await store.db.selectFrom('entries').select('id').orderBy('id').execute();
      return [gone, entries.map((entry) => entry.id).join('')];
    };
    expect(await remove('s')).toEqual([[], 'abde']);
    expect(await remove('late')).toEqual([['late'], 'ade']);
    expect(await remove('early')).toEqual([[], 'ad']);
    expect(await remove('twig')).toEqual([['twig', 'early', 's'], '']);
  });

  test('a first prompt that is taken back takes its session with it', async () => {
    const store = await newStore();
    const withdraw = async (id) => {
      await store.write((tx) => withdrawTurn(tx, id));
      return (await listOverviews(store.db, {})).length;
    };
    for (const id of ['p', 'q']) await store.write((tx) => createTurn(tx, turn(id, 's')));
    expect([await withdraw('q'), await withdraw('p')]).toEqual([1, 0]);
  });

  test("a schedule's newest prompt replaces the ones before it", async () => {
    const store = await newStore();
    for (const id of ['old', 'new']) await store.write((tx) => createTemplate(tx, 'nightly', turn(id)));
    expect(await store.write((tx) => deleteTemplates(tx, 'nightly', 'new'))).toBe(true);
    expect(await listTemplates(store.db)).toEqual([{ id: 'new', name: 'nightly' }]);
  });
});
