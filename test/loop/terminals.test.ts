import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent } from '../support/agent.js';
import { TOO_LONG, apiError, capped, expectClosedLedger, hook, prose, read } from './support.js';

const files = { 'a.txt': 'alpha\n' };
const look = read('a.txt');
const write = { name: 'Write', input: { file_path: 'no.txt', content: 'x' } };
const outputFormat = { type: 'json_schema', schema: { type: 'object', required: ['n'] } };
const HALT = `echo '{"continue":false,"stopReason":"enough"}'`;
const refilling = { ...look, usage: { input_tokens: 950_000 } };

// The interrupts are in interrupts.test.ts.
test.each([
  ['max_turns', look, { maxTurns: 2 }, 2, /limit of 2 steps.*raise --max-turns/],
  ['hook_stopped', { calls: [...look.calls, write] }, hook('PostToolUse', HALT), 1, /enough.*Resume/],
  ['stop_hook_prevented', 'Done.', hook('Stop', HALT), 1, /enough.*resume/],
  [
    'stop_hook_prevented',
    'Done.',
    { ...hook('Stop', 'echo no >&2; exit 2'), maxStopVetoes: 3, stepsPerRun: 1 },
    3,
    /3 times, last with "no".*resume/,
  ],
  [
    'blocking_limit',
    'Done.',
    { contextWindow: 8_000, systemPrompt: prose(7_000) },
    0,
    /\d+ for the system prompt and tools.*Shorten/,
  ],
  ['prompt_too_long', TOO_LONG, {}, 2, /1000001 tokens.*shorter prompt/],
  ['image_error', apiError(400, 'Could not process image'), {}, 2, /refused an image.*without the image/],
  [
    'model_error',
    apiError(400, 'no `tool_result` blocks immediately after'),
    {},
    1,
    /immediately after.*resume/,
  ],
  ['model_error', apiError(500, 'Oops'), { maxRetries: 1 }, 2, /Oops.*2 attempts.*resume/],
  ['model_error', apiError(401, 'invalid x-api-key'), {}, 1, /Export a valid ANTHROPIC_API_KEY/],
  [
    'model_error',
    apiError(429, 'Capped', { code: 'enforced_spend_limit_reached' }),
    {},
    1,
    /spending limit\. Raise it/,
  ],
  ['model_error', apiError(503, 'Never', { headers: { 'x-should-retry': 'false' } }), {}, 1, /Never.*resume/],
  ['model_error', capped('On and on'), {}, 5, /after 4 parts.*Ask for less/],
  ['model_error', { blocks: [] }, {}, 3, /empty 3 times.*resume/],
  ['model_error', { calls: [write], stopReason: 'novel' }, {}, 1, /does not know: "novel".*resume/],
  [
    'budget_exhausted',
    { ...look, usage: { output_tokens: 30_000 } },
    { maxBudgetUsd: 1 },
    2,
    /budget is \$1\..*higher --max-budget-usd/,
  ],
  ['rapid_refill_breaker', refilling, {}, 7, /3 times in a row.*smaller reads/],
  [
    'refusal',
    { calls: [write], stopReason: 'refusal', stopDetails: { category: 'cyber', explanation: 'No.' } },
    {},
    1,
    /cyber: No\..*Rephrase/,
  ],
  [
    'structured_output_retry_exhausted',
    call('StructuredOutput', {}),
    { outputFormat },
    5,
    /5 tries.*--json-schema/,
  ],
  [
    'turn_setup_failed',
    'Done.',
    { model: 'local', maxBudgetUsd: 1 },
    0,
    /price of "local".*Choose another model/,
  ],
])(
  '%s (%#) says why and what next, and the next prompt works',
  async (reason, reply, options, requests, says) => {
    let answer = reply;
    const a = await agent(() => answer, {
      files,
      model: { thinking: true, summary: 'So far.' },
      options: { allowedTools: ['Write'] },
    });
    const { result, messages } = await a.run('go', options);
    expect(result).toMatchObject({
      terminal_reason: reason,
      is_error: true,
      errors: [expect.stringMatching(says)],
    });
    expect(a.model.requests).toHaveLength(requests);
    expect(a.file('no.txt')).toBeUndefined();
    expectClosedLedger(messages);

    answer = '{"n": 1}';
    const next = await a.run('again', { settings: {}, contextWindow: 1_000_000, model: 'opus' });
    expect(next.result).toMatchObject({ terminal_reason: 'completed', result: answer });
  },
);

test('a 400 after a command ends the turn, and the command is not run again', async () => {
  const a = await agent([call('Bash', { command: 'echo x >> log' }), apiError(400, 'Bad'), 'Done.'], {
    options: { allowedTools: ['Bash'] },
  });
  expect((await a.run('go')).result.terminal_reason).toBe('model_error');
  expect((await a.run()).result.result).toBe('Done.');
  expect(a.file('log')).toBe('x\n');
});

test('the budget counts attempts that failed', async () => {
  const a = await agent(() => ({ text: 'Half', usage: { input_tokens: 150_000 }, fault: 'end' }));
  const { result } = await a.run('go', { maxBudgetUsd: 1 });
  expect([result.subtype, a.model.requests.length]).toEqual(['error_max_budget_usd', 2]);
  expect(result.total_cost_usd).toBeGreaterThan(1.2);
});

test('the budget counts compaction', async () => {
  const summary = { text: 'So far.', usage: { input_tokens: 300_000 } };
  const a = await agent([look, TOO_LONG], { files, model: { summary } });
  expect((await a.run('go', { maxBudgetUsd: 1 })).result.terminal_reason).toBe('budget_exhausted');
});

test('the budget counts subagents', async () => {
  const a = await agent([
    call('Agent', { description: 'Look', prompt: 'Look around' }),
    { text: 'Seen.', usage: { output_tokens: 60_000 } },
  ]);
  expect((await a.run('go', { maxBudgetUsd: 1 })).result.terminal_reason).toBe('budget_exhausted');
});
