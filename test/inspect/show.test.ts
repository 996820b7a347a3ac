import { expect, test } from 'vitest';
import { QueryEngine, listSessions, showSession } from '../../client/index.js';
import { call } from '../../client/testing/index.js';
import { TOO_LONG, held, read } from '../loop/support.js';
import { agent, collect, until } from '../support/agent.js';

const files = { 'a.txt': 'alpha\n' };
const delegating = call('Agent', { description: 'Look around', prompt: 'Look.' });
/** Without what differs from run to run. */
const plain = (text) =>
  text.replace(/^(\d\d:\d\d:\d\d| {8}) {2}/gm, '').replace(/ · [\d,]+ tokens in.*| · r[\da-f]+\.0/g, '');

test('show tells the whole story, also from before a compaction, with Temporal down', async () => {
  const script = [
    { text: 'Reading \u001b[2J.', ...read('a.txt') },
    delegating,
    'Nothing here.',
    call('Bash', { command: 'touch x' }),
    TOO_LONG,
    'All\ndone.',
  ];
  const a = await agent(script, { files, ownStack: true });
  const running = a.run('first prompt');
  const [request] = await a.waiting();
  expect(await showSession(a.id, a)).toMatchObject({ status: 'waiting', waiting: [request] });
  expect((await a.cli('show', a.id)).stdout).toContain(`queryloop approve ${request.id}`);
  await a.answer(request.id, { decision: 'deny' });
  const { result } = await running;
  await a.cli('down');

  const shown = (await a.cli('show', a.id, '--json')).json();
  expect(shown).toMatchObject({
    session_id: a.id,
    status: 'completed',
    terminal_reason: 'completed',
    result: 'All\ndone.',
    transitions: ['next_turn', 'next_turn', 'next_turn', 'reactive_compact_retry'],
    subagents: [{ title: 'Look around', status: 'completed' }],
  });
  expect(shown.total_cost_usd).toBeCloseTo(result.total_cost_usd, 9);
  expect(shown.messages.map(({ role }) => role).join()).toBe(Array(4).fill('user,assistant').join());
  expect(shown.messages[2].content[0].content).toContain('alpha');

  const { stdout } = await a.cli('show', a.id);
  expect(
    plain(stdout)
      .split('\n\n')[1]
      .split('\n')
      .filter((line) => !/^\d{4}-/.test(line)),
  ).toEqual([
    '> first prompt',
    'Step 1',
    '    Reading \\u{1b}[2J.',
    '  ● Read: a.txt',
    'Step 2',
    '  ● Agent: Look around',
    'Step 3',
    '  ● Bash: touch x',
    expect.stringMatching(/^ {4}✗ /),
    '? Bash: touch x',
    '? Bash: touch x → deny',
    '! Summarising the conversation to make room.',
    expect.stringContaining('! Older messages were summarised'),
    '↻ reactive_compact_retry',
    'Step 4',
    '    All done.',
    'Denied: Bash {"command":"touch x"}',
    'completed · 4 steps',
  ]);
  expect(stdout).toMatch(/next_turn × 3, reactive_compact_retry × 1\n[^]*\n\nAll\ndone\.\n$/);
  expect((await a.cli('show', a.id, '--transcript')).stdout).toMatch(/→ +1\talpha/);
  expect(await showSession(shown.subagents[0].session_id, a)).toMatchObject({ result: 'Nothing here.' });
  expect((await a.cli('ls', '--json')).json()).toMatchObject([{ session_id: a.id, title: 'first prompt' }]);
  expect((await a.cli('status', '--json')).json().running).toBe(false);
});

test('ls filters and orders sessions, and notices a workflow that was terminated', async () => {
  const { reply, reached, release } = held();
  const replies = {
    done: 'Done.',
    stopped: read('a.txt'),
    asks: call('Bash', { command: 'touch x' }),
    busy: reply,
  };
  const a = await agent(({ firstText }) => replies[/job (\w+)/.exec(firstText)[1]], { files });
  const start = (name, options) =>
    new QueryEngine({ cwd: a.cwd, env: a.env, ...options }).submitMessage(`job ${name}`);
  await collect(start('done'));
  await collect(start('stopped', { maxTurns: 1 }));
  await a.engine.start('job asks');
  await a.waiting();
  const busy = collect(start('busy'));
  await reached;
  const states = async (filter) =>
    (await listSessions({ env: a.env, cwd: a.cwd, ...filter })).map(
      (session) => `${session.title}: ${session.status}`,
    );
  expect(await states()).toEqual([
    'job busy: running',
    'job asks: waiting',
    'job stopped: stopped',
    'job done: completed',
  ]);
  expect(await states({ status: 'waiting' })).toEqual(['job asks: waiting']);
  release();
  await busy;
  const { stdout, stderr } = await a.cli('ls', '--cwd', '.', '--limit', '3');
  expect(stdout.split('\n').map((line) => line.split(/ +/)[1])).toEqual([
    'STATUS',
    'completed',
    'waiting',
    'max_turns',
    undefined,
  ]);
  expect(stderr).toContain('--all');

  await (await a.handle()).terminate();
  await until(async () => (await states({ status: 'waiting' })).length === 0);
  expect(await states({ status: 'stopped' })).toContain('job asks: stopped');
  expect([await states({ limit: 1 }), await a.requests()]).toEqual([['job busy: completed'], []]);
});

test.each(['show', 'replay', 'rm'])('%s names an unknown session', async (command) => {
  const { code, stderr } = await (await agent([])).cli(command, 'nope');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^queryloop: There is no session nope\./)]);
});

test('the transcript of a waiting session has no result for the call that waits', async () => {
  const a = await agent([call('Bash', { command: 'touch x' })]);
  await a.engine.start('go');
  await a.waiting();
  expect((await showSession(a.id, a)).messages.map(({ role }) => role)).toEqual(['user', 'assistant']);
  await a.engine.interrupt();
});
