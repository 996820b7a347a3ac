import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { abandonHooks, matchingHooks, runHooks } from '../../activities/hooks/run-hooks.js';
import { thisMachine } from '../../activities/jobs/machine.js';
import { UNTIL_GO, isRunning, read, written } from '../jobs/processes.js';
import { scratchFolder } from '../support/tool-context.js';

const NOTHING = { blocks: [], failures: [], allowRules: [], context: [], notices: [] };

function hookContext(overrides = {}) {
  const rows = new Map();
  const cwd = scratchFolder();
  const journal = {
    async claim(key) {
      const first = !rows.has(key);
      if (first) rows.set(key, undefined);
      return { first, machine: thisMachine(), outcome: rows.get(key) };
    },
    settle: async (key, outcome) => void rows.set(key, structuredClone(outcome)),
  };
  const env = { PATH: process.env.PATH };
  const { signal } = new AbortController();
  const matchesRule = async (rule) => rule === 'Bash(ls)';
  const folders = { sessionDir: scratchFolder(), cwd, root: cwd, projectDir: cwd };
  return { key: randomUUID(), ...folders, env, signal, journal, matchesRule, ...overrides };
}

const inputOf = (event) => ({
  hook_event_name: event,
  tool_name: 'Bash',
  tool_use_id: 'call_1',
  tool_input: {},
});
const print = (output) => `echo '${JSON.stringify(output)}'`;
const specific = (hookSpecificOutput) => print({ hookSpecificOutput });
const decision = (permissionDecision, permissionDecisionReason) =>
  specific({ permissionDecision, permissionDecisionReason });

function fire(event, hooks, context = hookContext()) {
  const handlers = hooks.map((hook) => ({
    event,
    type: 'command',
    ...(typeof hook === 'string' ? { command: hook } : hook),
  }));
  return runHooks(handlers, inputOf(event), { ...context, startHooks: handlers });
}

