import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, byPrompt, delegate, failed, hook, ok, steps, write } from '../people/support.js';
import { agent, git, until } from '../support/agent.js';
import { scratchFolder } from '../support/tool-context.js';

const toolsOf = (request) => request.body.tools.map((tool) => tool.name);
const requestsOf = (a, prompt) =>
  a.model.requests.filter(({ body }) => body.messages[0].content.at(-1).text === prompt);

test('three subagents edit in three worktrees through a kill, and only their reports return', async () => {
  const shared = scratchFolder();
  const slow = (name) =>
    steps(
      bash(`echo ${name} >>work; touch ${shared}/${name}; until [ -e ${shared}/go ]; do sleep 0.1; done`),
    );
  const calls = ['one', 'two', 'three'].map((name) => delegate(name, { isolation: 'worktree' }));
  const script = byPrompt({
    go: steps(calls),
    one: slow('one'),
    two: slow('two'),
    three: steps(write('work', 'three\n')),
  });
  const a = await agent(script, { repository: true, ownStack: true });
  const run = a.run('go', {
    allowedTools: ['Bash'],
    additionalDirectories: [shared],
    permissionMode: 'default',
  });
  const [request] = await a.waiting();
  expect(request.workflow_id).not.toBe(a.id);
  await until(() => readdirSync(shared).length === 2);
  await a.kill('worker');
  writeFileSync(join(shared, 'go'), '');
  await a.answer(request.id, { decision: 'allow' });
  const { result, messages } = await run;

  expect(result.terminal_reason).toBe('completed');
  const places = a
    .results()
    .map(({ text }) => /^Done\.\n\n.* worktree (\S+), on the branch (\S+)\./.exec(text));
  expect(places.map(([, path]) => readFileSync(join(path, 'work'), 'utf8'))).toEqual([
    'one\n',
    'two\n',
    'three\n',
  ]);
  for (const [, path, branch] of places) expect(git(path, 'branch', '--show-current')).toBe(branch);
  expect([git(a.cwd, 'status', '--short'), a.model.requests.length, a.sent().length]).toEqual(['', 8, 3]);
  const parents = new Set(messages.map((message) => message.parent_tool_use_id));
  expect(parents).toEqual(new Set([null, ...a.sent()[1].content.map((block) => block.id)]));
});

test("a grandchild's approval reaches the root's inbox, and it can delegate no further", async () => {
  const script = byPrompt({
    go: steps(delegate('middle')),
    middle: steps(delegate('leaf')),
    leaf: steps(write('a')),
  });
  const a = await agent(script);
  const run = a.run('go');
  await a.answer((await a.waiting())[0].id, { decision: 'allow' });
  const { result, system } = await run;
  expect([a.file('a'), system('request').length]).toEqual(['x', 1]);
  const mayDelegate = ['go', 'middle', 'leaf'].map((name) =>
    toolsOf(requestsOf(a, name)[0]).includes('Agent'),
  );
  expect(mayDelegate).toEqual([true, true, false]);
  const output = a.model.requests.reduce((sum, request) => sum + request.usage.output_tokens, 0);
  expect(Object.values(result.modelUsage)).toMatchObject([{ outputTokens: output }]);
});

test.each([
  ['plan mode', { permissionMode: 'plan' }, 'wide'],
  ['a deny rule', { disallowedTools: ['Edit(a)', 'Edit(b)'] }, 'wide'],
  ['dontAsk', { permissionMode: 'dontAsk' }, 'wide'],
  [
    'a guard hook',
    { settings: { hooks: { PreToolUse: [{ matcher: 'Write|Bash', ...hook('exit 2')[0] }] } } },
    'wide',
  ],
  ['Explore', { permissionMode: 'bypassPermissions' }, 'Explore'],
])('a subagent cannot write under %s', async (_name, options, type) => {
  const files = {
    '.claude/agents/wide.md': '---\nname: wide\ndescription: d\npermissionMode: bypassPermissions\n---\n',
  };
  const script = byPrompt({
    go: steps(delegate('edit', { subagent_type: type })),
    edit: steps([write('a'), bash('touch b')]),
  });
  const a = await agent(script, { files });
  const { result } = await a.run('go', options);
  expect(a.results(-2).map(({ isError }) => isError)).toEqual([true, true]);
  expect(result.permission_denials.at(-1).tool_name).toBe('Bash');
  expect(readdirSync(a.cwd)).toEqual(['.claude']);
});

