import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { query } from '../../client/index.js';
import { scriptedModel } from '../../client/testing/index.js';
import { agent, collect, until } from '../support/agent.js';
import { apiError, expectClosedLedger, held, lastRequest, read } from './support.js';

const files = { 'a.txt': 'alpha\n' };
const half = { text: 'Half a thought', unfinished: true };
const overloaded = { type: 'overloaded_error', message: 'Overloaded' };

test.each([
  ['a 500', apiError(500, 'Oops')],
  ['a 529', apiError(529, 'Overloaded')],
  ['a reset', { blocks: [half], fault: 'reset' }],
  ['a stream that ends early', { blocks: [half], fault: 'end' }],
  ['a stall behind pings', { blocks: [half], fault: 'stall' }],
  ['an error event', { blocks: [half], fault: { error: overloaded } }],
  ["the server's own timeout", { blocks: [half], stopReason: 'server_timeout' }],
])('%s is retried, with a notice and no error', async (_name, fault) => {
  const a = await agent(({ index }) => (index === 0 ? fault : 'Whole.'));
  const { result, system, transitions } = await a.run('go', { stallTimeoutMs: 700 });
  expect(result).toMatchObject({ terminal_reason: 'completed', result: 'Whole.', num_turns: 1 });
  expect([system('api_retry')[0].attempt, transitions]).toEqual([1, []]);
  expect(a.sent()).toEqual(a.sent(0));
});

test('a 429 is retried no sooner than retry-after says', async () => {
  const a = await agent([apiError(429, 'Slow down', { headers: { 'retry-after': '1' } }), 'Done.']);
  const { system } = await a.run('go');
  expect(system('api_retry')).toMatchObject([{ retry_delay_ms: 1_000, error_status: 429 }]);
  expect(a.model.requests[1].receivedAt - a.model.requests[0].receivedAt).toBeGreaterThan(990);
});

test('followers are told to drop the text of a stream that broke', async () => {
  const { reply, release } = held();
  const a = await agent([{ ...reply, fault: 'end' }, 'Whole.']);
  const seen = [];
  for await (const { event, subtype } of a.engine.submitMessage('go', { includePartialMessages: true })) {
    if (event?.delta?.text) seen.push(event.delta.text);
    if (subtype === 'partial_discarded') seen.push('|');
    if (seen.length > 0) release();
  }
  expect(seen.join('')).toBe('Working|Whole.');
});

test.each([
  [undefined, 3],
  [0, 1],
])(
  'overload moves the turn to the fallback model (maxRetries %s), and the next turn back',
  async (maxRetries, tries) => {
    const busy = Array(tries).fill(apiError(529, 'Overloaded'));
    const a = await agent([read('a.txt'), ...busy, read('a.txt'), 'Done.', 'Back.'], {
      files,
      model: { thinking: true },
    });
    const { result, notices } = await a.run('go', { fallbackModel: 'sonnet', maxRetries });
    expect([result.result, notices]).toEqual([
      'Done.',
      ['claude-opus-5-6 is overloaded. Going on with claude-sonnet-5-6.'],
    ]);
    await a.run('again');
    expect(a.model.requests.slice(-3).map(({ body }) => body.model)).toEqual([
      'claude-sonnet-5-6',
      'claude-sonnet-5-6',
      'claude-opus-5-6',
    ]);
  },
);

test('an address that never answers is named, and the prompt is kept', async () => {
  const gone = await scriptedModel([]);
  await gone.close();
  const a = await agent(['Done.']);
  const failed = await a.run('the task', { env: { ...a.env, ...gone.env } });
  expect(failed.result.errors).toEqual([expect.stringContaining(`Cannot reach ${gone.url} (ECONNREFUSED)`)]);
  expect((await a.run()).result.result).toBe('Done.');
  expect(lastRequest(a)).toContain('the task');
});

test('thinking that the API refuses is dropped for good', async () => {
  const refused = apiError(400, 'messages.1.content.0: Invalid `signature` in `thinking` block');
  const a = await agent([read('a.txt'), refused, { blocks: ['Done.'] }, 'Again.'], {
    files,
    model: { thinking: true },
  });
  expect((await a.run('go')).result.result).toBe('Done.');
  await a.run('again');
  expect(a.model.requests.map(({ body }) => JSON.stringify(body.messages).includes('"signature"'))).toEqual([
    false,
    true,
    false,
    false,
  ]);
});

test("a server's lower output limit is learned, and one session's window stays its own", async () => {
  const setUp = { model: { maxOutputTokens: 2_000, modelsApi: false }, refusals: true };
  const a = await agent(['One.', 'Two.'], setUp);
  await a.run('go', { contextWindow: 20_000 });
  const other = await collect(query({ prompt: 'word '.repeat(30_000), options: { cwd: a.cwd, env: a.env } }));
  expect(other.result.result).toBe('Two.');
  expect(a.model.refused.map(({ message }) => message)).toEqual([
    expect.stringContaining('max_tokens: 5000 > 2000'),
  ]);
});

/** Resolves once the workflow has the outcome of a tool call. */
const toolRan = (a) =>
  until(async () =>
    (await a.histories())[0].events.some((event) => {
      const result =
        event.markerRecordedEventAttributes?.details.result ??
        event.activityTaskCompletedEventAttributes?.result;
      return Buffer.from(result?.payloads?.[0]?.data ?? '').includes('"type":"done"');
    }),
  );

test('a Read starts while the model streams; a Write, and what follows it, waits for the whole reply', async () => {
  const [look] = read('a.txt').calls;
  const write = { name: 'Write', input: { file_path: 'b.txt', content: 'beta\n' } };
  const wait = async () => {
    await toolRan(a);
    writeFileSync(join(a.cwd, 'a.txt'), `changed, and b.txt is ${a.file('b.txt')}\n`);
  };
  const a = await agent([{ blocks: [look, write, look, { wait }, 'That is all.'] }, 'Done.'], { files });
  const { messages } = await a.run('go', { allowedTools: ['Write'] });
  expect(a.results().map(({ text }) => text)).toEqual([
    expect.stringContaining('alpha'),
    expect.any(String),
    expect.stringContaining('changed, and b.txt is undefined'),
  ]);
  expect(a.file('b.txt')).toBe('beta\n');
  expectClosedLedger(messages);
});

test('nothing of a discarded reply is kept: not its results, and not its effects', async () => {
  const append = { name: 'Bash', input: { command: 'echo x >> log' } };
  const broken = { blocks: [...read('a.txt').calls, append, { wait: () => toolRan(a) }], fault: 'reset' };
  const a = await agent([broken, 'Done.', 'Again.'], { files });
  const { messages } = await a.run('go', { allowedTools: ['Bash'] });
  await a.run('again');
  expect(JSON.stringify([messages, a.sent()])).not.toContain('alpha');
  expect(a.file('log')).toBeUndefined();
});
