import { defaultPayloadConverter } from '@temporalio/common';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { replayAll } from '../../worker/replay.js';
import { read } from '../loop/support.js';
import { agent, until } from '../support/agent.js';

const files = { 'a.txt': 'alpha\n' };
const summaryOf = ({ userMetadata }) =>
  userMetadata?.summary && defaultPayloadConverter.fromPayload(userMetadata.summary);

test('every activity, timer and child has a summary, and the details give the signal that answers', async () => {
  const description = '![x](http://example.com/x.png)';
  const script = [
    read('a.txt'),
    call('Agent', { description, prompt: 'Look.' }),
    'Seen.',
    call('Bash', { command: 'touch x' }),
    'Done.',
  ];
  const a = await agent(script, { files });
  const running = a.run('Tidy up.', { approvalTimeoutMs: 60_000 });
  await a.waiting();
  const handle = await a.handle();
  const listed = (filter) =>
    a.temporal('workflow', 'list', '--query', filter).then((text) => text.includes(a.id));
  await until(() => listed('QueryloopStatus = "waiting"'));
  const { currentDetails } = await handle.query('__temporal_workflow_metadata');
  expect(currentDetails).toMatch(
    /Waiting for 1 answer[^]*3 steps.*\$0\.\d+[^]*Bash: touch x[^]*signal ` approval `/,
  );
  await handle.signal('approval', JSON.parse(/\{.*?\}/.exec(currentDetails)[0]));
  await running;
  await until(() => listed('QueryloopTerminalReason = "completed"'));
  const [{ events }] = await a.histories();
  const started = events.filter((event) => !event.timerCanceledEventAttributes);
  expect(started.map(summaryOf).filter(Boolean)).toEqual([
    'Tidy up.',
    'Begin the turn',
    'Model, step 1',
    'Read: a.txt',
    'Model, step 2: next_turn',
    `Agent: ${description}`,
    `\` Agent: ${description} \``,
    `Report of Agent: ${description}`,
    'Model, step 3: next_turn',
    'Bash: touch x',
    'Ask a person (see User Metadata): Bash: touch x',
    'Deny unless answered: Bash: touch x',
    'allow: Bash: touch x',
    'Bash: touch x',
    'Model, step 4: next_turn',
    'End the turn: completed',
  ]);
});

test('replay runs every run of a session and its subagents, and calls no model or tool', async () => {
  const script = [
    call('Bash', { command: 'echo x >> log' }),
    call('Agent', { description: 'Look', prompt: 'Look.' }),
    'Seen.',
    'Done.',
    'Again.',
  ];
  const a = await agent(script);
  await a.run('go', { allowedTools: ['Bash'], stepsPerRun: 2 });
  await (await a.handle()).result();
  await a.run('again');
  const runs = await until(async () => {
    const found = (await a.cli('replay', a.id, '--json')).json();
    return found.length === 4 && found;
  });
  expect(runs.map((run) => [run.workflow_id === a.id, run.divergence])).toEqual([
    ...Array.from({ length: 3 }, () => [true, undefined]),
    [false, undefined],
  ]);
  expect(await a.cli('replay', a.id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('4 runs replayed; none diverged.'),
  });
  expect([a.model.requests.length, a.file('log')]).toEqual([5, 'x\n']);
});

test('replay names the task at which a history and the code part ways', async () => {
  const a = await agent([read('a.txt'), read('a.txt'), read('a.txt'), 'Done.'], { files });
  await a.run('go');
  await (await a.handle()).result();
  const changed = [];
  for (const summary of ['Model, step 1', 'Model, step 3: next_turn', 'End the turn: completed']) {
    const [history] = await a.histories();
    const scheduled = history.events.find(
      (event) => summaryOf(event) === summary,
    ).activityTaskScheduledEventAttributes;
    scheduled.activityType.name = 'somethingElse';
    changed.push({
      workflowId: a.id,
      history,
      summary,
      eventId: Number(scheduled.workflowTaskCompletedEventId),
    });
  }
  const found = [];
  for await (const { divergence } of replayAll(changed)) found.push(divergence);
  expect(found).toEqual(
    changed.map(({ summary, eventId }) => ({
      event_id: eventId,
      recorded: expect.arrayContaining([summary]),
      cause: expect.stringContaining('somethingElse'),
    })),
  );
});
