import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { failed, ok, steps, write } from '../people/support.js';
import { agent, until } from '../support/agent.js';
import { runProgram } from './programs.js';

const WORKER = 'test/reach/custom-worker.js';
const onOwnQueue = (script) =>
  agent(script, {
    env: { QUERYLOOP_TASK_QUEUE: randomUUID() },
    options: { permissionMode: 'bypassPermissions' },
  });

test('after a crash an idempotent tool runs again with the same key, and another does not', async () => {
  const a = await onOwnQueue(steps(['charge', 'upsert'].map((name) => ({ name, input: {} }))));
  const run = a.run('go');
  for (const name of ['charge', 'upsert']) {
    const worker = runProgram(WORKER, a);
    await until(() => a.file(name));
    worker.child.kill('SIGKILL');
  }
  void runProgram(WORKER, a);
  await run;
  expect(a.results()).toEqual([failed('outcome unknown'), ok('finished')]);
  const [charges, upserts] = ['charge', 'upsert'].map((name) => a.file(name).trim().split('\n'));
  expect([charges.length, upserts.length, upserts[1]]).toEqual([1, 2, upserts[0]]);
  expect(charges[0]).not.toBe(upserts[0]);
});

test("hook functions guard calls, and an interrupt fires a handler's signal", async () => {
  const a = await onOwnQueue(
    steps([write('free'), write('frozen'), write('throws')], { name: 'charge', input: {} }),
  );
  void runProgram(WORKER, a);
  const run = a.run('go');
  const [request] = await a.waiting();
  expect(request.reason).toContain('the guard broke');
  await a.answer(request.id, { decision: 'deny' });
  await until(() => a.file('charge'));
  expect(a.results()).toEqual([ok(), failed('It is frozen.'), failed('denied')]);
  await a.engine.interrupt();
  expect((await run).result.terminal_reason).toBe('aborted_tools');
  expect(await until(() => a.file('aborted'))).toBe('charge');
});