async function serve(handle) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/secret-path`;
}

test.each([
  [undefined, true],
  ['*', true],
  ['Edit|Write', true],
  ['Edit, Write', true],
  ['Writ', false],
  ['write', false],
  ['rit.', true],
  ['^mcp__.*', false],
])('matcher %s on Write is %s', (matcher, expected) => {
  const handler = { event: 'PreToolUse', matcher, type: 'command', command: 'true' };
  expect(matchingHooks([handler], {}, 'PreToolUse', 'Write')).toEqual(expected ? [handler] : []);
});

test("only the event's hooks match, and identical ones once", () => {
  const handler = { event: 'Stop', type: 'command', command: 'true' };
  const run = () => ({});
  const handlers = [{ ...handler, matcher: 'ignored' }, handler, { ...handler, event: 'SessionEnd' }];
  const hooks = matchingHooks(handlers, { Stop: [{ hooks: [run, run] }] }, 'Stop');
  expect(hooks).toEqual([handler, { type: 'function', event: 'Stop', run }]);
});

const addRules = { type: 'addRules', behavior: 'allow', rules: [{ toolName: 'Bash', ruleContent: 'ls *' }] };
const allow = specific({ decision: { behavior: 'allow', updatedPermissions: [addRules] } });
const refuse = specific({ decision: { behavior: 'deny', message: 'no', interrupt: true } });
const OBJECT = 'echo no >&2; exit 2';

test.each([
  ['PreToolUse', ['echo chatter'], {}],
  ['PreToolUse', [OBJECT], { decision: 'deny', reason: 'no' }],
  ['PreToolUse', [`${decision('allow')}; ${OBJECT}`], { decision: 'deny', reason: 'no' }],
  [
    'PreToolUse',
    [`${decision('deny', 'no')}; exit 1`],
    { decision: 'deny', reason: 'no', notices: [expect.any(String)] },
  ],
  ['PreToolUse', [decision('allow', 'fine'), decision('ask', 'hmm')], { decision: 'ask', reason: 'hmm' }],
  ['PreToolUse', [decision('deny', 'no'), decision('ask', 'hmm')], { decision: 'deny', reason: 'no' }],
  ['PreToolUse', [decision('defer', null)], { decision: 'ask' }],
  ['PreToolUse', [print({ decision: 'approve' })], { decision: 'allow' }],
  [
    'PreToolUse',
    [specific({ updatedInput: { a: 1 }, additionalContext: 'c' })],
    { updatedInput: { a: 1 }, context: ['c'] },
  ],
  ['PreToolUse', [{ command: OBJECT, if: 'Bash(rm *)' }], {}],
  ['PreToolUse', [{ command: OBJECT, if: 'Bash(ls)' }], { decision: 'deny', reason: 'no' }],
  ['PermissionRequest', [OBJECT], { notices: ['no'] }],
  ['PermissionRequest', [allow], { decision: 'allow', allowRules: ['Bash(ls *)'] }],
  ['PermissionRequest', [allow, refuse], { decision: 'deny', reason: 'no', interrupt: true }],
  ['PostToolUse', [OBJECT, specific({ updatedToolOutput: 'new' })], { blocks: ['no'], updatedOutput: 'new' }],
  ['PostToolUse', [specific({ updatedMCPToolOutput: 'new' })], {}],
  [
    'UserPromptSubmit',
    ['echo today', print({ decision: 'block', reason: 'no' })],
    { context: ['today'], blocks: ['no'] },
  ],
  ['Stop', [OBJECT, specific({ additionalContext: 'more' })], { blocks: ['no', 'more'] }],
  [
    'Stop',
    [print({ continue: false, stopReason: 'enough', systemMessage: 'hi' })],
    { stop: 'enough', notices: ['hi'] },
  ],
  ['Stop', ['exit 1'], { notices: ['Stop hook (exit 1) exited with code 1.'] }],
  ['SessionStart', [OBJECT, 'echo facts'], { notices: ['no'], context: ['facts'] }],
])('%s with %j gives %j', async (event, hooks, expected) => {
  expect(await fire(event, hooks)).toEqual({ ...NOTHING, ...expected });
});

test.each([
  [{ command: 'sleep 60', timeout: 0.1 }, 'timed out after 0.1 s'],
  [{ command: './missing.sh' }, 'could not start'],
  [{ command: './missing.sh', args: [] }, 'could not start'],
  [{ command: 'kill -9 $$' }, 'was killed by signal 9'],
  [{ command: decision('Deny') }, 'is not valid: hookSpecificOutput.permissionDecision'],
  [{ command: `echo '{"decision": "blo'` }, 'is not valid'],
  [{ type: 'function', run: () => Promise.reject(new Error('broken')) }, 'failed: broken'],
  [{ type: 'function', run: () => new Promise(() => {}), timeout: 0.05 }, 'timed out'],
])('a guard that fails is not a pass: %j', async (hook, problem) => {
  const message = expect.stringContaining(problem);
  const failed = { ...NOTHING, failures: [message] };
  expect(await fire('PreToolUse', [decision('allow'), hook])).toEqual({
    ...failed,
    decision: 'ask',
    reason: message,
  });
  expect(await fire('Stop', [hook])).toEqual({ ...failed, blocks: [message] });
  expect(await fire('PostToolUse', [hook])).toEqual(failed);
});

test('onFailure: block turns any failure into a denial', async () => {
  expect((await fire('PreToolUse', [{ command: 'exit 1', onFailure: 'block' }])).decision).toBe('deny');
});

test('a command gets its input, its project and its args untouched, and leaves only its record', async () => {
  const context = hookContext();
  const args = ['-c', 'echo "$CLAUDE_PROJECT_DIR" "$@"; cat', 'sh', '${CLAUDE_PROJECT_DIR}/a b', '$(x)'];
  const input = { hook_event_name: 'UserPromptSubmit', prompt: 'é' };
  const hook = { event: 'UserPromptSubmit', type: 'command', command: 'sh', args };
  expect((await runHooks([hook], input, context)).context).toEqual([
    `${context.cwd} ${context.cwd}/a b $(x)\n${JSON.stringify(input)}`,
  ]);
  expect(readdirSync(join(context.sessionDir, 'hooks'))).toEqual([`${context.key}.hook0.job`]);
});

test('a retry joins a running command, loses a running function, and repeats neither', async () => {
  const context = hookContext();
  let calls = 0;
  const hooks = [
    `echo x >>runs; ${UNTIL_GO}; ${OBJECT}`,
    { type: 'function', run: () => new Promise(() => calls++) },
  ];
  const shutdown = new AbortController();
  const first = fire('Stop', hooks, { ...context, signal: shutdown.signal });
  await written(context.cwd, 'runs');
  shutdown.abort('shutdown');
  await expect(first).rejects.toBe('shutdown');
  const retries = Promise.all([fire('Stop', hooks, context), fire('Stop', hooks, context)]);
  writeFileSync(join(context.cwd, 'go'), '');
  const outcomes = [...(await retries), await fire('Stop', hooks, context)];
  expect(outcomes.map(({ blocks }) => blocks)).toEqual(
    Array(3).fill(['no', expect.stringContaining('unknown')]),
  );
  expect([read(context.cwd, 'runs'), calls]).toEqual(['x\n', 1]);
});

test.each([
  ['runs', thisMachine(), 'x\n'],
  ['is lost after a reboot', 'another boot', ''],
])('a command that a dead worker had claimed but not started %s', async (_name, machine, runs) => {
  const context = hookContext();
  // No outcome either, as a frozen attempt would have read it before the other settled.
  context.journal.claim = async () => ({ first: false, machine });
  const { failures } = await fire('Stop', ['echo x >>runs'], context);
  await fire('Stop', ['echo x >>runs'], context);
  expect([failures.length, read(context.cwd, 'runs')]).toEqual([runs ? 0 : 1, runs]);
});

test('an async hook is not waited for, and abandonHooks ends it by prefix', async () => {
  const context = hookContext({ key: 'step1-a' });
  expect(await fire('Stop', [{ command: `echo $$ >pid; ${UNTIL_GO}`, async: true }], context)).toEqual(
    NOTHING,
  );
  const pid = await written(context.cwd, 'pid');
  await abandonHooks(context.sessionDir, 'step2-');
  expect(isRunning(pid)).toBe(true);
  await abandonHooks(context.sessionDir, 'step1-');
  expect(isRunning(pid)).toBe(false);
});

test('a once hook answers its first firing, and retries of it, only', async () => {
  const context = hookContext();
  const blocksOf = async (key) =>
    (await fire('Stop', [{ command: OBJECT, once: true }], { ...context, key })).blocks;
  expect([await blocksOf('a'), await blocksOf('b'), await blocksOf('a')]).toEqual([['no'], [], ['no']]);
});

test('SessionStart hooks set variables through CLAUDE_ENV_FILE', async () => {
  const hook = String.raw`printf '%s\n' 'export PATH="$PATH:/extra"' "NOTE='a=b" "c'" >>"$CLAUDE_ENV_FILE"`;
  expect((await fire('SessionStart', [hook])).env).toEqual({
    PATH: `${process.env.PATH}:/extra`,
    NOTE: 'a=b\nc',
  });
});

test('a long reason is previewed and saved where the model can read it', async () => {
  const [reason] = (await fire('Stop', ['seq 9000 >&2; exit 2'])).blocks;
  expect(reason).toMatch(/^1\n.{3000,5000}\n9000$/s);
  expect(readFileSync(/is in (.*\/outputs\/.*) \]/.exec(reason)[1], 'utf8').split('\n')).toHaveLength(9000);
});

test('an http hook is posted once, with only the allowed variables in its headers', async () => {
  const seen = [];
  const url = await serve(async (request, response) => {
    seen.push([request.headers.authorization, await json(request)]);
    response.end('{"decision":"block","reason":"no"}');
  });
  const context = hookContext({ env: { OPEN: 'a', CLOSED: 'b' } });
  const hook = {
    type: 'http',
    url,
    headers: { Authorization: '$OPEN-${OPEN}-$CLOSED' },
    allowedEnvVars: ['OPEN'],
  };
  const outcomes = [await fire('Stop', [hook], context), await fire('Stop', [hook], context)];
  expect(outcomes).toEqual(Array(2).fill({ ...NOTHING, blocks: ['no'] }));
  expect(seen).toEqual([['a-a-', inputOf('Stop')]]);
});

test.each([
  ['answered with status 500', (_, response) => response.writeHead(500).end(), 30],
  ['answered with status 302', (_, response) => response.writeHead(302, { location: '/' }).end(), 30],
  ['failed: other side closed', (request) => request.resume().on('end', () => request.socket.end()), 30],
  ['timed out after 0.1 s', () => {}, 0.1],
])('an http hook that %s is a failure, named without its path', async (problem, handle, timeout) => {
  const url = await serve(handle);
  const { failures } = await fire('Notification', [{ type: 'http', url, timeout }]);
  expect(failures).toEqual([`Notification hook (${new URL(url).host}) ${problem}`]);
});

test('a function gets a copy of the input, and the id of the call', async () => {
  const input = inputOf('PreToolUse');
  const run = (given, id) => {
    given.tool_input.changed = true;
    return { decision: 'block', reason: id };
  };
  const hooks = matchingHooks([], { PreToolUse: [{ matcher: 'Bash', hooks: [run] }] }, 'PreToolUse', 'Bash');
  expect(await runHooks(hooks, input, hookContext())).toEqual({
    ...NOTHING,
    decision: 'deny',
    reason: 'call_1',
  });
  expect(input.tool_input).toEqual({});
});
