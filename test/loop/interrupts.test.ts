import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { isRunning, written } from '../jobs/processes.js';
import { PATIENT, agent, collect, latch, until } from '../support/agent.js';
import { TOO_LONG, apiError, expectClosedLedger, heard, held, hook, lastRequest, read } from './support.js';

const files = { 'a.txt': 'alpha\n' };
const options = { allowedTools: ['Bash'] };
const LINGER = 'sleep 60 & echo $! > pid; wait';
const bash = (command) => ({ name: 'Bash', input: { command } });

/** Interrupts a turn once `reached` resolves, and sees that the session goes on. */
async function interrupted(a, reached, turnOptions) {
  const running = a.run('go', turnOptions);
  await reached();
  expect(await a.engine.interrupt()).toBe(true);
  const { result, messages } = await running;
  expect(result.errors).toEqual([expect.stringMatching(/^Interrupted .* Resume the session/)]);
  expectClosedLedger(messages);
  expect((await a.run('again', { settings: {} })).result.result).toBe('Back.');
  return result.terminal_reason;
}

const ended = (a) => expect.poll(() => isRunning(a.file('pid')), PATIENT).toBe(false);

test('an interrupt hangs up on a stream that only pings, and keeps none of it', async () => {
  let request;
  const a = await agent([(asked) => ((request = asked), { text: 'Half', fault: 'stall' }), 'Back.']);
  expect(await interrupted(a, () => until(() => request))).toBe('aborted_streaming');
  expect(request.signal.aborted).toBe(true);
  expect(lastRequest(a)).not.toContain('Half');
});

test('an interrupt ends the wait for a retry', async () => {
  const a = await agent([apiError(429, 'Later', { headers: { 'retry-after': '3600' } }), 'Back.']);
  expect(await interrupted(a, () => until(() => a.model.requests[0]?.finishedAt))).toBe('aborted_streaming');
});

test('an interrupt during the first of three commands ends it and answers all three', async () => {
  const a = await agent(
    [{ calls: [bash(`echo begun; ${LINGER}`), bash('touch two'), bash('touch three')] }, 'Back.'],
    { options },
  );
  expect(await interrupted(a, () => written(a.cwd, 'pid'))).toBe('aborted_tools');
  await ended(a);
  const told = [/interrupted.*begun/s, /changed nothing/, /changed nothing/];
  expect(a.results()).toEqual(told.map((words) => ({ text: expect.stringMatching(words), isError: true })));
  expect([a.file('two'), a.file('three')]).toEqual([undefined, undefined]);
});

test('an interrupt withdraws an approval', async () => {
  const a = await agent([{ calls: [bash('touch no')] }, 'Back.']);
  expect(await interrupted(a, () => a.waiting())).toBe('aborted_tools');
  expect([await a.requests(), a.file('no')]).toEqual([[], undefined]);
});

test.each([
  ['a Stop hook', ['Done.'], hook('Stop', LINGER)],
  ['a UserPromptSubmit hook', [], hook('UserPromptSubmit', LINGER)],
  ['a background command', [call('Bash', { command: LINGER, run_in_background: true }), 'Done.'], {}],
  [
    "a subagent's command",
    [call('Agent', { description: 'Wait', prompt: 'Wait' }), { calls: [bash(LINGER)] }],
    {},
  ],
])('an interrupt ends %s', async (_name, script, turnOptions) => {
  const a = await agent([...script, 'Back.'], { options });
  const reached = () => until(() => a.file('pid') && a.model.requests.length === script.length);
  expect(await interrupted(a, reached, turnOptions)).toBe(
    script.at(-1)?.calls ? 'aborted_tools' : 'aborted_streaming',
  );
  await ended(a);
});

test('an interrupt during compaction leaves the conversation whole', async () => {
  const { reply, reached } = held();
  const a = await agent([read('a.txt'), TOO_LONG, 'Back.'], { files, model: { summary: reply } });
  expect(await interrupted(a, () => reached)).toBe('aborted_streaming');
  expect(a.results()[0].text).toContain('alpha');
});

test('prompts sent as compaction starts and while it runs are delivered once, in order', async () => {
  const { reply, reached, release } = held();
  const tooLong = () => a.engine.send('steer-1').then(() => TOO_LONG);
  const a = await agent([read('a.txt'), tooLong, 'Done.'], { files, model: { summary: reply } });
  const running = a.run('go');
  await reached;
  await a.engine.send('steer-2');
  release();
  expect((await running).result.result).toBe('Done.');
  expect(heard(a, /steer-\d/g)).toEqual(['steer-1', 'steer-2']);
});

test('a prompt sent during the last step gets a step, and none overtakes one that waits for its own turn', async () => {
  const { reply, reached, release } = held();
  const a = await agent([reply, 'First.', 'Second.']);
  const running = a.run('say-0');
  await reached;
  await a.engine.send('say-1');
  const { promptId } = await a.engine.start('say-2');
  await a.engine.send('say-3');
  release();
  expect((await running).result.result).toBe('First.');
  expect((await collect(a.engine.follow(promptId))).result.result).toBe('Second.');
  expect(
    a.model.requests.map(({ body }) =>
      JSON.stringify(body)
        .match(/(?<=say-)\d/g)
        .join(''),
    ),
  ).toEqual(['0', '01', '0123']);
});

test('prompts cross continue-as-new once and in order, and so does an interrupt', async () => {
  const asked = latch();
  const a = await agent(
    ({ step, lastText }) => (
      step === 1 && asked.open(),
      lastText.includes('again') ? 'Back.' : read('a.txt')
    ),
    { files },
  );
  const reached = async () => {
    await asked.opened;
    for (const n of [1, 2, 3]) {
      await a.engine.send(`steer-${n}`);
      await until(() => lastRequest(a).includes(`steer-${n}`));
    }
  };
  await interrupted(a, reached, { stepsPerRun: 1 });
  expect(heard(a, /steer-\d/g)).toEqual(['steer-1', 'steer-2', 'steer-3']);
});

test('at the step limit the answer stands, and a late prompt gets a turn of its own', async () => {
  const { reply, reached, release } = held();
  const a = await agent([reply, 'Second.']);
  const running = a.run('go', { maxTurns: 1 });
  await reached;
  const { promptId } = await a.engine.send('more');
  release();
  expect((await running).result).toMatchObject({ terminal_reason: 'completed', result: 'Working' });
  expect((await collect(a.engine.follow(promptId))).result.result).toBe('Second.');
});

test('a prompt wakes a turn that waits for a background command', async () => {
  const gated = 'while [ ! -e go ] && [ -d "$PWD" ]; do sleep 0.02; done';
  const start = call('Bash', { command: gated, run_in_background: true });
  const a = await agent(
    ({ step, lastText }) =>
      step === 0 ? start : lastText === 'let it go' ? { calls: [bash('touch go')] } : 'Done.',
    { options },
  );
  for await (const { subtype, text, type, terminal_reason } of a.engine.submitMessage('go')) {
    if (subtype === 'notice' && text.startsWith('Waiting') && !heard(a, /let it go/)[0])
      await a.engine.send('let it go');
    if (type === 'result') expect(terminal_reason).toBe('completed');
  }
  expect(heard(a, /let it go/g)).toHaveLength(1);
});
