import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { bash, failed, hook, ok, serve, steps } from '../people/support.js';
import { agent, until } from '../support/agent.js';

const use = (name, input = {}) => ({ name, input });
const UNTIL_GO = 'until [ -e go ]; do sleep 0.1; done';

test('memory and skills load up front, and what is found later leaves the prefix as it was', async () => {
  const files = {
    'CLAUDE.md': '\ufeffUse tabs.\r\n@more.md\r\n',
    'more.md': 'Be brief. @CLAUDE.md',
    'api/CLAUDE.md': 'Validate bodies.',
    'api/a.ts': 'a',
    '.claude/skills/release/SKILL.md': '---\ndescription: Cuts a release.\n---\nTag $ARGUMENTS now.',
  };
  const read = use('Read', { file_path: 'api/a.ts' });
  const script = steps(read, use('Skill', { skill: 'release', args: 'v2' }), read);
  const a = await agent(script, { files, model: { thinking: true } });
  await a.run('go');
  writeFileSync(join(a.cwd, 'CLAUDE.md'), 'Use spaces.');
  await a.run('again');

  const texts = [
    'Use tabs.',
    'Be brief.',
    'Cuts a release.',
    'Validate bodies.',
    'Tag v2 now.',
    'Use spaces.',
  ];
  const counts = (index) => texts.map((text) => JSON.stringify(a.sent(index)).split(text).length - 1);
  expect([counts(0), counts(-1)]).toEqual([
    [1, 1, 1, 0, 0, 0],
    [1, 1, 1, 1, 1, 1],
  ]);
  const parts = a.model.requests.map(({ body }) =>
    [body.system, body.tools, ...body.messages].map((part) =>
      JSON.stringify(part, (key, value) => (key === 'cache_control' ? undefined : value)),
    ),
  );
  for (const earlier of parts) expect(parts.at(-1).slice(0, earlier.length)).toEqual(earlier);
});

test('a turn waits for a background command through a kill, with no model call and no Stop hook', async () => {
  const build = bash(`echo x >>runs; ${UNTIL_GO}; echo built; exit 3`, { run_in_background: true });
  const a = await agent(steps(build), { ownStack: true });
  const run = a.run('go', { allowedTools: ['Bash'], settings: { hooks: { Stop: hook('echo x >>stops') } } });
  await until(() => a.model.requests.length === 2);
  await until(async () => JSON.stringify(await a.histories()).includes('awaitTasks'));
  await a.kill('worker');
  writeFileSync(join(a.cwd, 'go'), '');
  expect((await run).result.terminal_reason).toBe('completed');
  expect([a.model.requests.length, a.file('runs'), a.file('stops')]).toEqual([3, 'x\n', 'x\n']);
  expect(JSON.stringify(a.sent().at(-1))).toMatch(/code 3[^]*built/);
});

test('TaskStop ends a background command, and the turn then waits for nothing', async () => {
  const a = await agent([
    { calls: [bash('echo $$ >pid; exec sleep 60', { run_in_background: true })] },
    ({ results }) => ({
      blocks: [
        { wait: () => until(() => a.file('pid')) },
        use('TaskStop', { task_id: /\bb[\da-f]{11}\b/.exec(results[0].text)[0] }),
      ],
    }),
    'Done.',
  ]);
  expect((await a.run('go', { allowedTools: ['Bash'] })).result.result).toBe('Done.');
  expect(() => process.kill(Number(a.file('pid')), 0)).toThrow('ESRCH');
});

test('the official filesystem server works before and after a kill, and its hints grant nothing', async () => {
  const entry = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const files = {
    '.mcp.json': JSON.stringify({ mcpServers: { fs: { command: 'node', args: [entry, '.'] } } }),
  };
  const script = (request) => {
    const path = join(a.cwd, 'note');
    return steps(
      use('mcp__fs__write_file', { path, content: 'hello' }),
      use('mcp__fs__read_text_file', { path }),
    )(request);
  };
  const a = await agent(script, { files, ownStack: true, options: { trust: true } });
  const run = a.run('go', { allowedTools: ['mcp__fs__write_file'] });
  const [request] = await a.waiting();
  expect([request.tool_name, a.file('note')]).toEqual(['mcp__fs__read_text_file', 'hello']);
  await a.kill('worker');
  await a.answer(request.id, { decision: 'allow' });
  expect((await run).messages[0].mcp_servers).toMatchObject([{ name: 'fs', status: 'connected' }]);
  expect(a.results()).toEqual([ok('hello')]);
});

test('a dead server or an unusable schema costs only itself, and servers close with the turn', async () => {
  const tools = [
    { name: 'about', inputSchema: { type: 'object' } },
    { name: 'union', inputSchema: { type: 'object', oneOf: [{ properties: { a: { type: 'string' } } }] } },
    { name: 'invalid', inputSchema: { type: 'object', properties: { 'a b': { type: 'string' } } } },
  ];
  const mcpServers = {
    good: { command: 'node', args: [resolve('test/mcp/server.js')], env: { TOOLS: JSON.stringify(tools) } },
    dead: { command: './missing' },
  };
  const a = await agent(steps([use('mcp__good__about'), use('mcp__good__union', { a: 'x' })]));
  const { notices } = await a.run('go', { mcpServers, allowedTools: ['mcp__good'] });
  expect(new Set(notices.map((notice) => /dead|invalid/.exec(notice)?.[0]))).toEqual(
    new Set(['dead', 'invalid']),
  );
  const [first, second] = a.results().map(({ text }) => JSON.parse(text).pid);
  expect(second).toBe(first);
  await expect
    .poll(
      () =>
        Promise.resolve(first)
          .then((pid) => process.kill(pid, 0))
          .catch(() => false),
      { timeout: 30_000 },
    )
    .toBe(false);
});

test('WebFetch reaches a loopback server only once a rule or --always names it', async () => {
  const site = await serve((request, response) =>
    request.url === '/old'
      ? response.writeHead(302, { location: '/new' }).end()
      : response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>Title</h1>'),
  );
  const fetching = use('WebFetch', { url: `${site.url}/old` });
  const a = await agent(steps(fetching, fetching, fetching));
  const run = a.run('go');
  await a.answer((await a.waiting())[0].id, { decision: 'allow' });
  const [second] = await a.waiting();
  expect([a.results(), site.seen]).toEqual([[failed('private or local address')], []]);
  await a.answer(second.id, { decision: 'allow', always: true });
  await run;
  expect([a.results(-2), a.results()]).toEqual([[ok('# Title')], [ok('# Title')]]);
});
