import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent } from '../support/agent.js';
import { TOO_LONG, capped, heard, hook, lastRequest, read, summaries } from './support.js';

const files = { 'a.txt': 'alpha\n' };
const VETO_ONCE = hook('Stop', 'test -e vetoed && exit 0; touch vetoed; echo "run the tests" >&2; exit 2');
const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
const outputFormat = { type: 'json_schema', schema };

test('too long, compact, cap, escalate and recovery chain, and the caller sees no error', async () => {
  const script = [read('a.txt'), TOO_LONG, capped('lost'), capped('One, '), capped('two, '), 'three.'];
  const a = await agent(script, { files, model: { thinking: true } });
  const { result, transitions, messages } = await a.run('count');
  expect(transitions).toEqual([
    'next_turn',
    'reactive_compact_retry',
    'max_output_tokens_escalate',
    'max_output_tokens_recovery',
    'max_output_tokens_recovery',
  ]);
  expect(result).toMatchObject({ terminal_reason: 'completed', result: 'One, two, three.', num_turns: 2 });
  expect(a.model.requests.slice(-4).map(({ body }) => body.max_tokens)).toEqual([
    32_000, 128_000, 128_000, 128_000,
  ]);
  expect(lastRequest(a)).toContain('Continue from exactly where it was cut');
  expect(JSON.stringify(messages)).not.toMatch(/too long|"lost"/);
});

test('a veto after compaction does not buy another compaction', async () => {
  const a = await agent([read('a.txt'), TOO_LONG, 'Done.', TOO_LONG], { files });
  const { result, transitions } = await a.run('go', VETO_ONCE);
  expect(transitions).toEqual(['next_turn', 'reactive_compact_retry', 'stop_hook_blocking']);
  expect(result.terminal_reason).toBe('prompt_too_long');
  expect(summaries(a)).toHaveLength(1);
});

test('tool results give compaction its try back', async () => {
  const a = await agent([read('a.txt'), TOO_LONG, read('a.txt'), TOO_LONG, 'Done.'], { files });
  const { result, transitions } = await a.run('go');
  expect(transitions).toEqual(['next_turn', 'reactive_compact_retry', 'next_turn', 'reactive_compact_retry']);
  expect(result.result).toBe('Done.');
});

test("a Stop hook's veto sends the model back with the reason", async () => {
  const a = await agent(['Done.', 'Tested.']);
  const { result, transitions } = await a.run('go', VETO_ONCE);
  expect([result.result, transitions]).toEqual(['Tested.', ['stop_hook_blocking']]);
  expect(lastRequest(a)).toContain('run the tests');
});

test('a token budget nudges until it is nearly spent, or until nudges draw nothing', async () => {
  const spending = (tokens) => agent(() => ({ text: 'More.', usage: { output_tokens: tokens } }));
  for (const [tokens, nudges] of [
    [1_000, 4],
    [10, 2],
  ]) {
    const { result, transitions } = await (await spending(tokens)).run('go', { tokenBudget: 5_000 });
    expect([result.terminal_reason, transitions]).toEqual([
      'completed',
      Array(nudges).fill('token_budget_continuation'),
    ]);
  }
});

test.each([
  ['max_tokens', 'none of its calls ran'],
  ['tool_use', 'JSON'],
  ['end_turn', 'JSON'],
])('a Write that is cut mid-string and ends with %s does not run', async (stopReason, told) => {
  const cut = { calls: [{ name: 'Write', rawInput: '{"file_path":"half.txt","content":"hal' }], stopReason };
  const a = await agent(() => cut);
  const { result } = await a.run('go', { allowedTools: ['Write'] });
  expect(result.terminal_reason).toBe('model_error');
  expect(a.model.requests).toHaveLength(stopReason === 'max_tokens' ? 5 : 3);
  expect(lastRequest(a)).toContain(told);
  expect(a.file('half.txt')).toBeUndefined();
});

