import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent, latch, runCli, until } from '../support/agent.js';

const JSON_OUT = ['--output-format', 'json'];
const textsOf = (messages) => messages.flatMap(({ content }) => content.flatMap((block) => block.text ?? []));
const said = (a) => textsOf(a.sent()).filter((text) => !text.startsWith('<system-reminder>'));

test('standard output carries only the answer, exactly, and the terminal gets no escape from the model', async () => {
  const a = await agent(['Done.\x1b[2J']);
  const { code, stdout, stderr } = await a.cli('run', 'go');
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'Done.\x1b[2J\n' });
  expect(stderr).toContain('Done.\\u{1b}[2J\n');
  expect(stderr).not.toContain('\x1b');
});

test('text shows while the reply is still streaming', async () => {
  const seen = latch();
  const a = await agent([{ blocks: [{ chunks: ['First words', { wait: seen.opened }, ' and the rest.'] }] }]);
  const run = a.cli('-p', 'go');
  await until(() => run.output.stderr.includes('First words'));
  seen.open();
  expect((await run).stderr.match(/First words and the rest\./g)).toHaveLength(1);
});

test('json is one result, and stream-json one message a line', async () => {
  const a = await agent(({ step }) => (step === 0 ? call('Read', { file_path: 'a.txt' }) : 'Read it.'), {
    files: { 'a.txt': 'a\n' },
  });
  const json = await a.cli('-p', 'go', ...JSON_OUT, '--session-id', a.id);
  expect(json.stderr).toBe('');
  expect(json.json()).toMatchObject({
    type: 'result',
    subtype: 'success',
    is_error: false,
    result: 'Read it.',
    session_id: a.id,
    num_turns: 2,
  });

  const kinds = async (...flags) => {
    const { stdout } = await a.cli('-p', 'go', '--output-format', 'stream-json', ...flags);
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .map(({ type, subtype }) => (type === 'system' ? subtype : type));
  };
  expect(await kinds()).toEqual(['init', 'prompt', 'assistant', 'user', 'transition', 'assistant', 'result']);
  expect(await kinds('--include-partial-messages')).toContain('stream_event');
});

test('a piped prompt is read as people save it, alone or after an argument', async () => {
  const a = await agent(() => 'Done.');
  await runCli(['-p'], { ...a, input: '\ufeffline one\r\nline two\r\n' });
  expect(said(a)).toEqual(['line one\nline two']);
  await runCli(['-p', 'explain this'], { ...a, input: 'a log\n' });
  expect(said(a)).toEqual(['explain this\n\na log']);
  const utf16 = await runCli(['-p'], { ...a, input: Buffer.from('\ufeffhello', 'utf16le') });
  expect(utf16).toMatchObject({ code: 2, stderr: expect.stringContaining('not UTF-8') });
});

test('a detached session is followed by attach and wait, also after it has ended', async () => {
  const go = latch();
  const a = await agent([call('Glob', { pattern: '*' }), { blocks: [{ wait: go.opened }, 'Finished.'] }]);
  const { session_id: id } = (await a.cli('run', 'go', '--detach', ...JSON_OUT)).json();
  const [attached, waited] = [a.cli('attach', id), a.cli('wait', id, ...JSON_OUT)];
  await until(() => attached.output.stderr.includes('● Glob'));
  go.open();
  expect(await attached).toMatchObject({ code: 0, stdout: 'Finished.\n' });
  expect((await waited).json()).toMatchObject({ result: 'Finished.', session_id: id });
  expect(await a.cli('wait', id)).toMatchObject({ code: 0, stdout: 'Finished.\n' });
  expect(await a.cli('attach', id)).toMatchObject({ code: 0, stdout: 'Finished.\n' });
});

test('closing the terminal leaves the session running', async () => {
  const go = latch();
  const a = await agent([{ blocks: [{ wait: go.opened }, 'Finished.'] }]);
  const run = a.cli('run', 'go', '--session-id', a.id);
  await until(() => a.model.requests.length === 1);
  run.child.kill('SIGHUP');
  await run;
  go.open();
  expect(await a.cli('wait', a.id)).toMatchObject({ code: 0, stdout: 'Finished.\n' });
});

test('Ctrl-C interrupts the turn and exits with 130, and --continue goes on', async () => {
  const a = await agent([call('Bash', { command: 'touch started; sleep 60' }), 'Carried on.']);
  const run = a.cli('run', 'go', '--allowedTools', 'Bash', ...JSON_OUT);
  await until(() => a.file('started') === '');
  run.child.kill('SIGINT');
  const ended = await run;
  expect([ended.code, ended.json().terminal_reason]).toEqual([130, 'aborted_tools']);
  expect(await a.cli('-p', '--continue')).toMatchObject({ code: 0, stdout: 'Carried on.\n' });
});

test('send steers, and interrupt stops, from another shell', async () => {
  const go = latch();
  const a = await agent([{ blocks: [{ wait: go.opened }, 'First.'] }, { fault: 'stall' }]);
  await a.cli('run', 'go', '--detach', '--session-id', a.id);
  await until(() => a.model.requests.length === 1);
  expect((await a.cli('send', a.id, 'and', 'this')).code).toBe(0);
  go.open();
  await until(() => a.model.requests.length === 2);
  expect(said(a)).toEqual(['go', 'First.', 'and this']);
  expect(await a.cli('interrupt', a.id)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('aborted_streaming'),
  });
  expect((await a.cli('wait', a.id)).code).toBe(1);
});

