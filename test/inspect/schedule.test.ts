import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { listSessions } from '../../client/index.js';
import { reach } from '../../client/link.js';
import { call } from '../../client/testing/index.js';
import { agent, until } from '../support/agent.js';

async function scheduling(script, options) {
  const a = await agent(script, options);
  const name = `job-${randomUUID()}`;
  const handle = (await reach(a)).client.schedule.getHandle(name);
  onTestFinished(() => handle.delete().catch(() => {}));
  return {
    ...a,
    name,
    describe: () => handle.describe(),
    create: (...flags) => a.cli('schedule', 'create', name, 'Do the round.', ...flags),
    sessions: (status) => listSessions({ env: a.env, cwd: a.cwd, status }),
    listed: async () =>
      (await a.cli('schedule', 'ls', '--json')).json().filter((found) => found.name === name),
  };
}

test("each firing is a session with the schedule's options and its shell's environment", async () => {
  const a = await scheduling(
    ({ step }) => (step ? 'Done.' : call('Bash', { command: 'echo $WORD >> log' })),
    {
      env: { WORD: 'shell-word' },
    },
  );
  expect((await a.create('--every', '1s', '--allowedTools', 'Bash')).code).toBe(0);
  await until(async () => (await a.sessions('completed')).length >= 2);
  expect(await a.listed()).toMatchObject([
    { when: 'every 1s', overlap: 'skip', prompt: 'Do the round.', cwd: a.cwd },
  ]);
  expect(JSON.stringify((await a.describe()).action)).not.toMatch(/scripted-key|shell-word/);
  expect((await a.create('--every', '1h')).stderr).toContain('exists already');

  expect((await a.cli('schedule', 'rm', a.name)).code).toBe(0);
  await until(async () => (await a.sessions('running')).length === 0);
  expect([await a.listed(), a.file('log')]).toEqual([[], expect.stringMatching(/^(shell-word\n){2,}$/)]);
  const { session_id: id } = (await a.sessions('completed')).at(-1);
  expect((await a.cli('-p', 'more', '--resume', id)).stdout).toBe('Done.\n');
});

test('while a session waits, the next firing is skipped', async () => {
  const a = await scheduling(() => call('Bash', { command: 'touch x' }));
  await a.create('--every', '1s');
  await until(async () => (await a.describe()).info.numActionsSkippedOverlap > 0);
  expect(await a.sessions()).toHaveLength(1);
});

test('with --overlap interrupt, the next firing ends it', async () => {
  const a = await scheduling(() => call('Bash', { command: 'touch x' }));
  await a.create('--every', '1s', '--overlap', 'interrupt');
  const [stopped] = await until(async () => a.sessions('stopped').then((found) => found.length > 0 && found));
  expect(stopped.terminal_reason).toMatch(/^aborted_/);
});

test('a schedule that could never work is refused at once, and leaves nothing', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'true' }] }] };
  const a = await scheduling([], { files: { '.claude/settings.json': JSON.stringify({ hooks }) } });
  const cases = [
    ['Say when'],
    ['not trusted', '--cron', '@daily'],
    ['5-7 fields', '--trust', '--cron', 'often'],
    ['no time to come', '--cron', '0 0 30 2 *'],
    ['unknown time zone', '--cron', '@daily', '--timezone', 'Mars/Base'],
    ['whole number of seconds', '--every', '10ms'],
  ];
  for (const [cause, ...flags] of cases) expect((await a.create(...flags)).stderr).toContain(cause);
  a.env.ANTHROPIC_API_KEY = '';
  expect((await a.create('--every', '1h')).stderr).toContain('There is no API key');
  expect((await a.cli('schedule', 'rm', a.name)).stderr).toContain('There is no schedule');
});

test("--continue takes a person's session, not a later firing", async () => {
  const a = await scheduling(() => 'Done.');
  await a.run('mine');
  await a.create('--every', '1s');
  await until(async () => (await a.sessions('completed')).length >= 2);
  expect((await a.cli('-p', 'more', '--continue', '--output-format', 'json')).json().session_id).toBe(a.id);
});

test('a firing waits for a network that is not up yet', async () => {
  const a = await scheduling([]);
  await a.model.close();
  await a.create('--every', '1s');
  const { session_id: id } = await until(async () => (await a.sessions())[0]);
  const handle = await a.handle(id);
  await until(async () => (await handle.describe()).raw.pendingActivities[0]?.attempt > 4);
  expect(await a.sessions('stopped')).toEqual([]);
  await handle.signal('interrupt');
});
