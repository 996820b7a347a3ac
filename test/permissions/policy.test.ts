import { describe, expect, test } from 'vitest';
import {
  confinementOf,
  decide,
  guardsOf,
  isCoveredBy,
  isToolHidden,
  matchesRule,
  narrowPolicy,
  withAllowRules,
} from '../../activities/permissions/index.js';
import { FILES, bash, file, policyIn, scratchFolders, verdict } from './scratch.js';

const scratch = scratchFolders();
const top = scratch({ ...FILES, 'ws/.claude/worktrees/one/src/a.ts': '', 'ws-link': '-> ws' });
const call = (tool, access, input = {}) => ({ tool, input, access, cwd: top });
const mcp = (tool, input) => call(tool, { type: 'opaque' }, input);
const fetch = (url) => call('WebFetch', { type: 'fetch', url }, { url });
const agent = (name, input) => call('Agent', { type: 'named', name }, input);

describe('paths', () => {
  const edits = { mode: 'acceptEdits' };
  const open = { allow: ['Read', 'Edit'] };
  test.each([
    ['allow', 'Read', 'src/a.ts', {}],
    ['allow', 'Read', 'loop', {}],
    ['allow', 'Read', '../skills/one/SKILL.md', {}],
    ['allow', 'Read', '../state/sessions/s/outputs/1.txt', {}],
    ['allow', 'Read', '../outside/note.txt', { additionalDirectories: ['../outside'] }],
    ['allow', 'Grep', '../outside', { allow: [`Read(/${top}/outside/**)`] }],
    ['ask', 'Read', '../outside/note.txt', {}],
    ['ask', 'Read', '../ws-other/x', {}],
    ['ask', 'Read', 'out/note.txt', {}],
    ['ask', 'Read', 'deep/../note.txt', {}],
    ['ask', 'Read', 'missing/../out/note.txt', {}],
    ['ask', 'Read', '../state/db', open],
    ['ask', 'Read', '../state/sessions/other/outputs/1.txt', open],
    ['ask', 'Read', '.state/db', { ...open, state: 'ws/.state' }],
    ['ask', 'Read', '/proc/self/environ', open],
    ['ask', 'Read', 'README.md', { ask: ['Read(*.md)'], mode: 'bypassPermissions' }],
    ['deny', 'Read', 'alias', { deny: ['Read(.env)'] }],
    ['deny', 'Read', '.env', { deny: ['Read(alias)', 'Read(/alias)'] }],
    ['deny', 'Read', 'src/.env', { deny: ['read(./.env)'] }],
    ['deny', 'Read', '../outside/.env', { deny: ['Read(**/.env)'] }],
    ['deny', 'Read', 'secrets/key.pem', { deny: ['Read(*.{pem,key})'] }],
    ['deny', 'Read', 'secrets/a\nb/.c', { deny: ['Read(secrets/*)'] }],
    ['deny', 'Read', 'secrets/key.pem', { deny: ['Grep(secrets/)'] }],
    ['deny', 'Read', 'app/(auth)/x', { deny: ['Read(**/(auth)/**)'] }],
    ['deny', 'Read', '.env', { deny: ['Read(file_path:.env)'] }],
    ['deny', 'Glob', 'secrets', { deny: ['Read(secrets/**)'] }],
    ['deny', 'Read', '../user/.ssh/id', { deny: ['Read(~/.ssh/**)'] }],
    ['deny', 'Read', '../outside/note.txt', { deny: [`Read(${top}/outside/**)`] }],
    ['allow', 'Read', 'README.md', { deny: [`Read(/${top.split('/')[1]}/**)`, 'Read(ws)'] }],
    ['ask', 'Write', 'new.txt', {}],
    ['allow', 'Write', 'new/deep/x', edits],
    ['allow', 'Write', '.claude/skills/x/SKILL.md', edits],
    ['allow', 'Write', 'src/new.ts', { allow: ['Edit(src/**)'] }],
    ['allow', 'Write', 'src/new.ts', { allow: ['Edit(src/**)'], root: 'ws-link' }],
    ['allow', 'Write', 'src/new.ts', { allow: ['Write(/src/*.ts)'] }],
    ['ask', 'Edit', 'src/a.ts', { allow: ['Write'] }],
    ['ask', 'Write', 'SRC2/x', { allow: ['Edit(src2/**)'] }],
    ['ask', 'Write', 'src/../x', { allow: ['Edit(src/**)'] }],
    ['ask', 'Write', 'out/new.txt', { allow: ['Edit(out/**)'] }],
    ['ask', 'Write', 'out/new/deep.txt', edits],
    ['ask', 'Write', 'dangling', edits],
    ['ask', 'Write', '../skills/one/SKILL.md', edits],
    ['ask', 'Write', 'config-link', open],
    ['ask', 'Write', '.GIT/hooks/pre-commit', open],
    ['ask', 'Write', '.claude/settings.local.json', open],
    ['ask', 'Write', '.claude/worktrees/one/.git', open],
    ['ask', 'Write', '../user/.bashrc', open],
    ['ask', 'Write', '../state/sessions/s/outputs/1.txt', open],
    ['allow', 'Write', '.git/config', { mode: 'bypassPermissions' }],
    ['deny', 'Write', '.git/config', { ...open, mode: 'dontAsk' }],
    ['deny', 'Write', 'new.txt', { ...open, mode: 'plan' }],
    ['deny', 'Edit', 'src/a.ts', { deny: ['Write(src/**)'], mode: 'bypassPermissions' }],
  ])('%s: %s %j with %j', async (expected, tool, name, permissions) => {
    const policy = await policyIn(top, permissions);
    expect(await verdict(policy, file(policy, tool, name))).toBe(expected);
  });

  test('the file behind a linked settings file is guarded too', async () => {
    const policy = await policyIn(
      scratch({ 'ws/.claude/settings.json': '-> ../team.json', 'ws/team.json': {} }),
      open,
    );
    expect(await verdict(policy, file(policy, 'Write', 'team.json'))).toBe('ask');
  });

  test("a repository's path rules keep their meaning in a subfolder", async () => {
    const permissions = { deny: ['Read(./pkg/private/**)'], allow: ['Edit(src/**)'] };
    const repository = scratch({ '.git/config': '', '.claude/settings.json': { permissions }, 'pkg/x': '' });
    const policy = await policyIn(repository, { root: 'pkg' });
    expect(await verdict(policy, file(policy, 'Read', 'private/x'))).toBe('deny');
    expect(await verdict(policy, file(policy, 'Write', 'src/x'))).toBe('ask');
  });

  test('--always admits one file, whatever its name holds', async () => {
    const policy = await policyIn(top);
    const write = file(policy, 'Write', 'app/a) B(/[id] *.ts');
    const widened = withAllowRules(policy, (await decide(policy, write)).always);
    expect(await verdict(widened, write)).toBe('allow');
    expect(await verdict(widened, file(policy, 'Write', 'app/a) B(/i x.ts'))).toBe('ask');
  });
});

