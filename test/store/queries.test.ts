import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { appendEntries, readBranch, readTranscript, tipOf } from '../../store/entries.js';
import { isFullPage, publish, readCursors, readEvents, sweepStreamed } from '../../store/events.js';
import { grantRules, grantTrust, grantedRules, revokeTrust, trustOf } from '../../store/grants.js';
import { claim, readJournal, settle } from '../../store/journal.js';
import {
  listOpenRequests,
  openRequests,
  readRequest,
  settleRequests,
  withdrawRequests,
} from '../../store/requests.js';
import { ancestorsOf, readSession, updateSession } from '../../store/sessions.js';
import { addSpend, readSpend, totalOf } from '../../store/spend.js';
import { countQueued, createTurn, latestTurn, readTurn } from '../../store/turns.js';
import { addSession, onBoth, owner, range, withSession } from './stores.js';

const user = (id, text = id) => ({ kind: 'user', id, text, origin: 'prompt' });
const snapshot = (id) => ({ kind: 'snapshot', id, cause: 'compact', system: '', tools: [], items: [] });
const notice = (text) => ({ type: 'notice', text });
const request = (id, workflow_id = 's') => ({ id, session_id: 's', workflow_id, kind: 'approval' });
const turn = (id, prompt = id) => ({ id, sessionId: 's', rootId: 's', prompt, options: { cwd: '/w' } });
const child = { ...owner, sessionId: 'child', parentToolUseId: 'toolu_1' };
const idsOf = (list) => list.map(({ id }) => id);

