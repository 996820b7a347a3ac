import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agent, latch, until } from '../support/agent.js';
import {
  bash,
  byPrompt,
  delegate,
  failed,
  hook,
  jsonLines,
  ok,
  printing,
  serve,
  steps,
  write,
} from './support.js';

const RECORDER = `const fs = require('node:fs');
const input = JSON.parse(fs.readFileSync(0, 'utf8'));
const lines = fs.readFileSync(input.transcript_path, 'utf8').split('\\n').filter(Boolean);
const transcript = lines.map((line) => JSON.parse(line).type);
fs.appendFileSync(process.env.CLAUDE_PROJECT_DIR + '/events', JSON.stringify({ ...input, transcript }) + '\\n');`;
const recording = (events) =>
  Object.fromEntries(events.map((event) => [event, hook('node "$CLAUDE_PROJECT_DIR/record.cjs"')]));
const specific = (hookEventName, rest) => printing({ hookSpecificOutput: { hookEventName, ...rest } });
const read = (file_path) => ({ name: 'Read', input: { file_path } });

test('each event of a turn reaches a script, in order, with its input and a readable transcript', async () => {
  const order =
    `SessionStart UserPromptSubmit PreToolUse PermissionRequest Notification PostToolUse PreToolUse
    PostToolUseFailure PreToolUse SubagentStop PostToolUse Stop SessionEnd`.split(/\s+/);
  const script = byPrompt({
    go: steps(write('a'), read('missing'), delegate('help')),
    help: () => 'Helped.',
  });
  const a = await agent(script, { files: { 'record.cjs': RECORDER } });
  const run = a.run('go', { settings: { hooks: recording(order) } });
  const [request] = await a.waiting();
  await until(() => a.file('events').includes('"Notification"'));
  await a.answer(request.id, { decision: 'allow' });
  expect((await run).notices).toEqual([]);

  const events = jsonLines(a.file('events'));
  expect(events.map((event) => event.hook_event_name)).toEqual(order);
  for (const event of events) expect(event).toMatchObject({ session_id: a.id, cwd: a.cwd });
  const writing = { tool_name: 'Write', tool_input: { content: 'x' } };
  expect(events).toMatchObject([
    { source: 'startup', transcript: [] },
    { prompt: 'go' },
    writing,
    writing,
    { notification_type: 'permission_prompt', message: expect.stringContaining(`approve ${request.id}`) },
    { ...writing, tool_response: { filePath: join(a.cwd, 'a') } },
    { tool_name: 'Read' },
    { error: expect.stringContaining('missing') },
    { tool_name: 'Agent' },
    { agent_type: 'general-purpose', last_assistant_message: 'Helped.' },
    { tool_response: 'Helped.' },
    { stop_hook_active: false, last_assistant_message: 'Done.' },
    { reason: 'other' },
  ]);
  const replies = events.map(({ transcript }) => transcript.filter((type) => type === 'assistant').length);
  expect(replies).toEqual([0, 0, 1, 1, 1, 1, 2, 2, 3, 1, 3, 4, 4]);
});

test('PreCompact sees the whole transcript, and SessionStart follows the compaction', async () => {
  const tooLong = { error: { status: 400, message: 'prompt is too long: 300000 tokens > 200000 maximum' } };
  const round = { text: 'word '.repeat(2000), calls: [read('record.cjs')] };
  const a = await agent([round, round, tooLong, 'Done.'], { files: { 'record.cjs': RECORDER } });
  const { result } = await a.run('go', { settings: { hooks: recording(['PreCompact', 'SessionStart']) } });
  expect(result.result).toBe('Done.');
  const [, before, after] = jsonLines(a.file('events'));
  expect([before, after]).toMatchObject([
    { hook_event_name: 'PreCompact', trigger: 'auto' },
    { source: 'compact' },
  ]);
  expect(before.transcript.slice(-4)).toEqual(['assistant', 'user', 'assistant', 'user']);
});

test('a Notification hook alone gets a transcript too', async () => {
  const a = await agent(steps(write('a')), { files: { 'record.cjs': RECORDER } });
  const run = a.run('go', { settings: { hooks: recording(['Notification']) } });
  const [event] = jsonLines(await until(() => a.file('events')));
  await a.answer(event.request_id, { decision: 'deny' });
  await run;
  expect(event.transcript.at(-1)).toBe('assistant');
});

test('hooks set variables, add context, block, rewrite and replace, at each turn', async () => {
  const hooks = {
    SessionStart: hook(
      `echo 'export GREETING=hello' >>"$CLAUDE_ENV_FILE"; grep -o 'startup\\|resume' >>starts`,
    ),
    UserPromptSubmit: hook('grep -q forbidden && { echo "not that" >&2; exit 2; }; echo "It is Monday."'),
    PreToolUse: [
      { matcher: 'Write', ...hook('echo "no writing" >&2; exit 2')[0] },
      {
        matcher: 'Bash',
        ...hook(
          specific('PreToolUse', {
            permissionDecision: 'allow',
            updatedInput: { command: 'printenv GREETING' },
          }),
        )[0],
      },
    ],
    PostToolUse: [{ matcher: 'Read', ...hook(specific('PostToolUse', { updatedToolOutput: 'masked' }))[0] }],
  };
  const a = await agent(steps([write('a'), bash('touch b'), read('starts')]), {
    options: { settings: { hooks } },
  });
  await a.run('go');
  expect(JSON.stringify(a.sent(0))).toContain('It is Monday.');
  expect(a.results()).toEqual([failed('no writing'), ok('hello'), { text: 'masked', isError: false }]);
  expect((await a.run('forbidden')).result).toMatchObject({
    terminal_reason: 'hook_stopped',
    errors: [expect.stringContaining('not that')],
  });
  expect([a.file('a'), a.file('b'), a.file('starts')]).toEqual([undefined, undefined, 'startup\nresume\n']);
});

