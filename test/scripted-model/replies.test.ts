import { APIConnectionError } from '@anthropic-ai/sdk';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { assistant, result, start, tokens, use, user } from './harness.js';

const SUMMARY = { tool_choice: { type: 'none' } };
const summarized = { thinking: { type: 'adaptive', display: 'summarized' } };
const said = async (reply) => (await reply).content[0].text;

async function types(events, seen = []) {
  for await (const event of await events)
    seen.push(event.delta?.text ?? event.delta?.partial_json ?? event.type);
  return seen;
}

test('a streamed reply and a plain one hold the same message', async () => {
  const calls = [
    { name: 'Read', input: { path: 'é😀' }, id: 'a' },
    { name: 'List', id: 'b' },
  ];
  const { create, stream } = await start(() => ({ thinking: 'Hm.', text: 'Reading.', calls }));
  const plain = await create(summarized);
  expect(plain.stop_reason).toBe('tool_use');
  expect(plain.content).toEqual([
    { type: 'thinking', thinking: 'Hm.', signature: expect.any(String) },
    { type: 'text', text: 'Reading.', citations: null },
    { type: 'tool_use', id: 'a', name: 'Read', input: { path: 'é😀' }, caller: { type: 'direct' } },
    { type: 'tool_use', id: 'b', name: 'List', input: {}, caller: { type: 'direct' } },
  ]);
  expect(await stream(summarized).finalMessage()).toMatchObject({ ...plain, id: expect.any(String) });
});

test('a list is served in order, skips summaries and refused requests, and says when it has run out', async () => {
  const { create, verdict, model } = await start(['one', ({ index }) => `request ${index}`]);
  expect(await said(create())).toBe('one');
  expect(await said(create(SUMMARY))).toBe('Summary of the conversation so far.');
  expect(await verdict({ model: 'claude-none' })).toBe('404 model: claude-none');
  expect(await said(create())).toBe('request 2');
  expect(await verdict({})).toBe('400 The script has run out: it has 2 items and this is request 3.');
  expect(model.refused.map(({ status }) => status)).toEqual([404, 400]);
});

test('a function script gets summaries unless the summary option takes them', async () => {
  const script = ({ isSummary }) => `script ${isSummary}`;
  expect(await said((await start(script)).create(SUMMARY))).toBe('script true');
  expect(await said((await start(script, { summary: 'option' })).create(SUMMARY))).toBe('option');
});

test('a script sees the request in plain terms', async () => {
  const seen = [];
  const { create } = await start((request) => (seen.push(request), call('Read')));
  const messages = [
    user('Rules', 'Task'),
    assistant(use('a'), use('b')),
    user(result('a', [{ type: 'text', text: 'fine' }]), result('b', 'broke', { is_error: true })),
    user('Hurry'),
  ];
  await create({ system: 'Be brief.', messages });
  expect(seen).toEqual([
    {
      body: { model: 'claude-opus-5-6', max_tokens: 2000, system: 'Be brief.', messages },
      index: 0,
      step: 1,
      system: 'Be brief.',
      firstText: 'Rules\nTask',
      lastText: 'Hurry',
      results: [
        { text: 'fine', isError: false },
        { text: 'broke', isError: true },
      ],
      isSummary: false,
      signal: expect.any(AbortSignal),
    },
  ]);
});

test('a script that throws is reported to the client and recorded, before or during the stream', async () => {
  const fail = () => Promise.reject(new Error('wrong file'));
  const { verdict, stream, model } = await start([fail, { blocks: ['So', { wait: fail }] }, () => {}]);
  expect(await verdict({})).toBe('400 The script threw: wrong file');
  await expect(stream().finalMessage()).rejects.toMatchObject({ type: 'invalid_request_error' });
  await verdict({});
  expect(model.refused.map(({ message }) => message)).toEqual([
    'The script threw: wrong file',
    'The script threw: wrong file',
    'The script returned no reply.',
  ]);
});

test('what comes before a wait reaches the client while the rest is held', async () => {
  let release;
  const wait = new Promise((resolve) => (release = resolve));
  const { create, model } = await start([{ blocks: ['', { wait: 1 }, { chunks: ['a', { wait }, 'b'] }] }]);
  const seen = [];
  const done = types(create({ stream: true }), seen);
  const before = ['message_start', 'content_block_start', 'content_block_stop', 'content_block_start', 'a'];
  await expect.poll(() => seen).toEqual(before);
  expect(model.requests[0].finishedAt).toBeUndefined();
  release();
  expect(await done).toEqual([...before, 'b', 'content_block_stop', 'message_delta', 'message_stop']);
  expect(model.requests[0].finishedAt).toBeGreaterThan(model.requests[0].receivedAt);
});

