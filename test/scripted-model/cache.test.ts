import { expect, onTestFinished, test, vi } from 'vitest';
import { assistant, marked, result, start, tokens, tool, use, user } from './harness.js';

const AUTO = { cache_control: { type: 'ephemeral' } };
const TASK = tokens(1000);

/** Sends a request and gives its [read, written, uncached] tokens. */
async function meter(script = () => 'ok') {
  const { create } = await start(script);
  return async (fields) => {
    const { usage } = await create(fields);
    return [usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens];
  };
}

test('top-level cache_control writes the prompt, and the next step reads it', async () => {
  const send = await meter();
  expect(await send({ ...AUTO, messages: [user(TASK)] })).toEqual([0, 1000, 0]);
  const messages = [user(TASK), assistant(tokens(10)), user(tokens(20))];
  expect(await send({ ...AUTO, messages })).toEqual([1000, 30, 0]);
  expect(await send({ messages })).toEqual([0, 0, 1030]);
});

test('entries exist only at breakpoints', async () => {
  const send = await meter();
  expect(await send({ messages: [user(TASK, marked('a'), 'b')] })).toEqual([0, 1001, 1]);
  expect(await send({ messages: [user(TASK, marked('c'))] })).toEqual([0, 1001, 0]);
});

test("a prompt below the model's minimum is not cached", async () => {
  const send = await meter();
  expect(await send({ ...AUTO, messages: [user(tokens(511))] })).toEqual([0, 0, 511]);
  expect(await send({ ...AUTO, messages: [user(tokens(512))] })).toEqual([0, 512, 0]);
  expect(await send({ ...AUTO, messages: [user(TASK)], model: 'claude-haiku-4-5' })).toEqual([0, 0, 1000]);
});

test('a read looks back 20 positions, and a run of calls or results is one', async () => {
  const send = await meter();
  const read = async (...messages) => (await send({ ...AUTO, messages: [user(TASK), ...messages] }))[0];
  const ids = Array.from({ length: 30 }, (_, index) => `id${index}`);
  await read();
  expect(await read(user(...Array(19).fill('a')))).toBe(1000);
  expect(await read(user(...Array(20).fill('b')))).toBe(0);
  expect(await read(assistant(...ids.map((id) => use(id))), user(...ids.map((id) => result(id))))).toBe(1000);
});

test.each([
  ['nothing', {}, 2600],
  ['max_tokens', { max_tokens: 5 }, 2600],
  ['tool_choice', { tool_choice: { type: 'none' } }, 1600],
  ['effort', { output_config: { effort: 'low' } }, 1600],
  ['thinking', { thinking: { type: 'adaptive' } }, 1600],
  ['the system prompt', { system: tokens(1000, 'y') }, 600],
  ['the tools', { tools: [tool('Other')] }, 0],
  ['the model', { model: 'claude-sonnet-5-6' }, 0],
])('after changing %s, the part before it is still read', async (_name, change, expected) => {
  const send = await meter();
  const tools = [tool('T', { description: tokens(584), ...AUTO })];
  const body = { ...AUTO, tools, system: [marked(TASK)], messages: [user(TASK)] };
  expect(await send(body)).toEqual([0, 2600, 0]);
  expect((await send({ ...body, ...change }))[0]).toBe(expected);
});

test.each([
  ['5m', 5],
  ['1h', 60],
])('a %s entry expires unless hits renew it', async (ttl, minutes) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const send = await meter();
  const reads = [];
  for (const gap of [0, minutes - 1, minutes - 1, minutes + 1]) {
    vi.setSystemTime(Date.now() + gap * 60_000);
    reads.push((await send({ messages: [user(marked(TASK, ttl))] }))[0]);
  }
  expect(reads).toEqual([0, 1000, 1000, 0]);
});

test('a request that failed writes nothing', async () => {
  const send = await meter([{ error: { status: 529 } }, 'ok']);
  await expect(send({ ...AUTO, messages: [user(TASK)] })).rejects.toMatchObject({ status: 529 });
  expect(await send({ ...AUTO, messages: [user(TASK)] })).toEqual([0, 1000, 0]);
});