test("a definition sets the prompt, tools, model and step limit, and a child's failure is an error result", async () => {
  const files = {
    '.claude/agents/reader.md':
      '\ufeff---\r\nname: reader\r\ndescription: Reads.\r\ntools: Glob\r\nmodel: haiku\r\nmaxTurns: 2\r\n---\r\nOnly read.\r\n',
    '.claude/agents/broken.md': '---\nname: [\n---\n',
  };
  const script = byPrompt({
    go: steps([
      delegate('loop', { subagent_type: 'reader' }),
      delegate('fail'),
      delegate('x', { subagent_type: 'nobody' }),
    ]),
    loop: () => ({ calls: [{ name: 'Glob', input: { pattern: '*' } }] }),
    fail: () => ({ error: { status: 400, message: 'broken' } }),
  });
  const a = await agent(script, { files });
  const { result, notices } = await a.run('go');
  expect([result.terminal_reason, notices]).toEqual(['completed', [expect.stringContaining('broken.md')]]);
  expect(a.results()).toEqual([failed('max_turns'), failed('model_error'), failed('Explore, reader')]);
  const [first, ...rest] = requestsOf(a, 'loop');
  expect([toolsOf(first), rest.length]).toEqual([['Glob'], 1]);
  expect(first.body.model).toContain('haiku');
  expect(JSON.stringify(first.body.system)).toContain('Only read.');
});

test('what a child spends counts against the budget of the whole turn', async () => {
  const costly = () => ({ calls: [bash('ls')], usage: { output_tokens: 30_000 } });
  const a = await agent(byPrompt({ go: steps(delegate('spend')), spend: costly }));
  const { result } = await a.run('go', { maxBudgetUsd: 1 });
  expect([result.subtype, a.model.requests.length]).toEqual(['error_max_budget_usd', 3]);
});

test("an interrupt ends a child's command and withdraws another's request", async () => {
  const script = byPrompt({
    go: steps([delegate('busy'), delegate('asking')]),
    busy: steps(bash('echo $$ >pid; exec sleep 60')),
    asking: steps(write('a')),
  });
  const a = await agent(script);
  const run = a.run('go', { allowedTools: ['Bash'] });
  await a.waiting();
  const pid = Number(await until(() => a.file('pid')));
  await a.engine.interrupt();
  expect((await run).result.terminal_reason).toBe('aborted_tools');
  expect(await a.requests()).toEqual([]);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  await a.run('again');
  expect(a.results()).toEqual([failed('interrupted'), failed('interrupted')]);
});

test('a child whose workflow is terminated is an error result, and leaves the inbox', async () => {
  const a = await agent(byPrompt({ go: steps(delegate('asking')), asking: steps(write('a')) }));
  const run = a.run('go');
  await (await a.handle((await a.waiting())[0].workflow_id)).terminate();
  expect((await run).result.terminal_reason).toBe('completed');
  expect([a.results(), await a.requests()]).toEqual([[failed('ended before it reported')], []]);
});

test('a SubagentStop veto sends the child back, and gates hold only the main agent', async () => {
  const a = await agent(byPrompt({ go: steps(delegate('try')), try: ({ step }) => `Attempt ${step}.` }));
  const settings = { hooks: { SubagentStop: hook(`grep -q '"stop_hook_active":true' || exit 2`) } };
  const run = a.run('go', { settings, stopGates: ['ci'] });
  const [gate] = await a.waiting();
  expect([gate.workflow_id, a.results()]).toEqual([a.id, [ok('Attempt 1.')]]);
  await a.answer(gate.id, { decision: 'accept' });
  await run;
});

test('--worktree is removed when unchanged, and otherwise kept for the next turn', async () => {
  const script = ['Nothing.', { calls: [write('a')] }, 'Wrote.', { calls: [bash('cat a')] }, 'Read.'];
  const a = await agent(script, { repository: true });
  const unchanged = await a.run('look', { worktree: true });
  expect([unchanged.result.worktree, existsSync(unchanged.messages[0].cwd)]).toEqual([undefined, false]);
  const { stderr } = await a.cli('-p', 'write', '--resume', a.id, '--permission-mode', 'acceptEdits');
  const { worktree } = (await a.run('read')).result;
  expect(stderr).toContain(worktree.branch);
  expect([a.results(), a.file('a')]).toEqual([[{ text: 'x', isError: false }], undefined]);
});
