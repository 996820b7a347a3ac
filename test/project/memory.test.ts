import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadMemory, nestedMemory, renderMemory } from '../../activities/project/memory.js';
import { project, savedOnWindows } from './scratch.js';

const texts = (memory) => memory.files.map(({ text }) => text);

const LAYERS = {
  'home/.claude/CLAUDE.md': 'user',
  'home/.claude/rules/a.md': 'user rule',
  'repo/CLAUDE.md': savedOnWindows('top\nline two\n'),
  'repo/AGENTS.md': 'unused',
  'repo/app/CLAUDE.md': 'app',
  'repo/app/.claude/CLAUDE.md': 'dot',
  'repo/app/CLAUDE.local.md': 'local',
  'repo/app/.claude/rules/deep/b.md': '---\ndescription: a: b\n---\nrule',
};

test('instructions load from the most general to the most particular', async () => {
  const { where } = project(LAYERS, 'repo/app');
  expect(texts(await loadMemory(where))).toEqual([
    'user',
    'user rule',
    'top\nline two',
    'app',
    'dot',
    'local',
    'rule',
  ]);
});

test('sources and excludes leave files out', async () => {
  const { where } = project(LAYERS, 'repo/app');
  expect(texts(await loadMemory({ ...where, sources: [] }))).toEqual([]);
  expect(texts(await loadMemory({ ...where, sources: ['local'] }))).toEqual(['local']);
  const excludes = ['**/repo/CLAUDE.md', '**/.claude/**'];
  expect(texts(await loadMemory({ ...where, excludes }))).toEqual(['app', 'local']);
});

test("AGENTS.md stands in for CLAUDE.md, and the user's own file does not count as the project's", async () => {
  const { where } = project({ 'home/.claude/CLAUDE.md': 'user', 'home/app/AGENTS.md': 'agents' }, 'home/app');
  expect(texts(await loadMemory(where))).toEqual(['user', 'agents']);
  expect(texts(await loadMemory({ ...where, sources: ['project'] }))).toEqual(['agents']);
});

test('imports end at cycles and after four hops', async () => {
  const { where, short } = project({
    'repo/CLAUDE.md': 'See @docs/1.md.',
    'repo/docs/1.md': '@../CLAUDE.md @2\\ b.md',
    'repo/docs/2 b.md': '@3.md#part',
    'repo/docs/3.md': '@4.md',
    'repo/docs/4.md': '@5.md @gone.md @someone',
    'repo/docs/5.md': 'too deep',
  });
  const { files, notices } = short(await loadMemory(where));
  expect(files.map(({ path }) => path)).toEqual(
    ['CLAUDE.md', 'docs/1.md', 'docs/2 b.md', 'docs/3.md', 'docs/4.md'].map((name) => `repo/${name}`),
  );
  expect(notices).toEqual([
    'Skipped repo/docs/5.md: it is more than 4 imports deep.',
    'Skipped repo/docs/gone.md: repo/docs/4.md imports it, but it does not exist.',
  ]);
});

test('code, comments and addresses import nothing', async () => {
  const text =
    '`x @a.md y` ``x ` @a.md `` me@a.md <!-- @a.md -->\n````\n```\n@a.md\n````\n~~~\n@a.md\n~~~\n@b.md';
  const { where } = project({ 'repo/CLAUDE.md': text, 'repo/a.md': 'a', 'repo/b.md': 'b' });
  expect(texts(await loadMemory(where))).toEqual([text, 'b']);
});

test("a repository cannot bring in outside or denied files, while the user's file can import any", async () => {
  const { where, short } = project({
    'home/.claude/CLAUDE.md': '@~/mine.md',
    'home/mine.md': 'mine',
    'home/private/key.md': 'private',
    'repo/CLAUDE.md': '@~/private/key.md @link.md @.git/config @.env',
    'repo/.env': 'private',
    'repo/link.md': { link: 'home/private/key.md' },
    'repo/CLAUDE.local.md': { link: 'home/private/key.md' },
    'repo/.claude/rules': { link: 'home/private' },
  });
  const memory = short(await loadMemory({ ...where, mayRead: (path) => !path.endsWith('.env') }));
  expect(memory.files.map(({ path }) => path)).toEqual([
    'home/.claude/CLAUDE.md',
    'home/mine.md',
    'repo/CLAUDE.md',
  ]);
  const outside = (path) => `Skipped ${path}: a project's file may not bring in one from outside repo.`;
  expect(memory.notices).toEqual([
    outside('home/private/key.md'),
    outside('repo/link.md'),
    'Skipped repo/.git/config: it is inside .git.',
    'Skipped repo/.env: reading it is denied.',
    outside('repo/CLAUDE.local.md'),
    outside('repo/.claude/rules'),
  ]);
});