test.each([
  ['ask', mcp('mcp__db__query'), { allow: ['mcp__*', 'mcp__d', 'mcp__db__query(sql:*)'] }],
  ['allow', mcp('mcp__db__query'), { allow: ['mcp__db'] }],
  ['allow', mcp('mcp__db__query'), { allow: ['mcp__db__*'] }],
  ['deny', mcp('mcp__db__query'), { allow: ['mcp__db'], deny: ['mcp__*'] }],
  ['deny', mcp('mcp__db__query'), { allow: ['mcp__db'], mode: 'plan' }],
  ['deny', mcp('mcp__db__query', { sql: 'DROP x' }), { deny: ['mcp__db__query(sql:DROP *)'] }],
  ['allow', agent('Explore'), {}],
  ['deny', agent('Explore'), { deny: ['Task(explore)'] }],
  ['ask', agent('Explore', { model: 'opus' }), { ask: ['Agent(model:opus)'] }],
  [
    'deny',
    call('Bash', { type: 'command', command: 'ls' }, { run_in_background: true }),
    { deny: ['Bash(run_in_background:true)'] },
  ],
  ['allow', fetch('https://EXAMPLE.com./x'), { allow: ['WebFetch(domain:example.com)'] }],
  ['allow', fetch('https://a.example.com'), { allow: ['WebFetch(domain:*.example.com)'] }],
  ['ask', fetch('https://example.com@other.test'), { allow: ['WebFetch(domain:example.com)'] }],
  [
    'deny',
    fetch('https://example.com:8443'),
    { allow: ['WebFetch'], deny: ['WebFetch(domain:Example.com)'] },
  ],
])('%s: %j with %j', async (expected, request, permissions) => {
  expect(await verdict(await policyIn(top, permissions), request)).toBe(expected);
});

