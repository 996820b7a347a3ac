import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QueryEngine, showSession } from '../../client/index.js';
import { call } from '../../client/testing/index.js';
import { identify } from '../../worker/stack/process-id.js';
import { heard } from '../loop/support.js';
import { agent, collect, until } from '../support/agent.js';

const bash = (command, more) => call('Bash', { command, ...more });
const allowedTools = ['Bash'];
const dirOf = (a, id = a.id) => join(a.env.QUERYLOOP_HOME, 'sessions', id);

async function fork(a, from, prompt, options) {
  const engine = new QueryEngine({ env: a.env, resume: from, forkSession: true, ...options });
  return (await collect(engine.submitMessage(prompt))).result;
}

test('a fork from an earlier step knows nothing later, and leaves the original as it was', async () => {
  const a = await agent([bash('echo word1'), bash('echo word2'), 'word3', 'word4', 'word5'], {
    model: { thinking: true },
  });
  await a.run('word0', { allowedTools });
  const before = await showSession(a.id, a);
  const flags = ['--resume', a.id, '--fork-session', '--resume-session-at', '1', '--output-format', 'json'];
  const { session_id: id } = (await a.cli('-p', 'word9', ...flags)).json();
  expect(heard(a, /word\d/g)).toEqual(['word0', 'word1', 'word1', 'word9']);
  expect((await a.cli('show', id)).stdout).toMatch(
    /Fork of .*[^]*Before the fork[^]*Step 1[^]*> word9[^]*Step 2/,
  );
  expect(await showSession(a.id, a)).toEqual(before);
  await fork(a, a.id, 'word8');
  expect(heard(a, /word[34589]/g)).toEqual(['word3', 'word8']);
  await expect(fork(a, a.id, 'x', { resumeSessionAt: 4 })).rejects.toThrow('The session has 3 steps');
});

test('rm spares forks and the outputs that they point to, until the last of them goes', async () => {
  const saved = () => /\/[\w/-]+\/outputs\/[\w.-]+log/.exec(JSON.stringify(a.sent()))[0];
  const script = [
    bash('seq 50000'),
    'later',
    'Forked.',
    () => call('Read', { file_path: saved(), limit: 1 }),
    'Read.',
  ];
  const a = await agent(script);
  await a.run('original', { allowedTools });
  const { session_id: child } = await fork(a, a.id, 'branch', { resumeSessionAt: 1 });
  expect((await a.cli('rm', a.id)).stderr).toContain('What its forks need stays');
  await expect(showSession(a.id, a)).rejects.toThrow('There is no session');
  expect(readdirSync(dirOf(a))).toEqual(['outputs']);

  const { session_id: grandchild } = await fork(a, child, 'twig');
  expect([heard(a, /original|later|branch|twig/g), a.results()[0].isError]).toEqual([
    ['original', 'branch', 'twig'],
    false,
  ]);
  expect((await a.cli('rm', child, grandchild)).code).toBe(0);
  expect(existsSync(dirOf(a))).toBe(false);
});

test('rm --force ends a session and its commands, and leaves no history and nothing in the store', async () => {
  const secret = `secret-${randomUUID()}`;
  const script = [bash('echo $$ > pid; exec sleep 100', { run_in_background: true }), bash('touch x')];
  const a = await agent(script, { ownStack: true, env: { TOKEN: secret } });
  await a.run('go', { allowedTools, maxTurns: 1 });
  const pid = Number(await until(() => a.file('pid')));
  await a.engine.start('more');
  await a.waiting();
  const inStore = () =>
    ['store.db', 'store.db-wal'].some((name) =>
      readFileSync(join(a.env.QUERYLOOP_HOME, name)).includes(secret),
    );
  expect([(await a.cli('rm', a.id)).stderr, inStore()]).toEqual([expect.stringContaining('--force'), true]);

  await a.kill('supervisor', 'worker');
  expect((await a.cli('rm', '--force', a.id)).code).toBe(0);
  expect([identify(pid), existsSync(dirOf(a)), inStore(), await a.requests()]).toEqual([
    undefined,
    false,
    false,
    [],
  ]);
  await until(async () => !(await a.temporal('workflow', 'list')).includes(a.id));
});

test('a fork is told that the background commands of its original are not its own', async () => {
  const a = await agent([bash('sleep 100', { run_in_background: true }), 'Done.']);
  await a.run('go', { allowedTools, maxTurns: 1 });
  expect((await fork(a, a.id, 'branch')).terminal_reason).toBe('completed');
  expect(heard(a, /outcome unknown/gi)).toHaveLength(1);
  await a.cli('rm', a.id);
});
