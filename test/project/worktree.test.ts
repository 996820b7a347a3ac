import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorktree, releaseWorktree } from '../../activities/project/worktree.js';
import { UserError } from '../../protocol/user-error.js';
import { scratch } from './scratch.js';

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
    cwd,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
const branches = (repo) => git(repo, 'branch', '--format=%(refname:short)').split('\n');

function repository(files = {}) {
  const repo = scratch({ 'app/a.txt': 'a', '.gitignore': '*.log', ...files });
  git(repo, 'init', '-b', 'main');
  git(repo, 'add', '.');
  git(repo, 'commit', '-m', 'first');
  return repo;
}

test('three worktrees are made and removed at once, unseen by git status and by hooks', async () => {
  const repo = repository();
  for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change']) {
    writeFileSync(join(repo, '.git/hooks', hook), `#!/bin/sh\ntouch "${repo}/hook-ran"`, { mode: 0o755 });
  }
  const made = await Promise.all(['a', 'b', 'c'].map((name) => createWorktree(join(repo, 'app'), name, env)));
  const path = join(repo, '.claude/worktrees/a');
  const base = git(repo, 'rev-parse', 'HEAD');
  expect(made[0]).toEqual({ path, cwd: join(path, 'app'), branch: 'worktree-a', base, repository: repo });
  expect(made.map(({ cwd }) => readFileSync(join(cwd, 'a.txt'), 'utf8'))).toEqual(['a', 'a', 'a']);
  expect(git(repo, '--no-optional-locks', 'status', '--porcelain')).toBe('');
  const released = await Promise.all([...made, ...made].map((worktree) => releaseWorktree(worktree, env)));
  expect(released).toEqual(Array(6).fill({ kept: false }));
  expect([branches(repo), readdirSync(join(repo, '.claude/worktrees'))]).toEqual([['main'], []]);
  expect(existsSync(join(repo, 'hook-ran'))).toBe(false);
});

test.each([
  ['an edit', (path) => writeFileSync(join(path, 'app/a.txt'), 'b')],
  ['an untracked file', (path) => writeFileSync(join(path, 'new'), '')],
  ['an ignored file', (path) => writeFileSync(join(path, 'report.log'), '')],
  ['a commit', (path) => git(path, 'commit', '--allow-empty', '-m', 'x')],
  [
    'a detached commit',
    (path) => [git(path, 'checkout', '--detach'), git(path, 'commit', '--allow-empty', '-m', 'x')],
  ],
])('a worktree with %s is kept, and found again after the repository moves on', async (_name, change) => {
  const repo = repository();
  git(repo, 'config', 'status.showUntrackedFiles', 'no');
  const worktree = await createWorktree(repo, 'w', env);
  change(worktree.path);
  git(repo, 'commit', '--allow-empty', '-m', 'later');
  expect(await createWorktree(repo, 'w', env)).toEqual(worktree);
  expect(await releaseWorktree(worktree, env)).toEqual({ kept: true });
  expect([existsSync(worktree.path), branches(repo)]).toEqual([true, ['main', 'worktree-w']]);
});

test('a checkout that git was killed in the middle of is made afresh', async () => {
  const repo = repository({ '.gitattributes': 'z.txt filter=die', 'z.txt': 'z' });
  // The wrapper gives git a process group, so that the filter can kill all of it and nothing else.
  const bin = scratch({
    git: `#!${process.execPath}\nconst run = require('child_process').spawn('git', process.argv.slice(2), { detached: true, stdio: 'inherit', env: { ...process.env, PATH: ${JSON.stringify(env.PATH)} } });\nrun.on('exit', (code) => process.exit(code ?? 1));`,
  });
  chmodSync(join(bin, 'git'), 0o755);
  git(repo, 'config', 'filter.die.smudge', 'kill -9 0');
  await expect(createWorktree(repo, 'w', { ...env, PATH: bin })).rejects.toThrow(UserError);
  expect(existsSync(join(repo, '.git/worktrees/w/locked'))).toBe(true);
  git(repo, 'config', '--unset', 'filter.die.smudge');
  const worktree = await createWorktree(repo, 'w', env);
  expect(readFileSync(join(worktree.path, 'z.txt'), 'utf8')).toBe('z');
  expect(await releaseWorktree(worktree, env)).toEqual({ kept: false });
});

test('commits survive the deletion of their folder', async () => {
  const repo = repository();
  const worktree = await createWorktree(repo, 'w', env);
  git(worktree.path, 'commit', '--allow-empty', '-m', 'work');
  rmSync(worktree.path, { recursive: true });
  expect(await releaseWorktree(worktree, env)).toEqual({ kept: true });
  await createWorktree(repo, 'w', env);
  expect(git(worktree.path, 'log', '-1', '--format=%s')).toBe('work');
});

test('a worktree made from inside another lies beside it, and starts at its commit', async () => {
  const repo = repository();
  const outer = await createWorktree(repo, 'outer', env);
  git(outer.path, 'commit', '--allow-empty', '-m', 'work');
  expect(await createWorktree(outer.cwd, 'inner', env)).toMatchObject({
    path: join(repo, '.claude/worktrees/inner'),
    base: git(outer.path, 'rev-parse', 'HEAD'),
  });
});

test('no repository, no commit, a bad name, a taken name and a linked folder are refused', async () => {
  const folder = scratch();
  await expect(createWorktree(folder, 'w', env)).rejects.toThrow(/needs a git repository/);
  git(folder, 'init');
  await expect(createWorktree(folder, 'w', env)).rejects.toThrow(/needs a commit/);
  const repo = repository();
  await expect(createWorktree(repo, '../w', env)).rejects.toThrow(/name may hold only/);
  mkdirSync(join(repo, '.claude/worktrees/w'), { recursive: true });
  await expect(createWorktree(repo, 'w', env)).rejects.toThrow(/already exists/);
  await expect(createWorktree(repository({ '.claude': { link: 'app' } }), 'w', env)).rejects.toThrow(
    /is a link/,
  );
});
