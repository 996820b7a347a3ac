import { expect, test } from 'vitest';
import { matchingHooks } from '../../activities/hooks/run-hooks.js';
import { loadSettings } from '../../store/settings/index.js';
import { scratchFolders } from '../permissions/scratch.js';

const cwd = scratchFolders()({});
const load = (settings) => loadSettings({ cwd, settings, settingSources: [] }, { HOME: cwd });
const HANDLER = { type: 'command', command: 'guard' };
const guard = (matcher, rest?) => ({
  hooks: { PreToolUse: [{ matcher, hooks: [{ ...HANDLER, ...rest }] }] },
});

test.each([
  ['Task', 'Agent', true],
  ['Bash|Task', 'Agent', true],
  ['^Task$', 'Agent', true],
  ['KillShell', 'TaskStop', true],
  ['Task', 'TaskStop', false],
  ['^(?!Agent)', 'Agent', false],
])('the matcher %s on %s is %s', async (matcher, tool, expected) => {
  const { hooks, notices } = await load(guard(matcher));
  expect([matchingHooks(hooks, {}, 'PreToolUse', tool).length > 0, notices]).toEqual([expected, []]);
});

test.each([
  ['Bash(git *)', [{ matcher: 'Bash', if: 'Bash(git *)' }]],
  ['Edit(*.ts)|Write', [{ matcher: 'Edit', if: 'Edit(*.ts)' }, { matcher: 'Write' }]],
  ['Bash(Output)?', [{ matcher: 'Bash(Output)?' }]],
  ['Notebook(Edit|Read)', [{ matcher: 'Notebook(Edit|Read)' }]],
  ['Bash(.*)', [{ matcher: 'Bash(.*)' }]],
])(
  'a matcher that is a rule works as an `if`, and an expression stays one: %s',
  async (matcher, expected) => {
    expect((await load(guard(matcher))).hooks).toEqual(
      expected.map((fields) => ({ event: 'PreToolUse', ...HANDLER, ...fields })),
    );
  },
);

test.each([
  [{ PreToolUse: [] }, /at PreToolUse: write \{"hooks": \{"PreToolUse"/],
  [{ deniedTools: ['Bash'] }, /at deniedTools: write/],
  [{ disableBypassPermissionsMode: 'disable' }, /at disableBypassPermissionsMode: .*"permissions"/],
  [guard('Bash(git *)', { if: 'Bash(rm *)' }), /matcher: .*"if"/],
  [guard('Bash(git (push|pull).*)'), /matcher: .*"if"/],
  [{ hooks: { PreToolUse: [{ if: 'Bash(ls)', hooks: [HANDLER] }] } }, /PreToolUse\[0\]\.if: .*beside "type"/],
])('a guard that cannot work as written stops the run: %j', async (settings, message) => {
  await expect(load(settings)).rejects.toThrow(message);
});

test.each([
  [{ allow: ['Bash'] }, 'allow has no effect at the top level. Put it in "permissions".'],
  [{ defaultMode: 'plan' }, 'defaultMode has no effect at the top level. Put it in "permissions".'],
  [{ mcpServers: {} }, 'mcpServers is not supported and has no effect.'],
  [guard('Edit|bash'), 'the PreToolUse matcher bash names no built-in tool. Write Bash.'],
  [guard('mcp__db'), 'the PreToolUse matcher mcp__db names no tool. For all of a server, write mcp__db__.*.'],
  [
    guard('Bsh'),
    'the PreToolUse matcher Bsh names no built-in tool, so it applies only to a custom tool of that name.',
  ],
  [
    guard('*', { if: 'Bsh' }),
    'the "if" Bsh names no built-in tool, so it applies only to a custom tool of that name.',
  ],
])('what would do nothing is named: %j', async (settings, notice) => {
  expect((await load(settings)).notices).toEqual([`--settings: ${notice}`]);
});

test('a Stop hook runs despite its `if`, which is named', async () => {
  expect(await load({ hooks: { Stop: [{ hooks: [{ ...HANDLER, if: 'Edit' }] }] } })).toMatchObject({
    hooks: [expect.not.objectContaining({ if: 'Edit' })],
    notices: ['--settings: "if" tests a tool call and Stop has none, so that hook runs every time.'],
  });
});
