import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { listSessions, showSession } from '../../client/index.js';
import { reach } from '../../client/link.js';
import { call } from '../../client/testing/index.js';
import { heard, held } from '../loop/support.js';
import { agent, collect, until } from '../support/agent.js';

const bash = (command) => call('Bash', { command });

async function reset(a, runId, workflowTaskFinishEventId, workflowId = a.id) {
  const { client } = await reach(a);
  await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId,
    requestId: randomUUID(),
    reason: 'test',
  });
}

const tasksOf = ({ events }) => events.filter((event) => event.workflowTaskCompletedEventAttributes);

test('a reset to any point finishes the turn, and runs no recorded call again', async () => {
  const a = await agent(({ step, index }) => (step === 0 ? bash(`echo ${index} >> log`) : `Answer ${index}`));
  const approveUntil = async (ended) => {
    for (
      let done = false;
      !done;
      done = await Promise.race([ended.then(() => true), new Promise((go) => setTimeout(go, 20, false))])
    )
      for (const { id } of await a.requests()) await a.answer(id, { decision: 'allow' });
    return ended;
  };
  await approveUntil(a.run('go'));
  const handle = await a.handle();
  await handle.result();
  const [{ runId }, [history]] = [await handle.describe(), await a.histories()];
  expect(tasksOf(history).length).toBeGreaterThan(6);
  for (const { eventId } of tasksOf(history).slice(0, -1)) {
    await reset(a, runId, eventId);
    const { result } = await approveUntil(handle.result());
    const shown = await showSession(a.id, a);
    expect([shown.status, shown.result, shown.messages.length]).toEqual(['completed', result, 4]);
    expect((await collect(a.engine.wait())).result.result).toBe(result);
  }
  const lines = a.file('log').trim().split('\n');
  expect(lines).toEqual([...new Set(lines)]);
  expect((await a.cli('show', a.id)).stdout).toContain('Undone by a reset');
  expect((await a.cli('replay', a.id)).code).toBe(0);
});

test('a reset takes the question of the undone step out of the inbox', async () => {
  const a = await agent([bash('touch one'), bash('touch two')]);
  await a.engine.start('go');
  await a.waiting();
  await reset(a, undefined, tasksOf((await a.histories())[0])[0].eventId);
  await until(async () => (await a.requests()).map(({ label }) => label).join() === 'Bash: touch two');
  expect([a.file('one'), await a.engine.interrupt()]).toEqual([undefined, true]);
});

test('a reset keeps a prompt that had joined the undone steps', async () => {
  const first = held();
  const a = await agent(({ index }) => (index === 0 ? first.reply : `Answer ${index}`));
  const running = a.run('word1');
  await first.reached;
  await a.engine.send('word2');
  first.release();
  await running;
  await reset(a, undefined, tasksOf((await a.histories())[0])[0].eventId);
  expect((await (await a.handle()).result()).result).not.toBe('Answer 1');
  expect(heard(a, /word\d/g)).toEqual(['word1', 'word2']);
});

test("a schedule's session can be reset to its very start", async () => {
  const a = await agent(['First.', 'Second.']);
  await a.cli('schedule', 'create', a.id, 'go', '--every', '365d');
  await a.temporal('schedule', 'trigger', '-s', a.id);
  const { session_id: id } = await until(
    async () => (await listSessions({ env: a.env, cwd: a.cwd, status: 'completed' }))[0],
  );
  await reset(a, undefined, tasksOf((await a.histories(id))[0])[0].eventId, id);
  expect((await (await a.handle(id)).result()).result).toBe('Second.');
  await a.cli('schedule', 'rm', a.id);
});