test.each([
  ['times out', hook('sleep 30', { timeout: 0.2 })],
  ['cannot start', hook('./missing.sh')],
])('a call whose guard %s asks, even when permissions are bypassed', async (_name, PreToolUse) => {
  const a = await agent(steps(write('a')));
  const run = a.run('go', { permissionMode: 'bypassPermissions', settings: { hooks: { PreToolUse } } });
  await a.answer((await a.waiting())[0].id, { decision: 'deny' });
  await run;
  expect(a.file('a')).toBeUndefined();
});

test('a PermissionRequest hook answers in place of a person', async () => {
  const answering = (decision) => hook(specific('PermissionRequest', { decision }))[0];
  const PermissionRequest = [
    { matcher: 'Write', ...answering({ behavior: 'allow' }) },
    { matcher: 'Bash', ...answering({ behavior: 'deny', message: 'no shell' }) },
  ];
  const a = await agent(steps([write('a'), bash('touch b')]));
  const { system } = await a.run('go', { settings: { hooks: { PermissionRequest } } });
  expect([system('request'), a.results()]).toEqual([[], [ok(), failed('no shell')]]);
});

test("a slow HTTP guard's denial stands while the call beside it is being asked about", async () => {
  const slow = latch();
  const decide = (permissionDecision) =>
    JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision } });
  const guard = await serve(async (_request, response, body) => {
    if (JSON.parse(body).tool_input.file_path.endsWith('/b')) return response.end(await slow.opened);
    await until(() => guard.seen.length === 2);
    return response.end(decide('ask'));
  });
  const a = await agent(steps([read('a'), read('b')]), { files: { a: 'A', b: 'B' } });
  const run = a.run('go', {
    settings: { hooks: { PreToolUse: [{ hooks: [{ type: 'http', url: guard.url }] }] } },
  });
  await until(() => guard.seen.length === 2);
  await until(async () => JSON.stringify(await a.histories()).includes('askPeople'));
  // Nothing shows that the questions wait for this guard, so it is simply slow.
  setTimeout(() => slow.open(decide('deny')), 1500);
  const asked = await until(() => a.requests().then((found) => found.length > 0 && found));
  for (const { id } of asked) await a.answer(id, { decision: 'allow' });
  await run;
  expect([a.results(), guard.seen.length]).toEqual([[ok('A'), failed('hook blocked')], 2]);
});

test('a hook that is running when the worker dies is heard out, and neither it nor its call runs again', async () => {
  const slow = 'echo hook >>log; until [ -e go ]; do sleep 0.1; done; echo "lint fails" >&2; exit 2';
  const a = await agent(steps(bash('echo call >>log; echo out')), { ownStack: true });
  const run = a.run('go', { allowedTools: ['Bash'], settings: { hooks: { PostToolUse: hook(slow) } } });
  await until(() => a.file('log')?.includes('hook'));
  await a.kill('worker');
  writeFileSync(join(a.cwd, 'go'), '');
  await run;
  expect([a.file('log'), a.results()]).toEqual(['call\nhook\n', [ok('out')]]);
  expect(JSON.stringify(a.sent().at(-1))).toContain('lint fails');
});

test('a project needs trust for its hooks, and again when they change', async () => {
  const settings = (word) => `\ufeff${JSON.stringify({ hooks: { Stop: hook(`echo ${word} >>log`) } })}\r\n`;
  const a = await agent(() => 'Done.', { files: { '.claude/settings.json': settings('first') } });
  const refused = await a.cli('-p', 'go');
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not trusted yet[^]*queryloop trust/),
  });
  expect((await a.cli('trust')).stderr).toContain('echo first >>log');
  expect((await a.run('go')).result.result).toBe('Done.');
  writeFileSync(join(a.cwd, '.claude/settings.json'), settings('second'));
  expect((await a.run('go')).result.errors).toEqual([expect.stringContaining('has changed since')]);
  expect((await a.cli('-p', 'go', '--trust')).code).toBe(0);
  await a.cli('trust', '--revoke');
  expect((await a.run('go')).result.errors).toEqual([expect.stringContaining('not trusted yet')]);
  expect([a.file('log'), a.model.requests.length]).toEqual(['first\nsecond\n', 2]);
});

test('a broken rule stops the run with its place, and an unsupported hook is named', async () => {
  const files = { '.claude/settings.json': '{"permissions":{"deny":["WebFetch(example.com)"]}}' };
  const a = await agent(['Done.'], { files });
  expect((await a.run('go')).result.errors).toEqual([
    expect.stringContaining('settings.json, at permissions.deny[0]'),
  ]);
  const settings = { hooks: { Stop: [{ hooks: [{ type: 'prompt', prompt: 'Done?' }] }] } };
  expect((await a.run('go', { settings, settingSources: [] })).notices).toEqual([
    expect.stringContaining('prompt'),
  ]);
});