test('--resume keeps the folder and the restrictions, but not the grants', async () => {
  const a = await agent(['One.', { calls: [{ name: 'Bash', input: { command: 'touch x' } }] }, 'Two.']);
  const work = join(a.cwd, 'work');
  mkdirSync(work);
  await a.cli(
    'run',
    'one',
    '--session-id',
    a.id,
    '--cwd',
    'work',
    '--allowed-tools',
    'Bash',
    '--disallowedTools',
    'WebFetch,Glob',
    '--model',
    'sonnet',
  );
  const second = await a.cli('run', 'two', '--resume', a.id, '--permission-mode', 'dontAsk');
  expect(second.stderr).toContain('Denied: Bash {"command":"touch x"}');
  expect(readdirSync(work)).toEqual([]);
  const [first, last] = [a.model.requests[0].body, a.model.requests.at(-1).body];
  expect([last.model, last.tools, last.system]).toEqual(['claude-sonnet-5-6', first.tools, first.system]);
  expect(
    textsOf(last.messages)
      .filter((text) => text.includes('Workspace'))
      .at(-1),
  ).toContain(work);
});

test("commands see the sending shell's environment, without its credentials", async () => {
  const a = await agent([call('Bash', { command: 'env' }), 'Done.'], {
    env: { FROM_THIS_SHELL: 'yes', TEMPORAL_API_KEY: 'secret' },
  });
  await a.cli('run', 'go', '--dangerously-skip-permissions');
  expect(a.results()[0].text).toContain('FROM_THIS_SHELL=yes');
  expect(a.results()[0].text).not.toMatch(/ANTHROPIC_API_KEY|TEMPORAL_API_KEY/);
});

test.each([
  ['no key', { ANTHROPIC_API_KEY: '' }, [], /no API key\. Export ANTHROPIC_API_KEY/],
  ['a refused key', { ANTHROPIC_API_KEY: 'wrong-key' }, [], /refused the API key/],
  ['a base URL that is none', { ANTHROPIC_BASE_URL: 'localhost' }, [], /ANTHROPIC_BASE_URL is not a URL/],
  ['an unknown model', {}, ['--model', 'claude-nope'], /no model "claude-nope"/],
])('%s is named, and --continue then works with nothing lost', async (_, env, flags, cause) => {
  const a = await agent(['Done.'], { refusals: true });
  const failed = await runCli(['-p', 'the task', ...flags], { cwd: a.cwd, env: { ...a.env, ...env } });
  expect(failed).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(cause) });
  expect(failed.stderr).not.toMatch(/\n\s+at /);
  expect(await a.cli('-p', 'go on', '--continue')).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(said(a)).toEqual(['the task', 'go on']);
});

test('an unreachable base URL is named, not retried for hours', async () => {
  const a = await agent([]);
  await a.model.close();
  expect(await a.cli('-p', 'go')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Cannot reach ${a.model.url} (ECONNREFUSED)`),
  });
});

test.each([
  [['-p', '  '], 2, /prompt is empty/],
  [['run'], 2, /prompt is empty/],
  [['run', 'go', '--max-turns', '0'], 2, /whole number/],
  [['run', 'go', '--approval-timeout', 'soon'], 2, /duration/],
  [['run', 'go', '--json-schema', '{'], 2, /not JSON/],
  [['run', 'go', '--cwd', 'missing'], 2, /not a folder/],
  [['run', 'go', '--session-id', '../x'], 2, /session id/],
  [['statsu'], 2, /Did you mean status/],
  [['run', 'go', '--resume', 'nobody'], 1, /no session nobody/],
  [['run', 'go', '--continue'], 1, /No session has run in/],
  [['wait', 'nobody'], 1, /no session nobody/],
  [['approve', 'nothing'], 1, /no request nothing/],
])('%j is refused with its cause', async (args, code, cause) => {
  const a = await agent([]);
  expect(await a.cli(...args)).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(cause) });
});

test('a home that cannot be written is named', async () => {
  const a = await agent([]);
  writeFileSync(join(a.cwd, 'file'), '');
  const env = { ...a.env, QUERYLOOP_HOME: join(a.cwd, 'file', 'home') };
  const { code, stderr } = await runCli(['-p', 'go'], { cwd: a.cwd, env });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^queryloop: Cannot keep state in .*Set QUERYLOOP_HOME.*\n$/),
  ]);
});

test('--help on every command has an example', async () => {
  const a = await agent([]);
  const { stdout } = await a.cli('--help');
  const commands = [...stdout.matchAll(/^ {2}([a-z]+) /gm)]
    .map(([, name]) => name)
    .filter((name) => name !== 'help');
  expect(commands).toEqual(expect.arrayContaining(['run', 'inbox', 'status', 'demo']));
  for (const name of commands)
    expect((await a.cli(name, '--help')).stdout).toMatch(/Examples?:\n {2}\$ queryloop /);
});

test('the demo fixes its bug through an approval and a killed worker, with no key', async () => {
  const a = await agent([]);
  const { code, stdout, stderr } = await a.cli('demo', '--yes');
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: 'Fixed: median.js now sorts by value. The test says "PASS, after a slow check".\n',
  });
  expect(stderr).toMatch(/model is scripted[^]*Approving it[^]*kill -9[^]*it ran 2 times/);
  expect(a.model.requests).toEqual([]);
});