test('a denial names the rule and its source', async () => {
  const policy = await policyIn(top, { deny: ['Bash(rm:*)'] });
  expect(await decide(policy, bash(policy, 'ls && rm x'))).toEqual({
    type: 'deny',
    reason: '`rm x` is denied by the rule Bash(rm:*) from --settings.',
  });
});

test("a hook's allow lifts only the need for an allow rule, and its ask always asks", async () => {
  const policy = await policyIn(top, { deny: ['Bash(rm:*)'], ask: ['Bash(make)'] });
  const hooked = (under, command, hook = 'allow') => verdict(under, { ...bash(under, command), hook });
  const plan = await policyIn(top, { mode: 'plan' });
  const bypass = await policyIn(top, { mode: 'bypassPermissions' });
  expect(
    await Promise.all([
      hooked(policy, 'touch x'),
      hooked(policy, 'rm x'),
      hooked(policy, 'make'),
      hooked(policy, 'touch .git/x'),
      hooked(plan, 'touch x'),
      hooked(bypass, 'ls', 'ask'),
    ]),
  ).toEqual(['allow', 'deny', 'ask', 'ask', 'deny', 'ask']);
});

test("a hook's condition matches any part of a command, and what might be that part", async () => {
  const policy = await policyIn(top, { ask: ['Bash(ls)'] });
  const commands = ['ls && git push', 'git $verb', 'git status', 'ls'];
  expect(
    await Promise.all(
      commands.map((command) => matchesRule(policy, 'Bash(git push *)', bash(policy, command))),
    ),
  ).toEqual([true, true, false, false]);
  expect(
    await Promise.all(
      ['a.ts', 'a.md'].map((name) => matchesRule(policy, 'Edit(*.ts)', file(policy, 'Write', name))),
    ),
  ).toEqual([true, false]);
});

test("a hook's `if` covers a call only as an allow rule would", async () => {
  const policy = await policyIn(top, { allow: ['Bash(make)'], ask: ['Read(.env)'] });
  const cases = [
    ['Bash(git *)', bash(policy, 'git push && make | tail'), true],
    ['Bash', bash(policy, 'eval "$code"'), true],
    ['Edit(src/**)', file(policy, 'Write', 'src/a.ts'), true],
    ['Bash(git *)', bash(policy, 'git push $(touch x)'), false],
    ['Bash(git *)', bash(policy, 'git push > x'), false],
    ['Bash(git *)', bash(policy, 'git push; cat .env'), false],
    ['Bash(git *)', bash(policy, '$program'), false],
    ['Edit(out/**)', file(policy, 'Write', 'out/note.txt'), false],
  ];
  for (const [rule, asked, expected] of cases)
    expect([asked.input, await isCoveredBy(policy, [rule], asked)]).toEqual([asked.input, expected]);
});

