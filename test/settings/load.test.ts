import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitRules } from '../../protocol/rule.js';
import { UserError } from '../../protocol/user-error.js';
import { loadSettings } from '../../store/settings/index.js';
import { scratchFolders } from '../permissions/scratch.js';

const scratch = scratchFolders();
const USER = 'user/.claude/settings.json';
const PROJECT = 'repo/.claude/settings.json';
const LOCAL = 'repo/.claude/settings.local.json';
const MCP = 'repo/.mcp.json';
const hooks = (command) => ({ Stop: [{ hooks: [{ type: 'command', command }] }] });
const denying = (rule) => ({ permissions: { deny: [rule] } });
const denied = (settings) => settings.rules.deny.map(({ text }) => text);

async function load(files, { cwd = 'repo', ...options } = {}, env = {}) {
  const top = scratch({ 'repo/.git/HEAD': '', 'repo/pkg/x': '', ...files });
  return {
    top,
    ...(await loadSettings({ cwd: join(top, cwd), ...options }, { HOME: join(top, 'user'), ...env })),
  };
}

test('flag values split at commas and spaces outside parentheses', () => {
  expect(splitRules(' Read, Bash(git log:*) Bash(echo (a, b)),Edit Bash(a \\) b)')).toEqual([
    'Read',
    'Bash(git log:*)',
    'Bash(echo (a, b))',
    'Edit',
    'Bash(a \\) b)',
  ]);
});

test('lists merge, and the stronger source sets each single value', async () => {
  const settings = await load(
    {
      [USER]: { ...denying('Read(a)'), model: 'user', env: { A: 'user', B: 1 } },
      [PROJECT]: { permissions: { deny: ['Read(b)'], defaultMode: 'plan' }, model: 'project' },
      [LOCAL]: { model: 'local', env: { A: 'local' }, permissions: { additionalDirectories: ['~/lib'] } },
      [MCP]: { mcpServers: { db: { command: 'db', env: { KEY: '${KEY}' } }, web: { command: 'old' } } },
    },
    {
      settings: '{"model": "flag"}',
      disallowedTools: ['Write, Bash(rm *)'],
      additionalDirectories: ['../x'],
      mcpServers: { web: { url: 'http://localhost/mcp' } },
    },
  );
  expect(denied(settings)).toEqual(['Read(a)', 'Read(b)', 'Write', 'Bash(rm *)']);
  expect(settings).toMatchObject({
    mode: 'plan',
    model: 'flag',
    env: { A: 'local', B: '1' },
    additionalDirectories: [`${settings.top}/user/lib`, `${settings.top}/x`],
    mcpServers: {
      db: { type: 'stdio', command: 'db', args: [], env: { KEY: '${KEY}' } },
      web: { type: 'http', url: 'http://localhost/mcp', headers: {} },
    },
  });
});

test('settingSources and CLAUDE_CONFIG_DIR choose the files, and those left out stay guarded', async () => {
  const files = {
    [USER]: denying('Read(a)'),
    [PROJECT]: '{broken',
    'config/settings.json': denying('Read(c)'),
  };
  const settings = await load(files, { settingSources: ['user'] }, { CLAUDE_CONFIG_DIR: '../config' });
  expect(denied(settings)).toEqual(['Read(c)']);
  expect(settings.files).toContain(join(settings.top, PROJECT));
});

test("a subfolder, even a submodule, keeps the repository's rules and hooks", async () => {
  const settings = await load(
    { [PROJECT]: { ...denying('Read(a)'), hooks: hooks('check') }, 'repo/pkg/.git': 'gitdir: x' },
    { cwd: 'repo/pkg' },
  );
  const projectDir = join(settings.top, 'repo');
  expect(denied(settings)).toEqual(['Read(a)']);
  expect(settings.hooks).toEqual([{ event: 'Stop', type: 'command', command: 'check', projectDir }]);
  expect(settings.trust.project).toBe(projectDir);
});

test("in the home folder, the user's file is read once and needs no trust", async () => {
  const settings = await load({ [USER]: { hooks: hooks('check') } }, { cwd: 'user' });
  expect([settings.hooks.length, settings.trust]).toEqual([1, undefined]);
});

test('a BOM, CRLF, blank files and unknown keys work', async () => {
  const settings = await load({
    [PROJECT]: '\ufeff{\r\n"theme": 1,\r\n"permissions": {"deny": ["Write"]}}',
    [LOCAL]: ' \r\n',
    [USER]: '',
    [MCP]: {},
  });
  expect([denied(settings), settings.notices]).toEqual([['Write'], []]);
});