test('raw input, raw blocks, stop details and usage are sent as given', async () => {
  const raw = { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'q' } };
  const stopDetails = { type: 'refusal', category: 'cyber', explanation: 'No.' };
  const usage = { input_tokens: 7, output_tokens: 9 };
  const { stream, create, model } = await start([
    { blocks: [{ raw }], stopReason: 'refusal', stopDetails, usage },
    { calls: [{ name: 'Write', rawInput: '{"content":"hal' }] },
  ]);
  const expected = { content: [raw], stop_reason: 'refusal', stop_details: stopDetails, usage };
  expect(await stream().finalMessage()).toMatchObject(expected);
  expect(model.requests[0].usage).toMatchObject(usage);
  expect((await types(create({ stream: true }))).slice(2, -3)).toEqual(['', '{', '"content":"hal']);
});

test('a scripted HTTP error carries its type, code and headers, and is not a refusal', async () => {
  const { create, model } = await start([
    { error: { status: 429, message: 'Slow down', code: 'cap', headers: { 'retry-after': '3' } } },
  ]);
  const error = await create().catch((thrown) => thrown);
  expect(error).toMatchObject({
    status: 429,
    type: 'rate_limit_error',
    apiMessage: 'Slow down',
    errorCode: 'cap',
  });
  expect([error.headers.get('retry-after'), model.requests.length, model.refused]).toEqual(['3', 1, []]);
});

test('a stream can end early, be reset or carry an error', async () => {
  const overloaded = { fault: { error: { type: 'overloaded_error', message: 'Overloaded' } } };
  const { create, verdict, model } = await start([
    { blocks: [{ text: 'a', unfinished: true }], fault: 'end' },
    { text: 'a', fault: 'reset' },
    overloaded,
    overloaded,
  ]);
  expect(await types(create({ stream: true }))).toEqual(['message_start', 'content_block_start', 'a']);
  await expect(types(create({ stream: true }))).rejects.toBeInstanceOf(APIConnectionError);
  await expect(types(create({ stream: true }))).rejects.toMatchObject({
    status: undefined,
    type: 'overloaded_error',
  });
  expect(await verdict({})).toBe('529 Overloaded');
  expect(model.refused).toEqual([]);
});

test('a stalled stream pings until the client hangs up, which aborts the signal', async () => {
  let signal;
  const { create, model } = await start((request) => ((signal = request.signal), { fault: 'stall' }));
  const response = await create({ stream: true }).asResponse();
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.split('event: ping').length > 3) break;
  }
  await expect.poll(() => signal.aborted).toBe(true);
  expect([text.includes('message_delta'), model.refused]).toEqual([false, []]);
});

test('close cuts a stream that is still open', async () => {
  const { create, model } = await start([{ blocks: [{ wait: 600_000 }] }]);
  const cut = types(await create({ stream: true })).catch((error) => error);
  await model.close();
  expect(await cut).toBeInstanceOf(APIConnectionError);
});

test('without recording, sizes and usage are kept but not the conversation', async () => {
  const { create, model } = await start(() => tokens(3), { record: false });
  await create({ system: tokens(50), messages: [user(tokens(100))] });
  expect(model.requests[0].body).toEqual({ model: 'claude-opus-5-6', max_tokens: 2000, messages: [] });
  expect(model.requests[0].usage).toMatchObject({ input_tokens: 150, output_tokens: 3 });
  expect(model.requests[0].bytes).toBeGreaterThan(600);
});

test('the Models API and token counting report the configured limits', async () => {
  const models = { 'org/local': { maxOutputTokens: 99, thinkingTypes: [] } };
  const { client } = await start([], { contextWindow: 10, models });
  expect(await client.models.retrieve('org/local')).toMatchObject({
    max_input_tokens: 10,
    max_tokens: 99,
    capabilities: { thinking: { supported: false, types: { adaptive: { supported: false } } } },
  });
  const counted = await client.messages.countTokens({ model: 'org/local', messages: [user(tokens(25))] });
  expect(counted).toEqual({ input_tokens: 25 });
  const bare = await start([], { modelsApi: false });
  await expect(bare.client.models.retrieve('claude-opus-5-6')).rejects.toMatchObject({ status: 404 });
  expect(bare.model.refused).toEqual([]);
});
