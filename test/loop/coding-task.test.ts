import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { query } from '../../client/index.js';
import { call } from '../../client/testing/index.js';
import { agent, collect } from '../support/agent.js';

const files = {
  'add.js': 'exports.add = (a, b) => a - b;\n',
  'test.js': "require('node:assert').equal(require('./add.js').add(2, 3), 5);\nconsole.log('passed');\n",
};
const script = () => [
  { text: 'Running the test first.', calls: [{ name: 'Bash', input: { command: 'node test.js' } }] },
  call('Read', { file_path: 'add.js' }),
  call('Edit', { file_path: 'add.js', old_string: 'a - b', new_string: 'a + b' }),
  call('Bash', { command: 'node test.js' }),
  ({ results }) => `Fixed: ${results[0].text.trim()}`,
];
const setUp = { files, repository: true, model: { thinking: true } };

test('the CLI fixes a failing test, asking for the edit on the way', async () => {
  const a = await agent(script(), setUp);
  const run = a.cli(
    '-p',
    'fix the failing test',
    '--session-id',
    a.id,
    '--allowedTools',
    'Bash(node test.js)',
  );
  const [request] = await a.waiting();
  expect(request).toMatchObject({ kind: 'approval', tool_name: 'Edit', workflow_id: a.id });
  expect(a.file('add.js')).toBe(files['add.js']);
  expect((await a.cli('inbox')).stdout).toContain('  │ +exports.add = (a, b) => a + b;');
  expect((await a.cli('approve', request.id)).code).toBe(0);

  const { code, stdout, stderr } = await run;
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'Fixed: passed\n' });
  expect(stderr.split(`queryloop approve ${request.id}\n`)).toHaveLength(2);
  expect(stderr).toMatch(/Running the test first\.\n● Bash: node test\.js\n/);
  expect(stderr).toMatch(
    new RegExp(
      `completed · 5 steps · [\\d,]+ tokens in .* · \\$0\\.\\d+ · .*\\nhttp://127.0.0.1:\\d+/namespaces/default/workflows/${a.id}\\n$`,
    ),
  );
  expect(execFileSync(process.execPath, ['test.js'], { cwd: a.cwd, encoding: 'utf8' })).toBe('passed\n');
});

test('the library does the same, in the Agent SDK message shapes', async () => {
  const a = await agent(script(), setUp);
  const options = { cwd: a.cwd, env: a.env, allowedTools: ['Bash', 'Edit'] };
  const { messages, result, transitions } = await collect(query({ prompt: 'fix the failing test', options }));

  expect(messages[0]).toMatchObject({
    type: 'system',
    subtype: 'init',
    cwd: a.cwd,
    model: 'claude-opus-5-6',
  });
  const talk = messages.filter((message) => message.type !== 'system').map((message) => message.type);
  expect(talk.join(' ')).toBe(`${'assistant user '.repeat(4)}assistant result`);
  expect(transitions).toEqual(['next_turn', 'next_turn', 'next_turn', 'next_turn']);
  expect(result).toMatchObject({
    subtype: 'success',
    is_error: false,
    result: 'Fixed: passed',
    terminal_reason: 'completed',
    num_turns: 5,
    permission_denials: [],
  });
  const total = (name) => a.model.requests.reduce((sum, request) => sum + request.usage[name], 0);
  const usage = Object.fromEntries(Object.keys(result.usage).map((name) => [name, total(name)]));
  expect(result.usage).toEqual(usage);
  expect(usage.cache_read_input_tokens).toBeGreaterThan(3 * usage.cache_creation_input_tokens);
  const microdollars =
    4 * usage.input_tokens +
    5 * usage.cache_creation_input_tokens +
    0.2 * usage.cache_read_input_tokens +
    20 * usage.output_tokens;
  expect(result.total_cost_usd).toBeCloseTo(microdollars / 1e6, 8);
  expect(a.sent().filter((message) => message.content[0].type === 'thinking')).toHaveLength(4);
  expect(a.file('add.js')).toBe('exports.add = (a, b) => a + b;\n');
});
