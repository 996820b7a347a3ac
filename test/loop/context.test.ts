import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent, latch } from '../support/agent.js';
import { TOO_LONG, apiError, heard, hook, lastRequest, prose, read, summaries } from './support.js';

const SUMMARY = 'So far, so good.';
const range = (count) => [...Array(count).keys()];
const chapters = (count, tokens) =>
  Object.fromEntries(range(count).map((n) => [`${n}.txt`, prose(tokens, `ch${n}`)]));
const together = (names) => ({ calls: names.flatMap((name) => read(name).calls) });
const stages = ({ system }) => system('context_trimmed').map((message) => message.stages.join('+'));
const boundaries = ({ system }) => system('compact_boundary').map((message) => message.cause);
const talking = (count, tokens) =>
  range(count).map((n) => ({ text: prose(tokens, `say${n}`), ...read('a.txt') }));

/** An agent whose model thinks on every step and has a window of 20,000 tokens, of which 15,000 are usable. */
const small = (script, { model, files, ...rest } = {}) =>
  agent(script, {
    files: { 'a.txt': 'alpha\n', ...files },
    model: { contextWindow: 20_000, thinking: true, summary: SUMMARY, ...model },
    options: { tools: ['Read', 'TodoWrite'] },
    ...rest,
  });

test("five windows' worth of files are read with no request refused and no summary paid for", async () => {
  const files = chapters(40, 2_400);
  const a = await small([...Object.keys(files).map(read), 'Done.'], { files });
  const run = await a.run('read them all');
  expect(run.result.result).toBe('Done.');
  expect(new Set(stages(run))).toEqual(new Set(['microcompact']));
  for (const n of range(40)) expect(a.results(n + 1)[0].text).toContain(`ch${n} `);
  expect(stages(run).length).toBeLessThan(20);
});

test('a result too large for the context goes to a file that the model can Read', async () => {
  const follow = ({ results }) =>
    call('Read', { file_path: /are in (\S+)/.exec(results[0].text)[1], offset: 300, limit: 1 });
  const a = await small([read('0.txt'), follow, 'Done.'], { files: chapters(1, 13_000) });
  expect(stages(await a.run('go'))).toEqual(['budget']);
  expect(a.results()).toEqual([{ text: expect.stringContaining('ch0 ch0'), isError: false }]);
});

test('reads that a later one superseded go before anything else is cleared', async () => {
  const files = { ...chapters(1, 2_000), 'keep.txt': prose(200, 'keep') };
  const a = await small([read('keep.txt'), ...Array(5).fill(read('0.txt')), 'Done.'], { files });
  expect(stages(await a.run('go'))).toEqual(['snip']);
  expect(lastRequest(a)).toContain('keep keep');
});

test("when only summaries help, the user's words, instructions and todos survive them", async () => {
  const todos = [{ content: 'Paint the shed', status: 'pending', activeForm: 'Painting' }];
  const a = await small([call('TodoWrite', { todos }), ...talking(30, 1_200), 'Done.'], {
    files: { 'CLAUDE.md': 'Use tabs.\n' },
  });
  const run = await a.run('Never touch the roof.');
  expect(run.result.result).toBe('Done.');
  expect(boundaries(run).length).toBeGreaterThan(2);
  expect(run.transitions).toContain('collapse_drain_retry');
  expect(heard(a, /Use tabs|Never touch the roof|So far, so good|Paint the shed|say0 /g)).toEqual([
    'Use tabs',
    'Never touch the roof',
    'So far, so good',
    'Paint the shed',
  ]);
});

test('the turn goes on while a collapse is staged, and commits it when the API says too long', async () => {
  const stepped = latch();
  const tooLong = () => {
    stepped.open();
    return TOO_LONG;
  };
  const summary = () => stepped.opened.then(() => SUMMARY);
  const a = await small([...talking(5, 2_000), read('a.txt'), tooLong, 'Done.'], { model: { summary } });
  const run = await a.run('go');
  expect([run.transitions.at(-1), boundaries(run), summaries(a).length]).toEqual([
    'collapse_drain_retry',
    ['collapse'],
    1,
  ]);
});

test('compaction takes the place of a collapse that fails', async () => {
  const answers = [apiError(400, 'No'), SUMMARY];
  const a = await small([...talking(7, 2_000), 'Done.'], { model: { summary: () => answers.shift() } });
  const run = await a.run('go');
  expect([run.result.result, boundaries(run), answers]).toEqual(['Done.', ['compact'], []]);
});

test('compaction cuts between rounds and moves a large last result to a file', async () => {
  const a = await small([...talking(3, 400), read('0.txt'), TOO_LONG, 'Done.'], {
    files: chapters(1, 5_000),
  });
  expect(boundaries(await a.run('go'))).toEqual(['compact']);
  expect(a.results()).toEqual([{ text: expect.stringContaining('Too long to show'), isError: false }]);
});

