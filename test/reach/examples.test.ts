import { mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { inbox } from '../../client/index.js';
import { byPrompt, delegate, ok, serve, steps, write } from '../people/support.js';
import { agent, until } from '../support/agent.js';
import { scratchFolder } from '../support/tool-context.js';
import { runProgram } from './programs.js';

/** The first program on a page, in a project that has queryloop installed. */
function openingExample(page, adapt = (code) => code) {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(resolve('.'), join(folder, 'node_modules/queryloop'));
  symlinkSync(resolve('node_modules/zod'), join(folder, 'node_modules/zod'));
  const [, code] = /```[jt]s\n(.*?)```/s.exec(readFileSync(page, 'utf8'));
  writeFileSync(join(folder, 'example.mjs'), adapt(code));
  return join(folder, 'example.mjs');
}

test('test-gated.js finishes only when the tests pass', async () => {
  const files = { 'package.json': JSON.stringify({ scripts: { test: 'test -f fixed' } }) };
  const env = { npm_config_update_notifier: 'false' };
  const a = await agent(['Done, I think.', { calls: [write('fixed')] }, 'Fixed.'], { files, env });
  expect(await runProgram('examples/test-gated.js', a)).toMatchObject({
    code: 0,
    stdout: 'Fixed.\n',
    stderr: 'The tests fail, so the agent goes on.\n',
  });
});

test('webhook-notifier.js exits, and the webhook then gets the command that answers', async () => {
  const webhook = await serve();
  const a = await agent(steps(write('a')));
  const { code, stdout } = await runProgram('examples/webhook-notifier.js', a, webhook.url, 'go');
  const {
    message,
    session_id: id,
    request_id: request,
  } = JSON.parse((await until(() => webhook.seen[0])).body);
  expect({ code, stdout }).toEqual({ code: 0, stdout: `Started. Follow it with: queryloop attach ${id}\n` });
  expect(await inbox({ env: a.env })).toContainEqual(expect.objectContaining({ id: request }));
  await a.cli(...message.split('queryloop ').at(-1).split(' '));
  expect([(await a.cli('wait', id)).stdout, a.file('a')]).toEqual(['Done.\n', 'x']);
});

test('custom-tool.js files a ticket and exits', async () => {
  const input = { title: 'Remove the hack', details: 'src/a.js:3' };
  const a = await agent(steps({ name: 'file_ticket', input }));
  expect(await runProgram('examples/custom-tool.js', a)).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(readdirSync(join(a.cwd, 'tickets')).map((name) => JSON.parse(a.file(`tickets/${name}`)))).toEqual([
    input,
  ]);
});

test('fan-out.js leaves a worktree for each task', async () => {
  const tasks = ['first', 'second'].map((task) => delegate(task, { isolation: 'worktree' }));
  const script = byPrompt({ '- second': steps(tasks), first: steps(write('a')), second: steps(write('b')) });
  const a = await agent(script, { repository: true });
  const { code, stderr } = await runProgram('examples/fan-out.js', a, 'first', 'second');
  expect([code, stderr.match(/^\[toolu_\w+\] Write/gm).length]).toEqual([0, 2]);
  expect(readdirSync(join(a.cwd, '.claude/worktrees'))).toHaveLength(2);
});

test('the opening example of docs/testing.md passes', async () => {
  const a = await agent([], { files: { 'notes.txt': 'kept' } });
  expect(await runProgram(openingExample('docs/testing.md'), a)).toMatchObject({ code: 0 });
  expect(a.file('notes.txt')).toBe('kept');
});

test('the opening example of docs/custom-tools.md refunds an order', async () => {
  const shop = await serve();
  const script = steps({ name: 'refund', input: { orderId: '1042' } });
  const a = await agent(script, { env: { QUERYLOOP_TASK_QUEUE: 'shop' } });
  const worker = openingExample('docs/custom-tools.md', (code) => {
    expect(code.match(/https?:\/\/[^/]+/g)).toEqual(['https://shop.example.com']);
    return code.replace('https://shop.example.com', shop.url);
  });
  void runProgram(worker, a);
  const [, prompt] = /^QUERYLOOP_TASK_QUEUE=shop queryloop run "(.*)" --allowedTools refund$/m.exec(
    readFileSync('docs/custom-tools.md', 'utf8'),
  );
  expect((await a.cli('run', prompt, '--allowedTools', 'refund')).code).toBe(0);
  expect([shop.seen, a.results()]).toEqual([
    [{ path: '/orders/1042/refund', body: '' }],
    [ok('Refunded 1042.')],
  ]);
});
