import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent, latch, until } from '../support/agent.js';
import { ALLOWED, killWhen, reporting, watch } from './support.js';
import { tripwire } from './wired-stack.js';

/** A session whose queue is served only by the workers that the test starts. */
async function withWorkers(script) {
  const wire = await tripwire();
  const a = await agent(script, { options: ALLOWED, env: { QUERYLOOP_TASK_QUEUE: randomUUID() } });
  onTestFinished(wire.close);
  function startWorker() {
    const main = fileURLToPath(new URL('tool-worker.js', import.meta.url));
    const worker = spawn(process.execPath, [main], {
      env: { ...a.env, ...wire.env },
      stdio: 'ignore',
      detached: true,
    });
    onTestFinished(() => void worker.kill('SIGKILL'));
    return worker;
  }
  return { a, wire, startWorker };
}

test('a worker that was frozen past its heartbeat wakes, and its stale reply changes nothing', async () => {
  const thaw = latch();
  const stale = { name: 'Bash', input: { command: 'echo stale >> f' } };
  const { a, wire, startWorker } = await withWorkers([
    { blocks: ['Stale', { wait: thaw.opened }, stale] },
    call('Bash', { command: 'echo fresh >> f' }),
    async () => {
      thaw.open();
      await until(() => a.model.requests[0].finishedAt);
      const woke = latch();
      wire.onPoint = ({ pid }) => pid === frozen.pid && woke.open();
      frozen.kill('SIGCONT');
      await woke.opened;
      return 'Done.';
    },
  ]);
  const frozen = startWorker();
  const turn = watch(a.engine);
  await until(() => turn.text === 'Stale');
  frozen.kill('SIGSTOP');
  startWorker();

  expect(await turn.result).toMatchObject({ result: 'Done.', num_turns: 2 });
  expect([a.file('f'), turn.text, a.model.requests.length]).toEqual(['fresh\n', 'Done.', 3]);
  expect(JSON.stringify(a.sent())).not.toMatch(/stale/i);
});

test('a tool that is not idempotent is not run again after a kill: its outcome is unknown', async () => {
  const { a, startWorker } = await withWorkers(reporting('hang'));
  const worker = startWorker();
  const turn = a.run('Go.');
  await until(() => a.file('f'));
  worker.kill('SIGKILL');
  startWorker();

  expect((await turn).result.result).toMatch(/^Interrupted, outcome unknown/);
  expect(a.file('f')).toBe('x\n');
});

test('a 4 MB result is made once, though its worker dies before reporting, and stays out of the history', async () => {
  const { a, wire, startWorker } = await withWorkers(reporting('flood'));
  killWhen(wire, ({ name, phase }) => name === 'runTool' && phase === 'after');
  const turn = a.run('Go.');
  await once(startWorker(), 'exit');
  startWorker();

  const [, path] = /all 4000000 characters are in (\S+)/.exec((await turn).result.result);
  expect([a.file('f'), readFileSync(path, 'utf8') === 'y'.repeat(4_000_000)]).toEqual(['x\n', true]);
  expect(JSON.stringify(await a.histories()).length).toBeLessThan(200_000);
});
