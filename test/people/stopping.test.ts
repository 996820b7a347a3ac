import { expect, test } from 'vitest';
import { agent, latch } from '../support/agent.js';
import { bash, hook, printing, steps } from './support.js';

test('a Stop hook that runs npm test keeps the agent going, through a kill after its veto', async () => {
  const files = {
    'package.json': JSON.stringify({
      scripts: { test: 'echo run >>runs; test -f fixed || ! echo "not fixed"' },
    }),
  };
  const vetoed = latch();
  let isKilled = false;
  const script = ({ step, lastText }) => {
    if (step !== 1) return 'Done.';
    expect(lastText).toContain('not fixed');
    vetoed.open();
    return isKilled ? { calls: [bash('touch fixed')] } : { blocks: [], fault: 'stall' };
  };
  const a = await agent(script, { files, ownStack: true, env: { npm_config_update_notifier: 'false' } });
  const settings = { hooks: { Stop: hook('cat >>inputs; echo >>inputs; npm test >&2 || exit 2') } };
  const run = a.run('go', { settings, allowedTools: ['Bash'] });
  await vetoed.opened;
  isKilled = true;
  await a.kill('worker');
  const { result, transitions } = await run;
  expect([result.terminal_reason, transitions]).toEqual(['completed', ['stop_hook_blocking', 'next_turn']]);
  expect(a.file('runs')).toBe('run\nrun\n');
  expect(a.file('inputs').match(/"stop_hook_active":\w+/g)).toEqual([
    '"stop_hook_active":false',
    '"stop_hook_active":true',
  ]);
  const signals = (await a.histories())[0].events.map(
    (event) => event.workflowExecutionSignaledEventAttributes,
  );
  expect(signals.filter((signal) => signal?.signalName === 'stopVerdict')).toHaveLength(2);
});

test('a hook that always vetoes ends the turn after eight, counted across continue-as-new', async () => {
  const a = await agent(() => 'Done.');
  const { result } = await a.run('go', { stepsPerRun: 3, settings: { hooks: { Stop: hook('exit 2') } } });
  expect(result).toMatchObject({ is_error: true, terminal_reason: 'stop_hook_prevented' });
  expect(a.model.requests).toHaveLength(8);
});

test.each([
  ['times out', hook('sleep 30', { timeout: 0.2 })],
  ['cannot start', hook('./missing.sh')],
  ['says not to continue', hook(printing({ continue: false, stopReason: 'enough' }))],
])('a Stop hook that %s is no pass', async (_name, Stop) => {
  const a = await agent(() => 'Done.');
  const { result } = await a.run('go', { maxStopVetoes: 1, settings: { hooks: { Stop } } });
  expect(result).toMatchObject({ is_error: true, terminal_reason: 'stop_hook_prevented' });
});

test('an API failure skips the Stop hooks, and tells the Notification hooks', async () => {
  const a = await agent([{ error: { status: 400, message: 'bad' } }]);
  const hooks = { Stop: hook('touch stopped'), Notification: hook('cat >told') };
  expect((await a.run('go', { settings: { hooks } })).result.terminal_reason).toBe('model_error');
  expect(a.file('stopped')).toBeUndefined();
  expect(JSON.parse(a.file('told'))).toMatchObject({ title: 'queryloop: model_error' });
});

test('a gate is vetoed and then accepted by bare signals, and a stale verdict changes nothing', async () => {
  const a = await agent(['First.', 'Second.']);
  const run = a.run('go', { stopGates: ['ci'] });
  const send = (verdict) =>
    a.temporal('workflow', 'signal', '-w', a.id, '--name', 'stopVerdict', '--input', JSON.stringify(verdict));
  const [first] = await a.waiting();
  expect(first).toMatchObject({ kind: 'stop_gate', gate: 'ci', preview: 'First.' });
  await send({ id: first.id, decision: 'veto', reason: 'lint fails' });
  await expect.poll(async () => (await a.requests())[0]?.preview, { timeout: 30_000 }).toBe('Second.');
  await send({ id: first.id, decision: 'veto', reason: 'again' });
  await send({ id: (await a.waiting())[0].id, decision: 'accept' });
  const { result, transitions } = await run;
  expect([result.result, transitions]).toEqual(['Second.', ['stop_hook_blocking']]);
  expect(JSON.stringify(a.sent().at(-1))).toContain('lint fails');
});

test('every gate must accept the same answer', async () => {
  const a = await agent(steps());
  const run = a.run('go', { stopGates: ['ci', 'review'] });
  const [ci, review] = await a.waiting(2);
  expect((await a.cli('accept', ci.id)).code).toBe(0);
  expect((await a.cli('veto', review.id, '--reason', 'rename it')).code).toBe(0);
  const again = await a.waiting(2);
  expect(again.map((request) => request.gate)).toEqual(['ci', 'review']);
  for (const { id } of again) await a.answer(id, { decision: 'accept' });
  expect((await run).result).toMatchObject({ terminal_reason: 'completed', num_turns: 2 });
});
