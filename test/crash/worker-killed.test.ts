import { readdirSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent, until } from '../support/agent.js';
import { ALLOWED, killWhen, reporting, watch } from './support.js';
import { wiredStack } from './wired-stack.js';

const { env, wire, remove } = await wiredStack();
afterAll(remove);
const setUp = { env, options: ALLOWED };

test('killed during a stream: followers drop the partial text, and its call never runs', async () => {
  const stale = { name: 'Bash', input: { command: 'touch f' } };
  const a = await agent([{ blocks: ['Half a th', stale], fault: 'stall' }, 'Whole.'], setUp);
  const turn = watch(a.engine);
  await until(() => turn.text === 'Half a th');
  await a.kill('worker');

  expect(await turn.result).toMatchObject({ result: 'Whole.', num_turns: 1 });
  expect([turn.discarded, turn.text, a.file('f')]).toEqual([['Half a th'], 'Whole.', undefined]);
  expect(a.sent(1)).toEqual(a.sent(0));
});

test('killed during a command: it runs once, and the model gets its real output and exit code', async () => {
  const a = await agent(reporting('Bash', { command: 'echo x >> f; sleep 4; echo late; exit 7' }), setUp);
  const turn = a.run('Go.');
  await until(() => a.file('f'));
  await a.kill('worker');

  await turn;
  expect(a.results()).toEqual([{ text: 'Exit code 7\nlate', isError: true }]);
  expect([a.file('f'), a.model.requests.length]).toEqual(['x\n', 2]);
});

test("killed between an Edit's write and its report: the file changes once, and the model hears so", async () => {
  const edit = call('Edit', { file_path: 'f', old_string: 'END', new_string: 'x END' });
  const a = await agent([call('Read', { file_path: 'f' }), edit, 'Done.'], { ...setUp, files: { f: 'END' } });
  let atDeath;
  killWhen(wire, ({ phase }) => phase === 'written' && (atDeath = a.file('f')));

  await a.run('Go.');
  expect([atDeath, a.file('f'), readdirSync(a.cwd)]).toEqual(['x END', 'x END', ['f']]);
  expect(a.results()).toEqual([{ text: 'Edited f: 1 replacement, starting at line 1.', isError: false }]);
});

test('killed after a reply is recorded and before it is reported: it is not asked for or paid for again', async () => {
  const a = await agent(['The only reply.'], setUp);
  const deaths = killWhen(wire, ({ phase, name }) => phase === 'after' && name === 'callModel');

  const { result, messages } = await a.run('Go.');
  expect([deaths.length, a.model.requests.length]).toEqual([1, 1]);
  expect(messages.filter((message) => message.type === 'assistant')).toHaveLength(1);
  expect(result.result).toBe('The only reply.');
  expect(a.model.requests[0].usage).toMatchObject(result.usage);
});

test('the count of vetoes survives a kill, so a hook that always blocks is still cut off', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo x >> f; exit 2' }] }] };
  const a = await agent(() => 'Done.', { env, options: { settings: { hooks }, maxStopVetoes: 3 } });
  const deaths = killWhen(wire, ({ name }) => name === 'runStopHooks' && a.file('f') === 'x\nx\n');

  const { transitions } = await a.run('Go.');
  expect(transitions).toEqual(['stop_hook_blocking', 'stop_hook_blocking']);
  expect([deaths.length, a.file('f'), a.model.requests.length]).toEqual([1, 'x\nx\nx\n', 3]);
});