test('only a rule for the whole tool hides it', async () => {
  const policy = await policyIn(top, { deny: ['Task', 'write', 'Bash(rm:*)', 'mcp__db'] });
  const tools = ['Agent', 'Write', 'Edit', 'Bash', 'mcp__db__query', 'mcp__db2__query'];
  expect(tools.filter((tool) => isToolHidden(policy, tool))).toEqual(['Agent', 'Write', 'mcp__db__query']);
});

describe('a subagent', () => {
  const root = `${top}/ws`;
  const worktree = `${root}/.claude/worktrees/one`;

  test.each([
    ['deny', 'plan', { mode: 'bypassPermissions' }],
    ['deny', 'dontAsk', { mode: 'acceptEdits' }],
    ['ask', 'default', { mode: 'acceptEdits' }],
    ['allow', 'acceptEdits', {}],
    ['deny', 'acceptEdits', { mode: 'plan' }],
    ['deny', 'bypassPermissions', { readOnly: true }],
    ['deny', 'bypassPermissions', { disallowedTools: ['Bash, Write'] }],
  ])('gets %s for a Write under %s with %j', async (expected, mode, narrowing) => {
    const child = narrowPolicy(await policyIn(top, { mode }), { root, ...narrowing });
    expect(await verdict(child, file(child, 'Write', 'x'))).toBe(expected);
  });

  test("takes the path rules into its worktree and leaves its parent's checkout", async () => {
    const parent = await policyIn(top, {
      allow: ['Edit(/src/**)'],
      deny: [`Read(/${root}/secrets/**)`],
      additionalDirectories: ['..'],
    });
    const child = narrowPolicy(parent, { root: worktree });
    const calls = [
      ['Write', 'src/x'],
      ['Write', 'x'],
      ['Read', 'README.md'],
      ['Read', 'secrets/key.pem'],
      ['Write', `${root}/src/x`],
      ['Read', `${root}/README.md`],
    ];
    expect(await Promise.all(calls.map(([tool, name]) => verdict(child, file(child, tool, name))))).toEqual([
      'allow',
      'ask',
      'allow',
      'deny',
      'ask',
      'ask',
    ]);
    expect(confinementOf(child).writable).toEqual([worktree]);
  });

  test('can be given --always for a file in its worktree', async () => {
    const child = narrowPolicy(await policyIn(top), { root: worktree });
    expect((await decide(child, file(child, 'Write', 'x'))).always).toEqual([`Edit(/${worktree}/x)`]);
  });
});

test('a search skips denied files and state, and a redirect is judged by its host', async () => {
  const guards = guardsOf(
    await policyIn(top, {
      state: 'ws/.state',
      allow: ['WebFetch(domain:localhost)', 'WebFetch(domain:*.example.com)'],
      deny: ['Read(.env)', 'WebFetch(domain:bad.example.com)'],
    }),
  );
  expect(
    ['README.md', '.env', 'alias', '.state/db'].filter((name) => guards.mayRead(`${top}/ws/${name}`)),
  ).toEqual(['README.md']);
  expect(
    ['localhost', 'a.example.com', 'bad.example.com', 'other.test'].map((host) => guards.host(host)),
  ).toEqual(['named', 'allowed', 'denied', 'ask']);
});

test('a sandbox gets the workspace, the restricted paths and the named hosts', async () => {
  const policy = await policyIn(top, {
    allow: ['WebFetch(domain:example.com)', 'Edit'],
    deny: ['Read(*.pem)', 'Edit(src/**)'],
  });
  expect(confinementOf(policy)).toEqual({
    writable: [`${top}/ws`],
    unwritable: expect.arrayContaining(
      ['state', 'ws/src', 'ws/.git/hooks', 'ws/.claude', 'ws/.mcp.json'].map((name) => `${top}/${name}`),
    ),
    unreadable: [`${top}/state`, `${top}/ws/**/*.pem`],
    readable: [`${top}/state/sessions/s/outputs`],
    allowedDomains: ['example.com'],
    deniedDomains: [],
  });
});