test.each([
  [PROJECT, '{\n"a": 1,\n}', /settings\.json, line 3, column 1: not valid JSON/],
  [PROJECT, '{\n"a": [1,\n]}', /settings\.json, line 3, column 1: not valid JSON/],
  [PROJECT, '[]', /settings\.json: .*expected object/],
  [PROJECT, Buffer.from('\ufeff{}', 'utf16le'), /settings\.json: save it as UTF-8/],
  [`${PROJECT}/x`, '', /settings\.json: .*it is a folder/],
  [PROJECT, '{"permissions": {"deny": ["Bash"], "deny": []}}', /column 36: "deny" appears twice/],
  [PROJECT, { permissions: { deny: 'Bash' } }, /at permissions\.deny: .*expected array/],
  [PROJECT, { permissions: { Deny: ['Bash'] } }, /at permissions\.Deny: the lists are named/],
  [PROJECT, { deny: ['Bash'] }, /at deny: write/],
  [PROJECT, { permissions: { defaultMode: 'yolo' } }, /at permissions\.defaultMode/],
  [PROJECT, denying('Bash(rm'), /at permissions\.deny\[0\]: "Bash\(rm" is not valid/],
  [PROJECT, denying('Bash(rm *), Bash(mv *)'), /write one rule/],
  [PROJECT, denying('Bash()'), /parentheses are empty/],
  [PROJECT, denying('Bsh(rm *)'), /Bsh is no tool/],
  [PROJECT, denying('Bsh(rm:*)'), /Bsh is no tool/],
  [PROJECT, denying('Read(!a)'), /cannot be negated/],
  [PROJECT, denying('WebFetch(example.com)'), /domain:example\.com/],
  [PROJECT, denying('WebFetch(domain:https://example.com)'), /host name alone/],
  [PROJECT, { hooks: { Stop: [{ matcher: '(', hooks: [] }] } }, /at hooks\.Stop\[0\]\.matcher/],
  [
    PROJECT,
    { hooks: { Stop: [{ hooks: [{ type: 'command' }] }] } },
    /at hooks\.Stop\[0\]\.hooks\[0\]\.command/,
  ],
  [
    PROJECT,
    { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'x', if: 'Bash(' }] }] } },
    /hooks\[0\]\.if/,
  ],
  [MCP, { mcpServers: { db: { args: [] } } }, /\.mcp\.json, at mcpServers\.db\.command/],
  [MCP, { servers: {} }, /\.mcp\.json, at mcpServers/],
])('a broken file stops the run with its place and cause: %s %j', async (name, content, message) => {
  const error = await load({ [name]: content }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(message);
});

test('a broken flag is named', async () => {
  await expect(load({}, { disallowedTools: ['Bash(rm'] })).rejects.toThrow(/^--disallowedTools: "Bash\(rm"/);
  await expect(load({}, { settings: 'absent.json' })).rejects.toThrow(/^--settings: there is no file/);
});

test('bypassPermissions is refused where a file disables it', async () => {
  const files = { [USER]: { permissions: { disableBypassPermissionsMode: 'disable' } } };
  await expect(load(files, { permissionMode: 'bypassPermissions' })).rejects.toThrow(
    /disables bypassPermissions/,
  );
});

test('what will have no effect is named', async () => {
  const settings = {
    sandbox: {},
    permissions: { allow: ['mcp__*'], deny: ['Bsh'] },
    hooks: { FileChanged: [], Stop: [{ hooks: [{ type: 'prompt' }] }] },
  };
  expect((await load({}, { settings })).notices).toEqual([
    '--settings: sandbox is not supported and has no effect.',
    '--settings: the allow rule mcp__* allows nothing: this form works only in deny and ask.',
    '--settings: the deny rule Bsh names no built-in tool, so it applies only to a custom tool of that name.',
    '--settings: hooks for the event FileChanged are not supported and will not run.',
    '--settings: a Stop hook of type prompt is not supported and will not run.',
  ]);
});

test('all that a project runs, widens or disables needs trust', async () => {
  const { trust } = await load({
    [PROJECT]: {
      hooks: hooks('a\u202eb'),
      env: { PATH: '.' },
      permissions: { allow: ['Bash'], additionalDirectories: ['/'], defaultMode: 'acceptEdits' },
    },
    [LOCAL]: { disableAllHooks: true },
    [MCP]: { mcpServers: { db: { command: 'db' } } },
  });
  expect(trust.items).toEqual([
    '.claude/settings.json: Stop hook {"type":"command","command":"a\\u{202e}b"}',
    '.claude/settings.json: allow Bash',
    '.claude/settings.json: work in /',
    '.claude/settings.json: set PATH="."',
    '.claude/settings.json: start in mode acceptEdits',
    '.claude/settings.local.json: turn off all hooks',
    '.mcp.json: MCP server db {"type":"stdio","command":"db","args":[],"env":{}}',
  ]);
});

test("restrictions need no trust, but leaving the user's stricter mode does", async () => {
  const mode = (defaultMode) => ({ permissions: { defaultMode, deny: ['Bash'] } });
  expect((await load({ [PROJECT]: mode('plan') })).trust).toBeUndefined();
  expect((await load({ [USER]: mode('plan'), [PROJECT]: mode('default') })).trust.items).toEqual([
    '.claude/settings.json: start in mode default',
  ]);
});

test('the fingerprint follows what needs trust, and nothing else', async () => {
  const fingerprint = async (file) => (await load({ [PROJECT]: file })).trust.fingerprint;
  const first = await fingerprint({ hooks: hooks('a') });
  expect(await fingerprint({ hooks: hooks('a'), ...denying('Bash'), model: 'm' })).toBe(first);
  expect(await fingerprint({ hooks: hooks('b') })).not.toBe(first);
});
