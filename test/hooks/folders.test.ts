import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hook } from '../people/support.js';
import { agent, git } from '../support/agent.js';

const SETTINGS = JSON.stringify({ hooks: { Stop: hook('echo "$CLAUDE_PROJECT_DIR $PWD" >>"$LOG"') } });

async function placesOf(a, options) {
  await a.run('go', { trust: true, settings: { env: { LOG: join(a.cwd, 'log') } }, ...options });
  return a.file('log').replaceAll(a.cwd, '').split('\n').slice(0, -1).sort();
}

test("each folder's hook runs in that folder, with it as CLAUDE_PROJECT_DIR", async () => {
  const files = { '.claude/settings.json': SETTINGS, 'pkg/.claude/settings.json': SETTINGS };
  const a = await agent(['Done.'], { files, repository: true });
  expect(await placesOf(a, { cwd: join(a.cwd, 'pkg') })).toEqual([' ', '/pkg /pkg']);
});

test("under --worktree, a hook from further up runs in the worktree's copy of its folder", async () => {
  const files = { '.claude/settings.json': SETTINGS, 'pkg/a': '' };
  const a = await agent(['Done.'], { files, repository: true });
  expect(await placesOf(a, { cwd: join(a.cwd, 'pkg'), worktree: true })).toEqual([
    expect.stringMatching(/^ \/\.claude\/worktrees\/session-\w+$/),
  ]);
});

test('a session that starts in a worktree runs a hook once, though both checkouts list it', async () => {
  const a = await agent(['Done.'], { files: { '.claude/settings.json': SETTINGS }, repository: true });
  git(a.cwd, 'worktree', 'add', '-q', '.claude/worktrees/one');
  expect(await placesOf(a, { cwd: join(a.cwd, '.claude/worktrees/one') })).toEqual([
    '/.claude/worktrees/one /.claude/worktrees/one',
  ]);
});