test('a request for a summary that is too long is shrunk, a bounded number of times', async () => {
  let refusals = Infinity;
  const summary = () => (refusals-- > 0 ? TOO_LONG : SUMMARY);
  const a = await small([...talking(5, 1_400), TOO_LONG, TOO_LONG, 'Done.'], { model: { summary } });
  expect((await a.run('go')).result.terminal_reason).toBe('prompt_too_long');
  const sizes = summaries(a).map(({ bytes }) => bytes);
  expect(sizes).toHaveLength(5);
  expect(sizes).toEqual([...new Set(sizes)].toSorted((x, y) => y - x));
  refusals = 1;
  expect((await a.run()).result.result).toBe('Done.');
});

test('instructions that fill the window are named, and no request is paid for', async () => {
  const a = await small([], { files: { 'CLAUDE.md': prose(8_000) } });
  const { result } = await a.run('go', { contextWindow: 10_000 });
  expect(result).toMatchObject({
    terminal_reason: 'blocking_limit',
    result: expect.stringMatching(/8\d{3} for instruction files/),
  });
});

test.each([
  ['is known', {}],
  ['is smaller than claimed', { contextWindow: 1_000_000 }],
])('a giant prompt ends its own turn only, when the window %s', async (_name, options) => {
  const a = await small(['Hello.', 'Done.'], { refusals: true });
  await a.run('hello', options);
  expect((await a.run(prose(50_000, 'giant'), options)).result.terminal_reason).toBe('blocking_limit');
  expect((await a.run('something short', options)).result.result).toBe('Done.');
  expect(readFileSync(heard(a, /no longer fit here, are in (\S+)/)[1], 'utf8')).toBe(prose(50_000, 'giant'));
});

test('a giant prompt does not poison a session on a server that never names its limit', async () => {
  const a = await agent(({ body }) =>
    JSON.stringify(body).length > 100_000 ? apiError(413, 'Too large') : 'Done.',
  );
  expect((await a.run(prose(50_000))).result.terminal_reason).toBe('blocking_limit');
  expect((await a.run('something short')).result.result).toBe('Done.');
});

test('a window that is smaller than claimed costs a turn one refused request', async () => {
  const files = chapters(24, 2_400);
  const reads = Object.keys(files).map(read);
  const a = await small([...reads.slice(0, 14), 'Half.', ...reads.slice(14), 'Done.'], {
    files,
    refusals: true,
  });
  for (const answer of ['Half.', 'Done.'])
    expect((await a.run('read on', { contextWindow: 1_000_000 })).result.result).toBe(answer);
  expect(a.model.refused.map(({ message }) => message)).toEqual(
    Array(2).fill(expect.stringContaining('> 20000 maximum')),
  );
});

test('a session of many turns outgrows the window, and keeps every prompt in order', async () => {
  const a = await small(() => prose(3_000));
  for (const n of range(10)) expect((await a.run(`task-${n}`)).result.terminal_reason).toBe('completed');
  expect(heard(a, /task-\d/g)).toEqual(range(10).map((n) => `task-${n}`));
  expect(summaries(a).length).toBeGreaterThan(0);
});

test('a later turn reads the cache of the one before, and a changed tool list breaks no signature', async () => {
  const a = await small([read('a.txt'), 'One.', 'Two.', 'Three.']);
  await a.run('one');
  await a.run('two');
  const { usage } = a.model.requests[1];
  expect(a.model.requests[2].usage.cache_read_input_tokens).toBe(
    usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
  );
  expect((await a.run('three', { tools: ['Grep'] })).result.result).toBe('Three.');
});

test('a PreCompact hook can keep the conversation from being summarised', async () => {
  const a = await small(talking(8, 2_000));
  const { result } = await a.run('go', hook('PreCompact', 'echo "not now" >&2; exit 2'));
  expect([result.terminal_reason, summaries(a)]).toEqual(['hook_stopped', []]);
});

const picture = (side) =>
  sharp(randomBytes(side * side * 3), { raw: { width: side, height: side, channels: 3 } })
    .png()
    .toBuffer();

test.each([
  ['bytes', 600, 40, 10],
  ['count', 8, 120, 30],
  ['count in one reply', 8, 120, 120],
])("images stay under the API's limit on %s", async (_name, side, count, batch) => {
  const image = await picture(side);
  const names = range(count).map((n) => `${n}.png`);
  const script = range(count / batch).map((n) => together(names.slice(n * batch, (n + 1) * batch)));
  const model = { record: false, models: { 'claude-opus-5-6': { maxMedia: 100 } } };
  const a = await agent([...script, 'Done.'], {
    files: Object.fromEntries(names.map((name) => [name, image])),
    model,
  });
  const run = await a.run('look');
  expect([run.result.result, boundaries(run)]).toEqual(['Done.', []]);
  expect(stages(run).length).toBeGreaterThan(0);
});

test('an image that the API refuses gives way to a note', async () => {
  const refused = apiError(400, 'Could not be processed', { code: 'media_processing_failed' });
  const a = await small([read('a.png'), refused, 'Done.'], { files: { 'a.png': await picture(8) } });
  expect((await a.run('look')).result.result).toBe('Done.');
  expect(a.results()[0].text).toContain('the API refused an image');
});
