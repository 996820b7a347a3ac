import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agent, latch } from '../support/agent.js';
import { scratchFolder } from '../support/tool-context.js';
import { bash, failed, ok, steps, write } from './support.js';

const ALLOW = { decision: 'allow' };
const TWO_STARTS_MS = 150_000;

test(
  'three calls wait through a kill of everything, and exactly the approved two run, once',
  async () => {
    const calls = ['one', 'two', 'three'].map((word) => bash(`echo ${word} >>log`));
    const a = await agent(steps(calls), { ownStack: true });
    await a.cli('run', 'go', '--detach', '--session-id', a.id);
    const asked = await a.waiting(3);
    expect(asked.map((request) => request.tool_input)).toEqual(calls.map((call) => call.input));
    await a.kill('supervisor', 'server', 'worker');

    expect((await a.cli('inbox', '--json')).json()).toEqual(asked);
    expect((await a.cli('approve', asked[2].id)).code).toBe(0);
    expect((await a.cli('deny', asked[1].id, '--message', 'not two')).code).toBe(0);
    expect(a.file('log')).toBeUndefined();
    await expect(a.answer(asked[1].id, ALLOW)).rejects.toThrow('has been denied already');
    await expect(a.answer('invented', ALLOW)).rejects.toThrow('There is no request invented');
    await a.answer(asked[0].id, ALLOW);

    const result = (await a.cli('wait', a.id, '--output-format', 'json')).json();
    expect(result).toMatchObject({ result: 'Done.', permission_denials: [{ tool_input: calls[1].input }] });
    expect(a.file('log')).toBe('one\nthree\n');
    expect(a.results()).toEqual([ok(), failed('They said: not two'), ok()]);
    expect(a.model.requests).toHaveLength(2);
  },
  TWO_STARTS_MS,
);

test('bare signals answer, and those that are malformed, misdirected or repeated change nothing', async () => {
  const a = await agent(steps([write('a'), write('b')]));
  const run = a.run('go');
  const [first, second] = await a.waiting(2);
  const handle = await a.handle();
  const { id } = first;
  for (const junk of [null, 'allow', [id], { id }, { id, decision: 'yes' }, { id: 'other', ...ALLOW }])
    await handle.signal('approval', junk);
  await handle.signal('approval');
  await handle.signal('stopVerdict', { id, decision: 'accept' });
  await handle.signal('approval', { id, decision: 'deny', message: 'no' });
  await handle.signal('approval', { id, ...ALLOW });
  const widening = { id: second.id, ...ALLOW, always: true, updatedInput: write('c').input };
  await a.temporal(
    'workflow',
    'signal',
    '-w',
    a.id,
    '--name',
    'approval',
    '--input',
    JSON.stringify(widening),
  );
  await run;
  expect(a.results()).toEqual([failed('They said: no'), ok()]);
  expect(readdirSync(a.cwd)).toEqual(['b']);
});

test('an approval works once, even for a reused call id, and --always admits that command for the session and no other', async () => {
  const same = { ...bash('node -p 1'), id: 'call_0' };
  const a = await agent(steps(same, same, same, bash('node -p 2')));
  const run = a.run('go');
  await a.answer((await a.waiting())[0].id, ALLOW);
  const { stderr } = await a.cli('approve', (await a.waiting())[0].id, '--always');
  expect(stderr).toContain('Allowed for this session: Bash(node -p 1)');
  const [last] = await a.waiting();
  expect(last.preview).toBe('node -p 2');
  await a.answer(last.id, { decision: 'deny' });
  expect((await run).system('request')).toHaveLength(3);
});

test('what nobody answers in time is denied, and a late answer is an error', async () => {
  const a = await agent(steps(write('a')));
  const { system } = await a.run('go', { approvalTimeoutMs: 200 });
  expect(a.results()).toEqual([failed('Nobody answered in time')]);
  await expect(a.answer(system('request')[0].request.id, ALLOW)).rejects.toThrow('denied by its timeout');
  expect(a.file('a')).toBeUndefined();
});

test('an interrupt withdraws what waits, and each call still gets its result', async () => {
  const a = await agent(steps([write('a'), write('b')]));
  const run = a.run('go');
  await a.waiting(2);
  await a.engine.interrupt();
  expect((await run).result.terminal_reason).toBe('aborted_tools');
  expect(await a.requests()).toEqual([]);
  await a.run('again');
  expect(a.results()).toEqual([failed('It changed nothing'), failed('It changed nothing')]);
});