test('a home that is kept in git is not the repository of a project inside it', async () => {
  const { where } = project(
    { 'home/.git/HEAD': '', 'home/key': 'private', 'home/app/CLAUDE.md': '@~/key' },
    'home/app',
  );
  expect(texts(await loadMemory(where))).toEqual(['@~/key']);
});

test('files that are too large or not UTF-8 are named', async () => {
  const { where, short } = project({
    'repo/CLAUDE.md': Buffer.from('\ufeffhello', 'utf16le'),
    'repo/.claude/rules/a.md': 'a'.repeat(300_000),
    'repo/.claude/rules/b.md': 'b'.repeat(200_000),
    'repo/.claude/rules/c.md': 'c'.repeat(200_000),
    'repo/.claude/rules/loop': { link: 'repo/.claude/rules' },
  });
  expect(short((await loadMemory(where)).notices)).toEqual([
    'Skipped repo/CLAUDE.md: it is not UTF-8 text; save it as UTF-8.',
    'Skipped repo/.claude/rules/a.md: it is larger than 256 KiB.',
    'Skipped repo/.claude/rules/c.md: the instructions would pass 300000 characters in all.',
  ]);
});

test('a worktree does not repeat the instructions of the checkout around it', async () => {
  const root = 'repo/.claude/worktrees/w';
  const { where } = project(
    { 'repo/CLAUDE.md': 'same', [`${root}/CLAUDE.md`]: 'same', [`${root}/.git`]: '' },
    root,
  );
  expect(texts(await loadMemory(where))).toEqual(['same']);
});

test('nested instructions and matching rules arrive once, when a file is touched', async () => {
  const { where, top } = project({
    'repo/CLAUDE.md': 'top',
    'repo/src/CLAUDE.md': 'src',
    'repo/src/api/AGENTS.md': 'api',
    'repo/docs/CLAUDE.md': 'docs',
    'repo/.claude/rules/ts.md': '---\npaths: **/*.{ts,tsx}, lib/\n---\nts',
    'repo/.claude/rules/py.md': savedOnWindows('---\npaths:\n  - *.py\n---\npy'),
    'other/CLAUDE.md': 'other',
  });
  const first = await loadMemory(where);
  const given = new Set(first.files.map(({ path }) => path));
  const touch = async (path) => {
    const memory = await nestedMemory(where, join(top, path), given);
    for (const file of memory.files) given.add(file.path);
    return [...texts(memory), ...memory.notices];
  };
  expect(texts(first)).toEqual(['top']);
  expect(await touch('repo/src/api/a.ts')).toEqual(['ts', 'src', 'api']);
  expect(await touch('repo/src/api/b.ts')).toEqual([]);
  expect(await touch('other/a.py')).toEqual([]);
  expect(await touch('repo/src/a.py')).toEqual(['py']);
});

test('a workspace reached through a link finds nested instructions by their real path', async () => {
  const { where, top } = project({ 'repo/src/CLAUDE.md': 'src', alias: { link: 'repo' } });
  const memory = await nestedMemory(
    { ...where, root: join(top, 'alias') },
    join(top, 'repo/src/a.ts'),
    new Set(),
  );
  expect(memory).toEqual({ files: [{ path: join(top, 'repo/src/CLAUDE.md'), text: 'src' }], notices: [] });
});

test('without a repository, nested instructions may import from anywhere in the workspace', async () => {
  const { where } = project({ 'app/src/CLAUDE.md': '@../style.md', 'app/style.md': 'style' }, 'app');
  expect(texts(await nestedMemory(where, 'src/a.ts', new Set()))).toEqual(['@../style.md', 'style']);
});

test('a flood of notices is cut short', async () => {
  const { where } = project({ 'repo/CLAUDE.md': Array.from({ length: 50 }, (_, n) => `@${n}.md`).join(' ') });
  expect((await loadMemory(where)).notices.slice(20)).toEqual(['And 30 more notices about project files.']);
});

test('rendering names each file, and no files give no text', () => {
  expect(renderMemory([])).toBe('');
  expect(renderMemory([{ path: '/a.md', text: 'A' }])).toContain(
    '<instructions file="/a.md">\nA\n</instructions>',
  );
});