onBoth((newPlace) => {
  const newStore = async () => withSession(await newPlace());

  test('of many writers to one journal key, the first wins and the rest read its value', async () => {
    const store = await newStore();
    const key = { rootId: 's', key: 'k' };
    const race = (write) => Promise.all(range(20).map((n) => store.write((tx) => write(tx, key, { n }))));
    const [claims, outcomes] = [await race(claim), await race(settle)];
    expect([claims.filter(Boolean), outcomes.filter(Boolean)]).toEqual([[true], [true]]);
    expect(await readJournal(store.db, key)).toEqual({
      intent: { n: claims.indexOf(true) },
      outcome: { n: outcomes.indexOf(true) },
    });
    expect(await readJournal(store.db, { ...key, rootId: 'other' })).toEqual({});
  });

  test('a follower of concurrent writers misses no event, and sees each writer in order', async () => {
    const store = await newStore();
    const writing = range(8).map(async (writer) => {
      for (const n of range(20)) {
        const events = [notice(`${writer}:${2 * n}`), notice(`${writer}:${2 * n + 1}`)];
        await store.write((tx) => publish(tx, writer % 2 ? child : owner, events));
      }
    });
    const seen = [];
    const follow = async () => seen.push(...(await readEvents(store.db, 's', seen.at(-1)?.seq ?? 0)));
    await expect.poll(follow, { interval: 1, timeout: 30_000 }).toBe(320);
    await Promise.all(writing);
    expect(seen.map(({ seq }) => seq - 1)).toEqual(range(320));
    for (const writer of range(8)) {
      const texts = seen.map(({ event }) => event.text).filter((text) => text.startsWith(`${writer}:`));
      expect(texts).toEqual(range(40).map((n) => `${writer}:${n}`));
    }
    expect(await readCursors(store.db, ['s', 'unknown'])).toEqual(new Map([['s', 320]]));
  });

  test('events come in pages, and a sweep takes only streamed text', async () => {
    const store = await newStore();
    const stream = { type: 'stream', replyId: 'r', events: [] };
    await store.write((tx) => publish(tx, owner, [...range(500).map(() => stream), notice('kept')]));
    expect(isFullPage(await readEvents(store.db, 's', 0))).toBe(true);
    await store.write((tx) => sweepStreamed(tx, Date.now() + 1));
    expect(await readEvents(store.db, 's', 0)).toMatchObject([{ seq: 501, event: notice('kept') }]);
  });

  test('a branch goes back to its snapshot, a transcript to the start, and neither into a sibling', async () => {
    const { db, write } = await newStore();
    await write(async (tx) => {
      await appendEntries(tx, owner, null, [user('a'), user('b'), snapshot('S'), user('c'), user('d')]);
      await appendEntries(tx, owner, 'b', [user('fork')]);
    });
    const branch = async (...args) =>
      readBranch(db, ...args).then((got) => [idsOf(got.entries), got.reached]);
    const all = async (...args) => readTranscript(db, ...args).then((got) => [idsOf(got.items), got.reached]);
    expect(await branch('d')).toEqual([['S', 'c', 'd'], false]);
    expect(await branch('d', 'c')).toEqual([['d'], true]);
    expect(await branch('d', 'b')).toEqual([['S', 'c', 'd'], false]);
    expect(await branch('fork', 'c')).toEqual([['a', 'b', 'fork'], false]);
    expect(await all('d')).toEqual([['a', 'b', 'c', 'd'], false]);
    expect(await all('d', 'a')).toEqual([['b', 'c', 'd'], true]);
    expect(await all('d', 'd')).toEqual([[], true]);
    expect(await all('fork', 'c')).toEqual([['a', 'b', 'fork'], false]);
  });

  test('the tip of a reply is the last of its results that are in', async () => {
    const { db, write } = await newStore();
    const reply = { kind: 'assistant', id: 'r', labels: ['x', 'y', 'z'] };
    const results = ['r.0', 'r.1'].map((id) => ({ kind: 'result', id, content: '' }));
    await write((tx) => appendEntries(tx, owner, null, [reply, ...results]));
    expect(await tipOf(db, 'r')).toBe('r.1');
  });

  test('a session of 10,000 steps is read whole, though the store was empty a moment ago', async () => {
    const { db, write } = await newStore();
    const ids = range(20_000).map((n) => `e${n}`);
    for (let from = 0; from < ids.length; from += 1_000) {
      const entries = ids.slice(from, from + 1_000).map((id) => user(id));
      await write((tx) => appendEntries(tx, owner, ids[from - 1] ?? null, entries));
    }
    expect(idsOf((await readTranscript(db, 'e19999')).items)).toEqual(ids);
    expect(idsOf((await readBranch(db, 'e19999')).entries)).toEqual(ids);
  });

  test('content keeps NUL and lone surrogates; in a name they become U+FFFD', async () => {
    const { db, write } = await newStore();
    const odd = 'a\0b\ud800c😀';
    await write(async (tx) => {
      await appendEntries(tx, owner, null, [user('e', odd)]);
      await publish(tx, { ...child, parentToolUseId: odd }, [{ type: 'entry', id: 'e' }, notice(odd)]);
      await settle(tx, { rootId: 's', key: odd }, odd);
      await grantRules(tx, 's', [odd]);
      await createTurn(tx, turn('t', odd));
    });
    expect(await readEvents(db, 's', 0)).toMatchObject([
      { item: user('e', odd), parentToolUseId: 'a\ufffdb\ufffdc😀' },
      { event: notice(odd) },
    ]);
    expect(await readJournal(db, { rootId: 's', key: odd })).toEqual({ outcome: odd });
    expect(await grantedRules(db, 's')).toEqual([odd]);
    expect((await readTurn(db, 't')).prompt).toBe('a\0b\ufffdc😀');
    // An id from a signal can be any string.
    expect(await readTurn(db, 't\0')).toBeUndefined();
  });

  test('a write that fails leaves nothing, and takes none of its neighbours with it', async () => {
    const store = await newStore();
    const writes = range(4).map((n) =>
      store.write(async (tx) => {
        await publish(tx, owner, [notice(`${n}`)]);
        if (n === 1) throw new Error('planted');
        if (n === 2) await appendEntries(tx, owner, null, [user('twice'), user('twice')]);
        return n;
      }),
    );
    expect(await Promise.allSettled(writes)).toMatchObject([
      { value: 0 },
      { reason: { message: 'planted' } },
      { reason: { message: expect.stringMatching(/unique/i) } },
      { value: 3 },
    ]);
    const events = await readEvents(store.db, 's', 0);
    expect(events.map(({ seq }) => seq)).toEqual([1, 2]);
    expect(new Set(events.map(({ event }) => event.text))).toEqual(new Set(['0', '3']));
  });

  test('prompts that are sent at once each get a place of their own', async () => {
    const { db, write } = await newStore();
    await Promise.all(range(20).map((n) => write((tx) => createTurn(tx, turn(`t${n}`)))));
    await write((tx) => createTurn(tx, turn('last')));
    await write((tx) => createTurn(tx, turn('t0', 'again')));
    const rows = await db.selectFrom('turns').select('ordinal').orderBy('ordinal').execute();
    expect(rows.map(({ ordinal }) => ordinal - 1)).toEqual(range(21));
    expect(await latestTurn(db, 's')).toMatchObject({ id: 'last', state: 'queued', firstSeq: 0 });
    expect([await countQueued(db, 's'), (await readTurn(db, 't0')).prompt]).toEqual([21, 't0']);
  });

  test('a request takes one answer, and a subagent withdraws only its own', async () => {
    const { db, write } = await newStore();
    const ask = () =>
      write((tx) => openRequests(tx, owner, [request('z'), request('y'), request('x', 'child')]));
    await Promise.all([ask(), ask()]);
    expect(idsOf(await listOpenRequests(db))).toEqual(['z', 'y', 'x']);
    const answers = range(10).map((n) => ({ decision: 'deny', message: `${n}` }));
    const won = await Promise.all(answers.map((one) => write((tx) => settleRequests(tx, owner, ['z'], one))));
    expect(won.flat()).toEqual(['z']);
    expect((await readRequest(db, 'z')).answer).toEqual(answers[won.findIndex((ids) => ids.length)]);
    await write((tx) => withdrawRequests(tx, child));
    expect(idsOf(await listOpenRequests(db, 's'))).toEqual(['y']);
    const types = (await readEvents(db, 's', 0)).map(({ event }) => event.type);
    expect(types).toEqual(['request', 'request', 'request', 'settled', 'settled']);
  });

  test('spend adds up as numbers, beyond 32 bits', async () => {
    const { db, write } = await newStore();
    const amounts = (n) => ({
      input_tokens: n,
      output_tokens: 2 * n,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 1e9 * n,
      cost_usd: 0.25 * n,
      api_ms: n,
    });
    const add = (n) => write((tx) => addSpend(tx, n % 2 ? child : owner, { model: 'm', ...amounts(1) }));
    await Promise.all(range(10).map(add));
    expect(totalOf(await readSpend(db, 's', 't'))).toEqual(amounts(10));
  });

  test('a rule as long as a script is granted once, and trust follows the fingerprint', async () => {
    const { db, write } = await newStore();
    const rule = `Bash(echo ${randomBytes(10_000).toString('hex')})`;
    await Promise.all(range(3).map(() => write((tx) => grantRules(tx, 's', [rule]))));
    expect(await grantedRules(db, 's')).toEqual([rule]);
    const [before, after] = ['1', '2'].map((fingerprint) => ({ project: '/w', fingerprint }));
    for (const version of [before, after]) await write((tx) => grantTrust(tx, version));
    expect([await trustOf(db, before), await trustOf(db, after)]).toEqual(['changed', 'trusted']);
    await write((tx) => revokeTrust(tx, '/w'));
    expect(await trustOf(db, after)).toBe('unknown');
  });

  test('an id is taken once, and a fork knows its ancestors', async () => {
    const { db, write } = await newStore();
    const add = () => write((tx) => addSession(tx, 'f', { fork: { from: 's', at: 'e' } }));
    expect((await Promise.all(range(5).map(add))).filter(Boolean)).toEqual([true]);
    expect(await readSession(db, 'f')).toMatchObject({ head: 'e', seq: 0, created_at: expect.any(Number) });
    expect(await ancestorsOf(db, { forked_from: 'f' })).toEqual(['f', 's']);
  });

  test("writes that take a root's row and its subagent's in opposite orders both land", async () => {
    const { db, write } = await newStore();
    await write((tx) => addSession(tx, 'child', { rootId: 's' }));
    const both = (first, second) =>
      write(async (tx) => {
        await updateSession(tx, first, { title: 'first' });
        // Lets the other transaction take its first row, where the two can run at once.
        for (const _ of range(100)) await readSession(tx, first);
        await updateSession(tx, second, { kept: `"after ${first}"` });
      });
    await Promise.all([both('s', 'child'), both('child', 's')]);
    expect([(await readSession(db, 's')).kept, (await readSession(db, 'child')).kept]).toEqual([
      '"after child"',
      '"after s"',
    ]);
  });
});
