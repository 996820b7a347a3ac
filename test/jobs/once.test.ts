import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { thisMachine } from '../../activities/jobs/machine.js';
import { jobOf } from '../../activities/jobs/tasks.js';
import { bash } from '../../activities/tools/bash.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';
import { PATIENCE, UNTIL_GO, isRunning, read, startWorker, written } from './processes.js';

const APPEND = { command: 'echo x >>runs' };
const SLOW = { command: `echo partial; echo x >>runs; echo $$ >pid; ${UNTIL_GO}; echo rest; exit 7` };
const UNKNOWN = /^The command was interrupted, outcome unknown/;

function call() {
  const context = toolContext(scratchFolder());
  return { context, root: context.root, job: jobOf(context.sessionDir, context.key) };
}

function leaveRecord(job, text) {
  mkdirSync(dirname(job.record));
  writeFileSync(job.record, text);
  utimesSync(job.record, 0, 0);
}

test('a command outlives its worker, and the retry gets its real result', async () => {
  const { context, root } = call();
  const kill = startWorker(SLOW, context);
  await written(root, 'pid');
  await kill();
  const retry = bash.run(SLOW, context);
  writeFileSync(join(root, 'go'), '');
  expect((await retry).content).toBe('Exit code 7\npartial\nrest');
  expect(read(root, 'runs')).toBe('x\n');
});

test('the timeout and the cap hold with no worker alive', async () => {
  const { context, root, job } = call();
  const input = { command: `echo $$ >pid; ${UNTIL_GO}; yes`, timeout: 1500 };
  const kill = startWorker(input, context);
  const pid = await written(root, 'pid');
  await kill();
  writeFileSync(join(root, 'go'), '');
  await expect.poll(() => isRunning(pid), PATIENCE).toBe(false);
  expect(statSync(job.output).size).toBe(32 * 1024 * 1024);
  expect((await bash.run(input, context)).content).toMatch(/^The command timed out/);
});

test('attempts that race start the command once and agree', async () => {
  const { context, root } = call();
  const input = { command: 'echo x >>runs; echo done' };
  const results = await Promise.all(Array.from({ length: 8 }, () => bash.run(input, context)));
  expect(results.map(({ content }) => content)).toEqual(Array(8).fill('done'));
  expect(read(root, 'runs')).toBe('x\n');
});

test('a crash between the claim and the start costs nothing', async () => {
  const { context, root } = call();
  await context.claim({ machine: thisMachine() });
  await bash.run(APPEND, context);
  expect(read(root, 'runs')).toBe('x\n');
});

test('a command claimed before a reboot never starts, even if its record was lost', async () => {
  const { context, root } = call();
  await context.claim({ machine: 'an earlier boot' });
  expect((await bash.run(APPEND, context)).content).toMatch(UNKNOWN);
  expect(read(root, 'runs')).toBe('');
});

test.each([
  ['its pid now belongs to another process', `start ${process.pid} 1 ${thisMachine()}\n`],
  ['another machine has gone quiet', `start ${process.pid} 1 elsewhere\n`],
  ['a full disk cut the exit code short', 'start 2 1 elsewhere\nexit 1\n'],
  ['a full disk left the record empty', ''],
])('the outcome is unknown when %s', async (_, record) => {
  const { context, root, job } = call();
  leaveRecord(job, record);
  expect((await bash.run(APPEND, context)).content).toMatch(UNKNOWN);
  expect((await bash.abandon(APPEND, context)).content).toMatch(UNKNOWN);
  expect(read(root, 'runs')).toBe('');
});

test('when the wrapper is killed, the command ends too and its partial output is kept', async () => {
  const { context, root, job } = call();
  const input = { command: `sleep 0.1; ${SLOW.command}` };
  const running = bash.run(input, context);
  const pid = await written(root, 'pid');
  process.kill(Number(readFileSync(job.record, 'utf8').split(' ')[1]), 'SIGKILL');
  expect((await running).content).toMatch(/outcome unknown.*\npartial$/);
  await expect.poll(() => isRunning(pid), PATIENCE).toBe(false);
});

test.each([
  ['this machine', (record) => record],
  ['another machine', (record) => record.replace(thisMachine(), 'elsewhere')],
])('an aborted wait leaves the command running, and abandon ends it on %s', async (_, move) => {
  const { context, root, job } = call();
  const shutdown = new AbortController();
  const running = bash.run(SLOW, { ...context, signal: shutdown.signal });
  const pid = await written(root, 'pid');
  shutdown.abort('shutdown');
  await expect(running).rejects.toBe('shutdown');
  expect(isRunning(pid)).toBe(true);
  writeFileSync(job.record, move(readFileSync(job.record, 'utf8')));
  expect((await bash.abandon(SLOW, context)).content).toMatch(/^The command was stopped.*\npartial/);
  expect(isRunning(pid)).toBe(false);
});

test('a command that was abandoned first never starts', async () => {
  const { context, root } = call();
  expect(await bash.abandon(APPEND, context)).toBeUndefined();
  expect((await bash.run(APPEND, context)).content).toBe('The command was cancelled before it started.');
  expect(read(root, 'runs')).toBe('');
});

test('abandon reports the true result of a command that had finished', async () => {
  const { context } = call();
  const result = await bash.run({ command: 'echo done' }, context);
  expect(await bash.abandon({ command: 'echo done' }, context)).toEqual(result);
});

test('a command outlives the process that started it for the worker, and the next one finds another', async () => {
  const { context, root } = call();
  const running = bash.run(SLOW, context);
  await written(root, 'pid');
  const starter = execFileSync('pgrep', ['-P', `${process.pid}`, '-f', 'starter-main']);
  process.kill(Number(starter), 'SIGKILL');
  writeFileSync(join(root, 'go'), '');
  expect([(await running).content, read(root, 'runs')]).toEqual(['Exit code 7\npartial\nrest', 'x\n']);
  expect((await bash.run({ command: 'echo next' }, call().context)).content).toBe('next');
});
