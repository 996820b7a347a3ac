import { randomUUID } from 'node:crypto';
import { RawValue } from '@temporalio/common';
import { expect, test } from 'vitest';
import { reach } from '../../client/link.js';
import { call } from '../../client/testing/index.js';
import { agent, until } from '../support/agent.js';
import { held, prose, read } from './support.js';

/** Payloads as text, so that what they hold can be searched and measured. */
const payloadsOf = (node) =>
  node instanceof Uint8Array
    ? [Buffer.from(node).toString()]
    : typeof node === 'string'
      ? [node]
      : Object.values(node ?? {}).flatMap(payloadsOf);
const raw = (encoding, data) => ({ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from(data) });
const failedTasks = async (a) =>
  (await a.histories()).flatMap(({ events }) =>
    events.flatMap((event) => event.workflowTaskFailedEventAttributes?.failure?.message ?? []),
  );

test('a turn continues as new several times, and its history is small, level and free of secrets and content', async () => {
  const bulk = (step) => prose(1_000 * (step + 1), 'bulk');
  const steps = ({ step }) =>
    step < 15
      ? {
          text: `${'Thinking aloud. '.repeat(10)}${bulk(step)}`,
          ...call('Bash', {
            command: `echo $TOKEN; head -c 4000000 /dev/zero | tr '\\0' z`,
            description: 'Print',
          }),
        }
      : 'Done.';
  const a = await agent(steps, { env: { TOKEN: 'secret-of-the-shell' }, model: { record: false } });
  const { result } = await a.run(`${'Please go on. '.repeat(10)}${bulk(0)}`, {
    stepsPerRun: 4,
    allowedTools: ['Bash'],
  });
  expect(result).toMatchObject({ result: 'Done.', num_turns: 16 });

  const runs = (await a.histories()).map((history) => payloadsOf(history).join('\n'));
  expect(runs).toHaveLength(4);
  expect(runs.join('\n')).not.toMatch(/scripted-key|secret-of-the-shell|bulk|zzzzzz/);
  expect(runs[2]).toContain('Thinking aloud');
  expect(runs[2].length).toBeLessThan(1.1 * runs[1].length);
  expect(runs[2].length / 4).toBeLessThan(6_000);
});

test('malformed, undecodable, unknown and forged signals change nothing', async () => {
  const { reply, reached, release } = held();
  const a = await agent([reply]);
  const running = a.run('go');
  await reached;
  const { client } = await reach({ env: a.env });
  const signal = (signalName, payload) =>
    client.workflowService.signalWorkflowExecution({
      namespace: client.options.namespace,
      workflowExecution: { workflowId: a.id },
      signalName,
      input: { payloads: [payload] },
    });
  const json = (value) => raw('json/plain', JSON.stringify(value));
  const junk = [raw('json/plain', '{"id":'), raw('x/unknown', '?'), {}, ...[null, 7, { id: {} }].map(json)];
  for (const name of ['approval', 'stopVerdict', 'prompt', 'toolReady', 'unknown', '__temporal_x'])
    await Promise.all(junk.map((payload) => signal(name, payload)));
  const [, key] = /"key":"(\w{12})"/.exec(payloadsOf(await a.histories()).join('\n'));
  for (const id of [key, 'r00.0'])
    await signal('toolReady', json({ key, call: { id, label: 'x', safe: true, quick: true } }));
  for (const delivery of ['steer', 'turn']) await signal('prompt', json({ id: `no-${delivery}`, delivery }));
  await signal('approval', json({ id: key, decision: 'allow' }));
  await signal('stopVerdict', json({ id: key, decision: 'veto' }));
  release();

  expect((await running).result).toMatchObject({
    terminal_reason: 'completed',
    result: 'Working',
    num_turns: 1,
  });
  expect(await (await a.handle()).result()).toEqual({ reason: 'completed', result: 'Working' });
  expect(await failedTasks(a)).toEqual([]);
});

test('forged input starts nothing, and leaves the session as it was', async () => {
  const a = await agent([read('a.txt'), 'Done.', 'Again.'], { files: { 'a.txt': 'alpha\n' } });
  await a.run('go', { stepsPerRun: 1 });
  const handle = await a.handle();
  await handle.result();
  const { taskQueue } = await handle.describe();
  const { input } = (await a.histories())[1].events[0].workflowExecutionStartedEventAttributes;
  const handedOver = JSON.parse(Buffer.from(input.payloads[0].data).toString());
  const { turnId } = handedOver.handover.turn.state.toolUseContext;
  const { client } = await reach({ env: a.env });
  const forged = [
    handedOver,
    { promptId: turnId },
    { templateId: turnId },
    { prompt: 'go', cwd: a.cwd },
    'text',
    null,
    RawValue.fromPayload(raw('json/plain', '{')),
  ];
  for (const workflowId of [a.id, randomUUID()]) {
    for (const value of forged) {
      const started = client.workflow.execute('queryLoop', { workflowId, taskQueue, args: [value] });
      await expect(started).rejects.toThrow('Workflow execution failed');
    }
  }
  // Temporal gives a cron run a predecessor, as it does a run that continued as new.
  const cron = await client.workflow.start('queryLoop', {
    workflowId: a.id,
    taskQueue,
    args: [handedOver],
    cronSchedule: '@every 1s',
  });
  await until(async () => (await a.histories()).length > 2);
  await cron.terminate();
  expect((await a.run('again')).result.result).toBe('Again.');
});

test('a forged prompt does not withdraw a stop gate', async () => {
  const a = await agent(['Done.']);
  const running = a.run('go', { stopGates: ['review'] });
  const [gate] = await a.waiting();
  const handle = await a.handle();
  await handle.signal('prompt', { id: 'none', delivery: 'steer' });
  await until(async () => payloadsOf(await a.histories()).includes('addNotes'));
  await handle.signal('stopVerdict', { id: gate.id, decision: 'accept' });
  expect((await running).result).toMatchObject({ result: 'Done.', num_turns: 1 });
});
