import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { query } from '../../client/index.js';
import { bash, byPrompt, delegate, steps } from '../people/support.js';
import { agent, collect, git } from '../support/agent.js';
import { noSandbox } from '../support/programs.js';
import { scratchFolder } from '../support/tool-context.js';

beforeEach(({ skip }) => skip(...noSandbox()));

const SANDBOX = { sandbox: true, permissionMode: 'bypassPermissions' };
const attempts = (commands) =>
  bash(commands.map((command) => `(${command}) >/dev/null 2>&1 && echo yes || echo no`).join('\n'));

test("a confined command, a subagent's too, can neither write outside nor reach the stack or its store", async () => {
  const outside = scratchFolder();
  let probe;
  const a = await agent(
    byPrompt({
      child: (request) => steps(probe)(request),
      go: (request) => steps(probe, delegate('child'))(request),
    }),
  );
  await a.cli('up');
  const { address } = (await a.cli('status', '--json')).json();
  probe = attempts([
    'echo x >inside',
    `echo x >${outside}/escaped`,
    `exec 5<>/dev/tcp/${address.replace(':', '/')}`,
    `test -e ${a.env.QUERYLOOP_HOME}/stack`,
    process.platform === 'linux' ? `test -e /proc/${process.pid}` : `kill -0 ${process.pid}`,
  ]);
  await a.run('go', SANDBOX);
  expect([a.results(1), a.results(3)].flat().map(({ text }) => text)).toEqual([
    'yes\nno\nno\nno\nno',
    'yes\nno\nno\nno\nno',
  ]);
  expect([readdirSync(outside), a.file('inside')]).toEqual([[], 'x\n']);

  const open = await agent(steps(probe));
  await open.run('go', { permissionMode: 'bypassPermissions' });
  expect(open.results()[0].text).toBe('yes\nyes\nyes\nyes\nyes');
});

test.each([
  ['the top of a repository', '.', false],
  ['a subfolder', 'sub', false],
  ['a worktree', '.', true],
  ["a worktree's subfolder", 'sub', true],
])(
  "a confined command commits from %s, but cannot change git's hooks or settings",
  async (_name, folder, worktree) => {
    const commit =
      'echo x >new && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm confined';
    const script = (request) =>
      steps([bash(commit), attempts([`touch ${a.cwd}/.git/hooks/pre-commit`, 'git config core.pager x'])])(
        request,
      );
    const a = await agent(script, { files: { 'sub/old': 'x' }, repository: true });
    const options = { ...SANDBOX, worktree, cwd: join(a.cwd, folder), env: a.env };
    const { result } = await collect(query({ prompt: 'go', options }));
    expect(a.results().map(({ text }) => text)).toEqual(['(no output)', 'no\nno']);
    expect(git(a.cwd, 'show', '--format=%s', '--name-only', result.worktree?.branch ?? 'HEAD')).toBe(
      `confined\n\n${join(folder, 'new')}`,
    );
  },
);
