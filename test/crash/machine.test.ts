import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { MAX_OUTPUT_BYTES } from '../../activities/jobs/output.js';
import { call } from '../../client/testing/index.js';
import { stackStatus } from '../../worker/launch.js';
import { identify } from '../../worker/stack/process-id.js';
import { agent, collect, until } from '../support/agent.js';
import { newStack } from '../support/stack.js';
import { ALLOWED, AWAIT_GO, reporting } from './support.js';

const stack = newStack();
const { env } = stack;
afterAll(() => stack.remove());

/** No one follows the session meanwhile, since a follower would bring the stack back. */
async function killEverything(a) {
  await a.kill('supervisor', 'server', 'worker');
  await until(async () => !Object.values((await stackStatus(env)).pids).some(Boolean));
}

test('everything is killed while an approval waits; after `up`, a bare signal approves it', async () => {
  const a = await agent(reporting('Bash', { command: 'echo x >> f; echo ran' }), { env });
  await a.engine.start('Go.');
  const [request] = await a.waiting();
  await killEverything(a);

  expect((await a.cli('up')).code).toBe(0);
  expect(await a.requests()).toEqual([request]);
  await expect(a.answer('invented', { decision: 'allow' })).rejects.toThrow('There is no request invented');
  const input = JSON.stringify({ id: request.id, decision: 'allow' });
  await a.temporal('workflow', 'signal', '--workflow-id', a.id, '--name', 'approval', '--input', input);
  expect((await collect(a.engine.wait())).result).toMatchObject({
    terminal_reason: 'completed',
    result: 'ran',
  });
  expect([a.file('f'), a.model.requests.length, await a.requests()]).toEqual(['x\n', 2, []]);
});

test('a command that dies with its machine is not run again: the model gets its partial output', async () => {
  const command = `echo x >> f; echo so far; sleep 0.2; echo $PPID -$$ > pids; ${AWAIT_GO}`;
  const a = await agent(reporting('Bash', { command }), { env, options: ALLOWED });
  await a.engine.start('Go.');
  const pids = await until(() => a.file('pids'));
  await killEverything(a);
  for (const pid of pids.split(' ')) process.kill(Number(pid), 'SIGKILL');

  const { result } = await collect(a.engine.wait());
  expect(result.result).toMatch(/^The command was interrupted, outcome unknown: .*\nso far$/);
  expect([a.results()[0].isError, a.file('f')]).toEqual([true, 'x\n']);
});

test('`down` loses neither a running command nor a prompt that waits, and `up` goes on', async () => {
  const command = `echo x >> f; ${AWAIT_GO}; echo late; touch ended`;
  const a = await agent([call('Bash', { command }), 'First.', 'Second.'], { env, options: ALLOWED });
  await a.engine.start('Go.');
  await until(() => a.file('f'));
  await a.engine.start('And then this.');
  expect((await a.cli('down')).code).toBe(0);
  expect((await stackStatus(env)).pids).toEqual({ supervisor: null, server: null, worker: null });
  writeFileSync(join(a.cwd, 'go'), '');
  await until(() => a.file('ended') === '');

  expect((await a.cli('up')).code).toBe(0);
  expect((await collect(a.engine.wait())).result.result).toBe('Second.');
  expect([a.results(1), a.file('f')]).toEqual([[{ text: 'late', isError: false }], 'x\n']);
  expect(a.sent().at(-1).content).toMatchObject([{ text: 'And then this.' }]);
});

test('a background command keeps to its output cap with no worker alive, and can then be stopped', async () => {
  const command = `echo $$ > pid; ${AWAIT_GO}; head -c 40000000 /dev/zero; touch flooded; sleep 60`;
  const script = ({ step, results, index }) => {
    if (step === 0) return call('Bash', { command, run_in_background: true });
    if (index === 1) return { fault: 'stall' };
    return step === 1 ? call('TaskStop', { task_id: /as (\w+)\./.exec(results[0].text)[1] }) : 'Stopped.';
  };
  const a = await agent(script, { env, options: ALLOWED });
  await a.engine.start('Go.');
  await until(() => a.model.requests.length === 2);
  await killEverything(a);
  writeFileSync(join(a.cwd, 'go'), '');
  await until(() => a.file('flooded') === '');
  expect(statSync(/goes to (\S+)/.exec(a.results(1)[0].text)[1]).size).toBe(MAX_OUTPUT_BYTES);

  expect((await collect(a.engine.wait())).result.result).toBe('Stopped.');
  expect(identify(Number(a.file('pid')))).toBeUndefined();
});