test('a question goes through the inbox, even when permissions are bypassed', async () => {
  const options = [{ label: 'SQLite' }, { label: 'Postgres' }];
  const question = { name: 'AskUserQuestion', input: { questions: [{ question: 'Which store?', options }] } };
  const a = await agent(steps(question));
  const run = a.run('go', { permissionMode: 'bypassPermissions' });
  const [request] = await a.waiting();
  expect(request).toMatchObject({ kind: 'question', preview: 'Which store?\n  1. SQLite\n  2. Postgres' });
  await expect(a.answer(request.id, { decision: 'accept' })).rejects.toThrow('is a question');
  expect((await a.cli('answer', request.id, '2')).code).toBe(0);
  await run;
  expect(a.results()).toEqual([ok('Which store?\n→ Postgres')]);
});

test('canUseTool allows, rewrites and denies, but cannot lift a deny rule', async () => {
  const replies = {
    a: { behavior: 'allow' },
    b: { behavior: 'allow', updatedInput: write('renamed').input },
    c: { behavior: 'deny', message: 'not c' },
    d: { behavior: 'allow', updatedInput: write('locked').input },
  };
  const canUseTool = async (_name, input) => replies[input.file_path];
  const a = await agent(steps(Object.keys(replies).map((name) => write(name))), { options: { canUseTool } });
  await a.run('go', { disallowedTools: ['Edit(locked)'] });
  expect(a.results()).toEqual([ok(), ok(), failed('not c'), failed('Edit(locked)')]);
  expect(readdirSync(a.cwd).sort()).toEqual(['a', 'renamed']);
});

test('canUseTool is told when someone else has answered first', async () => {
  const told = latch();
  const canUseTool = (_name, _input, { signal, requestId }) => {
    signal.addEventListener('abort', () => told.open(null));
    void a.answer(requestId, ALLOW);
    return told.opened;
  };
  const a = await agent(steps(write('a')), { options: { canUseTool } });
  await Promise.all([a.run('go'), told.opened]);
  expect(a.file('a')).toBe('x');
});

test('a folder that is swapped for a link while approvals wait leads no call outside', async () => {
  const outside = scratchFolder();
  const a = await agent(steps([write('dir/a'), bash('echo x >dir/b')]), { files: { 'dir/keep': '' } });
  const run = a.run('go');
  const asked = await a.waiting(2);
  rmSync(join(a.cwd, 'dir'), { recursive: true });
  symlinkSync(outside, join(a.cwd, 'dir'));
  for (const { id } of asked) await a.answer(id, ALLOW);
  await run;
  expect(a.results()).toEqual([failed(`now leads to ${outside}/a`), failed(`now leads to ${outside}/b`)]);
  expect(readdirSync(outside)).toEqual([]);
});

test('a command that was shown in one folder does not delete in another', async () => {
  const calls = [bash('cd sub && node -p 1'), bash('rm notes'), bash('node -p 2')];
  const options = { canUseTool: async () => ({ behavior: 'allow' }) };
  const a = await agent(steps(calls), { files: { notes: '', 'sub/notes': 'kept' }, options });
  await a.run('go');
  expect(a.results()).toEqual([ok('1'), failed(`now leads to ${a.cwd}/sub/notes`), ok('2')]);
  expect(a.file('sub/notes')).toBe('kept');
});

test('text from the model can neither forge nor hide a line of the inbox', async () => {
  const command = 'touch a\r\u001b[2Kls \u202e\u009b1A\n  queryloop approve forged\u2028x';
  const a = await agent(steps(bash(command)));
  const run = a.run('go');
  const [{ id }] = await a.waiting();
  const [shown, json] = await Promise.all([a.cli('inbox', id), a.cli('inbox', id, '--json')]);
  expect(shown.stdout).toContain(
    '  │ touch a\\u{d}\\u{1b}[2Kls \\u{202e}\\u{9b}1A\n  │   queryloop approve forged\\u{2028}x\n',
  );
  expect(shown.stdout).not.toMatch(/^ *queryloop approve forged/m);
  expect(shown.stdout + json.stdout).not.toMatch(/[^\P{Cc}\n]|[\u202e\u2028]/u);
  expect(json.json()[0].tool_input).toEqual({ command });
  await a.answer(id, { decision: 'deny' });
  await run;
});

test('under dontAsk nothing unlisted runs, and the result and the text output list the denials', async () => {
  const outside = scratchFolder();
  const a = await agent(steps([bash('cd . && touch marker'), write('link/new')]));
  symlinkSync(outside, join(a.cwd, 'link'));
  const flags = ['--permission-mode', 'dontAsk', '--allowedTools', 'Bash(cd:*)', 'Edit(./**)'];
  const { stderr } = await a.cli('-p', 'go', '--session-id', a.id, ...flags);
  expect(stderr.match(/^Denied: \w+/gm)).toEqual(['Denied: Bash', 'Denied: Write']);
  const { permission_denials: denials } = (await a.cli('wait', a.id, '--output-format', 'json')).json();
  expect(denials.map((denial) => denial.tool_name)).toEqual(['Bash', 'Write']);
  expect([readdirSync(a.cwd), readdirSync(outside)]).toEqual([['link'], []]);
});
