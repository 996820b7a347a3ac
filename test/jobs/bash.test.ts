import { mkdirSync, readFileSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandEnv } from '../../activities/jobs/environment.js';
import { MAX_OUTPUT_BYTES } from '../../activities/jobs/output.js';
import { jobOf, taskReport, waitForTasks } from '../../activities/jobs/tasks.js';
import { bash } from '../../activities/tools/bash.js';
import { taskStop } from '../../activities/tools/task-stop.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';
import { PATIENCE, UNTIL_GO, isRunning, read, written } from './processes.js';

const run = (command, overrides = {}) => bash.run({ command }, toolContext(scratchFolder(), overrides));

test('both streams come back in order, with the exit code', async () => {
  expect(await run('echo one; echo two >&2; echo three; exit 7')).toEqual({
    content: 'Exit code 7\none\ntwo\nthree',
    isError: true,
    response: { stdout: 'one\ntwo\nthree', stderr: '', interrupted: false },
  });
});

test.each([
  ['input is closed', 'cat; read line || echo eof', 'eof'],
  ['a silent command says so', 'true', '(no output)'],
  ['text is not expanded on its way', `cat <<'E'\n$HOME \`x\` \\n "é" 😀\nE`, '$HOME `x` \\n "é" 😀'],
  [
    'a command may be longer than an argument can be',
    `wc -c <<E | tr -d ' '\n${'x'.repeat(3e5)}\nE`,
    '300001',
  ],
  ['a closed pipe ends its writer quietly', 'yes | head -1', 'y'],
  ['a command that signals its own group still gets a result', 'kill 0', 'Exit code 143'],
  ['the command is on no command line', 'ps -o args= -p $$ -p $PPID | grep -c needle; :', '0'],
])('%s', async (_, command, content) => {
  expect((await run(command)).content).toBe(content);
});

test('the environment is the given one, and is saved nowhere', async () => {
  const context = toolContext(scratchFolder(), { env: { PATH: process.env.PATH, 'odd.name': 'hush' } });
  const { content } = await bash.run({ command: 'env | cut -d= -f1 | LC_ALL=C sort | xargs' }, context);
  expect(content).toBe('GIT_EDITOR GIT_PAGER GIT_TERMINAL_PROMPT PAGER PATH PWD SHLVL _ odd.name');
  const files = readdirSync(context.sessionDir, { recursive: true, withFileTypes: true }).filter((f) =>
    f.isFile(),
  );
  expect(files.map((file) => read(file.parentPath, file.name).includes('hush'))).toEqual([false, false]);
});

test('credentials are removed from the environment of commands', () => {
  const kept = { PATH: '/bin', GITHUB_TOKEN: 'a', ANTHROPIC_MODEL: 'b', CLAUDE_CODE_MAX_OUTPUT_TOKENS: '1' };
  const secret = `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_FOUNDRY_API_KEY
    CLAUDE_CODE_OAUTH_TOKEN TEMPORAL_ADDRESS TEMPORAL_TLS_CLIENT_KEY_DATA QUERYLOOP_DATABASE_URL`.split(
    /\s+/,
  );
  const env = { ...kept, ...Object.fromEntries(secret.map((name) => [name, 'x'])) };
  expect(commandEnv({ ...env, ANTHROPIC_BASE_URL: 'https://me:pw@gateway.test' })).toEqual(kept);
});

test.each(['cd "a b"', 'cd "a b"; exit 3', 'set -e; cd "a b"; false', 'trap : EXIT; cd "a b"'])(
  'the folder is kept after %s',
  async (command) => {
    const root = scratchFolder({ 'a b/file': '' });
    expect((await bash.run({ command }, toolContext(root))).effects).toEqual({ cwd: join(root, 'a b') });
  },
);

test('a command that removes its folder leaves the shell in the workspace, in a retry too', async () => {
  const root = scratchFolder({ 'sub/file': '' });
  const context = toolContext(root, { cwd: join(root, 'sub') });
  const result = await bash.run({ command: 'rm -r "$PWD"' }, context);
  expect(result).toMatchObject({ isError: false, effects: { cwd: root } });
  expect(await bash.run({ command: 'rm -r "$PWD"' }, context)).toEqual(result);
});

test('a command meant for a folder that has gone does not run in another', async () => {
  const root = scratchFolder({ precious: 'kept' });
  const result = await bash.run({ command: 'rm *' }, toolContext(root, { cwd: join(root, 'build') }));
  expect(result).toMatchObject({ isError: true, effects: { cwd: root } });
  expect(read(root, 'precious')).toBe('kept');
});