const write = { name: 'Write', input: { file_path: 'no.txt', content: 'x' } };
const search = {
  raw: { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'q' } },
};

test.each([
  ['pause_turn after text', { text: 'So far', stopReason: 'pause_turn' }, 'next_turn', 'Continue.'],
  ['compaction', { text: 'So far', stopReason: 'compaction' }, 'next_turn', 'Continue.'],
  ['pause_turn in a server tool', { blocks: [search], stopReason: 'pause_turn' }, 'next_turn', 'srvtoolu_1'],
  ['end_turn with no content', { blocks: [] }, 'next_turn', 'was empty'],
  ['end_turn with only thinking', { blocks: [{ thinking: 'hm' }, ' \n'] }, 'next_turn', 'was empty'],
  [
    'schema_enforcement_failed',
    { calls: [write], stopReason: 'schema_enforcement_failed' },
    'next_turn',
    'discarded',
  ],
  [
    'model_context_window_exceeded',
    { calls: [write], stopReason: 'model_context_window_exceeded' },
    'reactive_compact_retry',
    '<summary>',
  ],
])('%s leads to another step', async (_name, reply, reason, told) => {
  const a = await agent([read('a.txt'), reply, { text: 'Done.', stopReason: 'stop_sequence' }], { files });
  const { result, transitions } = await a.run('go', { allowedTools: ['Write'] });
  expect([result.result, result.stop_reason, transitions]).toEqual([
    'Done.',
    'stop_sequence',
    ['next_turn', reason],
  ]);
  expect(lastRequest(a)).toContain(told);
  expect(a.file('no.txt')).toBeUndefined();
});

test('empty blocks, lone surrogates and reused call ids spoil no later request', async () => {
  const echo = (word) => ({
    name: 'Bash',
    input: { command: `echo ${word} >> log`, description: '\ud83d' },
    id: 'call_0',
  });
  const a = await agent(
    [
      { blocks: [{ thinking: 'hm' }, '', echo('one'), echo('two')] },
      'Half \ud83d',
      { calls: [echo('three')] },
      'Done.',
    ],
    { options: { allowedTools: ['Bash'] } },
  );
  await a.run('go \udc00');
  expect((await a.run('again')).result.result).toBe('Done.');
  expect(a.file('log')).toBe('one\ntwo\nthree\n');
  expect(new Set(heard(a, /"tool_use_id":"[^"]+"/g)).size).toBe(3);
});

test('--json-schema asks again until the output fits', async () => {
  const a = await agent([
    'It is two.',
    call('StructuredOutput', { n: 'two' }),
    call('StructuredOutput', { n: 2 }),
  ]);
  const run = await a.cli('-p', 'count', '--json-schema', JSON.stringify(schema), '--output-format', 'json');
  expect(run.json()).toMatchObject({ subtype: 'success', structured_output: { n: 2 }, num_turns: 3 });
});

test('an answer that is itself JSON of the schema needs no further step', async () => {
  const a = await agent(['{"n": 2}']);
  expect((await a.run('count', { outputFormat })).result.structured_output).toEqual({ n: 2 });
});

test('a small model labels each batch beside the next step, and its failure is not heard of', async () => {
  const labels = ['Read the file', { error: { status: 529 } }];
  const a = await agent(
    ({ body, step }) => (body.model.includes('haiku') ? labels.shift() : step < 2 ? read('a.txt') : 'Done.'),
    { files },
  );
  const { messages, result, system } = await a.run('go', { toolSummaries: true });
  expect(messages.filter(({ type }) => type === 'tool_use_summary').map(({ summary }) => summary)).toEqual([
    'Read the file',
  ]);
  expect([result.result, labels, system('api_retry')]).toEqual(['Done.', [], []]);
  expect(Object.keys(result.modelUsage).toSorted()).toEqual(['claude-haiku-5-5', 'claude-opus-5-6']);
});
