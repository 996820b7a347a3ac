import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QueryEngine, showSession } from '../../client/index.js';
import { openLink } from '../../client/link.js';
import { createTurn } from '../../store/turns.js';
import { apiError, heard, held, lastRequest } from '../loop/support.js';
import { agent, collect, until } from '../support/agent.js';

const JSON_OUT = ['--output-format', 'json'];

test('Ctrl-C takes back a prompt that waits, and leaves the turn ahead of it alone', async () => {
  const first = held();
  const a = await agent([first.reply, 'Steered.', 'Next.']);
  const running = a.run('word1');
  await first.reached;
  const queued = a.cli('-p', 'word2', '--resume', a.id);
  await until(() => queued.output.stderr.includes('waits behind it'));
  queued.child.kill('SIGINT');
  expect(await queued).toMatchObject({ code: 130, stderr: expect.stringContaining('was withdrawn') });
  await a.engine.send('word4');
  first.release();
  expect((await running).result.result).toBe('Steered.');
  expect((await (await a.handle()).result()).reason).toBe('completed');
  await a.run('word3');
  expect(heard(a, /word\d/g)).toEqual(['word1', 'word4', 'word3']);
});

test('--continue finds a session in the folder that it was moved to', async () => {
  const a = await agent(() => 'Done.');
  mkdirSync(join(a.cwd, 'other'));
  await a.run('one');
  await a.cli('-p', 'two', '--resume', a.id, '--cwd', 'other');
  expect((await a.cli('-p', 'three', '--continue', '--cwd', 'other', ...JSON_OUT)).json().session_id).toBe(
    a.id,
  );
});

test('a gate ends with its task, also when a prompt has joined that', async () => {
  const first = held();
  const a = await agent([first.reply, 'Done.', 'Free.']);
  const running = a.run('go', { stopGates: ['ci'] });
  await first.reached;
  await a.engine.send('and this');
  first.release();
  await a.answer((await a.waiting())[0].id, { decision: 'accept' });
  await running;
  expect((await a.run('new work')).result.result).toBe('Free.');
});

test('--model outlasts a fault that is not about the model', async () => {
  const a = await agent([apiError(401, 'Bad key'), 'Done.']);
  await a.run('go', { model: 'sonnet' });
  await a.run('again');
  expect(a.model.requests.at(-1).body.model).toBe('claude-sonnet-5-6');
});

test('a fork of a worktree session, and its model, hear that the edits are not in it', async () => {
  const a = await agent(() => 'Done.', { repository: true });
  await a.run('go', { worktree: true });
  const fork = new QueryEngine({ env: a.env, resume: a.id, forkSession: true });
  const { notices } = await collect(fork.submitMessage('branch'));
  expect(notices).toEqual([expect.stringContaining('This fork has a new worktree')]);
  expect(lastRequest(a)).toContain(notices[0]);
});

test('a prompt whose client died before sending it holds up nobody', async () => {
  const a = await agent(['Done.']);
  await a.run('go');
  const orphan = { id: `${a.id}-1`, sessionId: a.id, rootId: a.id, prompt: 'lost', options: { cwd: a.cwd } };
  const { store } = await openLink(a);
  await (await a.handle()).result();
  await store.write((tx) => createTurn(tx, orphan));
  expect((await showSession(a.id, a)).status).toBe('completed');
  for (const command of ['wait', 'attach'])
    expect(await a.cli(command, a.id)).toMatchObject({ code: 0, stdout: 'Done.\n' });
});