test('a missing bash is named', async () => {
  await expect(run('true', { env: { PATH: scratchFolder() } })).rejects.toThrow('Cannot find bash');
});

test('a timeout ends every child, even one that ignores TERM or has its own group', async () => {
  const root = scratchFolder();
  const command = `echo partial; trap '' TERM; sleep 60 & echo $! >pids; set -m; sleep 60 & echo $! >>pids; wait`;
  const { content } = await bash.run({ command, timeout: 700 }, toolContext(root));
  expect(content).toMatch(/^The command timed out.*\nIts limit was 700 ms.*\npartial$/);
  await expect
    .poll(() => read(root, 'pids').trim().split('\n').map(isRunning), PATIENCE)
    .toEqual([false, false]);
});

test('a child that holds the output does not hold the call, and can go on printing', async () => {
  const root = scratchFolder();
  const command = `{ ${UNTIL_GO}; echo late; echo alive >child; } & echo ok`;
  expect((await bash.run({ command }, toolContext(root))).content).toBe('ok');
  writeFileSync(join(root, 'go'), '');
  expect(await written(root, 'child')).toBe('alive\n');
});

test('long output is previewed at both ends and saved whole', async () => {
  const { content } = await run('seq 20000');
  expect(content).toMatch(/^1\n2\n.*\n19999\n20000$/s);
  expect(content.length).toBeLessThan(10_000);
  const lines = readFileSync(/ are in (.*\/outputs\/.*) ;/.exec(content)[1], 'utf8').split('\n');
  expect(lines).toHaveLength(20_001);
});

test('output past the cap is dropped from the middle, and the command finishes', async () => {
  const context = toolContext(scratchFolder());
  const command = `echo first; yes | head -c ${MAX_OUTPUT_BYTES * 2}; echo last; exit 3`;
  const { content } = await bash.run({ command }, context);
  expect(content).toMatch(/^Exit code 3\nfirst\n.*passed the size limit.*\nlast$/s);
  expect(statSync(jobOf(context.sessionDir, context.key).output).size).toBe(MAX_OUTPUT_BYTES);
});

test('output that cannot be saved is reported as missing', async () => {
  const context = toolContext(scratchFolder());
  mkdirSync(join(context.sessionDir, 'outputs'));
  symlinkSync(join(context.root, 'no/such/folder'), jobOf(context.sessionDir, context.key).output);
  const { content } = await bash.run({ command: 'echo lost; exit 4' }, context);
  expect(content).toMatch(/^Exit code 4\n.*could not be saved/s);
});

test('a background command returns at once, and is reported when it ends', async () => {
  const context = toolContext(scratchFolder());
  const input = { command: `echo x >>runs; ${UNTIL_GO}; echo built; exit 5`, run_in_background: true };
  const started = await bash.run(input, context);
  const { id } = started.effects.taskStarted;
  expect(await bash.run(input, context)).toEqual(started);
  expect(await taskReport(context.sessionDir, id)).toBeUndefined();
  const waiting = waitForTasks(context.sessionDir, [id], context.signal);
  writeFileSync(join(context.root, 'go'), '');
  await waiting;
  expect(await taskReport(context.sessionDir, id)).toMatch(/Exit code 5\n.*\nbuilt$/s);
  expect(read(context.root, 'runs')).toBe('x\n');
});

test("TaskStop ends this agent's commands and no others", async () => {
  const context = toolContext(scratchFolder());
  const { effects } = await bash.run(
    { command: `echo $$ >pid; ${UNTIL_GO}`, run_in_background: true },
    context,
  );
  const { id, label } = effects.taskStarted;
  const pid = await written(context.root, 'pid');
  expect((await taskStop.run({ task_id: id }, context)).isError).toBe(true);
  await expect(waitForTasks(context.sessionDir, [id], AbortSignal.abort('enough'))).rejects.toBe('enough');
  expect(isRunning(pid)).toBe(true);
  const stopped = await taskStop.run({ task_id: id }, { ...context, tasks: new Map([[id, label]]) });
  expect(stopped).toMatchObject({
    content: expect.stringContaining('was stopped'),
    effects: { taskEnded: id },
  });
  expect(isRunning(pid)).toBe(false);
});

test('the seventeenth background command is refused', async () => {
  const tasks = new Map(Array.from({ length: 16 }, (_, index) => [`b${index}`, 'sleep']));
  const context = toolContext(scratchFolder(), { tasks });
  expect(await bash.run({ command: 'true', run_in_background: true }, context)).toEqual({
    content: '16 background commands are running. Wait for one, or end one with TaskStop.',
    isError: true,
  });
});
