import { expect, test } from 'vitest';
import { QueryEngine, UsageError, query } from '../../client/index.js';
import { agent, collect, latch, until } from '../support/agent.js';

const echo = ({ lastText }) => `Got ${lastText.split('\n').at(-1)}`;

test('an engine is one conversation, and prompts sent together each get their own turn, in order', async () => {
  const a = await agent(echo);
  const turns = await Promise.all(['one', 'two', 'three'].map((prompt) => a.run(prompt)));
  expect(turns.map(({ result }) => [result.session_id, result.result])).toEqual([
    [a.id, 'Got one'],
    [a.id, 'Got two'],
    [a.id, 'Got three'],
  ]);
  expect(a.sent().map((message) => message.role)).toEqual(['user', 'assistant', 'user', 'assistant', 'user']);
  const resumed = await collect(new QueryEngine({ env: a.env, resume: a.id }).submitMessage('four'));
  expect(resumed.result.total_cost_usd).toBeCloseTo(
    [...turns, resumed].reduce((sum, { result }) => sum + result.turn_cost_usd, 0),
    8,
  );
});

test('query() takes a stream of user messages', async () => {
  const a = await agent(echo);
  async function* prompt() {
    yield { type: 'user', message: { content: 'one' } };
    yield { type: 'user', message: { content: [{ type: 'text', text: 'two' }] } };
  }
  const { messages } = await collect(query({ prompt: prompt(), options: { cwd: a.cwd, env: a.env } }));
  expect(messages.filter(({ type }) => type === 'result').map(({ result }) => result)).toEqual([
    'Got one',
    'Got two',
  ]);
});

test('aborting interrupts the turn, and its result still arrives', async () => {
  const a = await agent([{ fault: 'stall' }]);
  const abortController = new AbortController();
  const turn = a.run('go', { abortController });
  await until(() => a.model.requests.length === 1);
  abortController.abort();
  expect((await turn).result).toMatchObject({ terminal_reason: 'aborted_streaming', is_error: true });
});

test('leaving the loop stops only the watching', async () => {
  const go = latch();
  const a = await agent([{ blocks: [{ wait: go.opened }, 'Finished.'] }]);
  for await (const message of a.engine.submitMessage('go')) if (message.subtype === 'init') break;
  go.open();
  expect((await collect(a.engine.wait())).result.result).toBe('Finished.');
});

test.each([
  [{ maxTurns: 0 }, /maxTurns/],
  [{ agents: {} }, /Unrecognized key: "agents"/],
  [{ hooks: { PreToolUse: [] } }, /createWorker/],
])('the option %j is refused, not ignored', async (options, cause) => {
  const a = await agent([]);
  const failure = await a.run('go', options).catch((error) => error);
  expect(failure).toBeInstanceOf(UsageError);
  expect(failure.message).toMatch(cause);
});

test('a follower is told when its workflow is terminated', async () => {
  const a = await agent([{ fault: 'stall' }, 'Again.']);
  const turn = a.run('go').catch((error) => error);
  await until(() => a.model.requests.length === 1);
  await (await a.handle()).terminate();
  expect((await turn).message).toMatch(/is terminated.*Resume the session/);
  expect((await a.run('again')).result.result).toBe('Again.');
});
