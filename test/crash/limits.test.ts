import { expect, test } from 'vitest';
import { MAX_PROMPT_BYTES, MAX_QUEUED_PROMPTS } from '../../protocol/session.js';
import { MAX_ANSWER_CHARS } from '../../protocol/signals.js';
import { agent, collect, latch, runCli, until } from '../support/agent.js';
import { reporting } from './support.js';

test('a prompt past the limit is refused before anything is stored, and the session goes on as it was', async () => {
  const a = await agent(['First.', 'Second.']);
  await a.run('One.');
  // The limit is in bytes, and these take two each.
  const input = `${'é'.repeat(MAX_PROMPT_BYTES / 2)}!`;
  await expect(a.engine.start(input)).rejects.toThrow('The prompt is over 8 MiB');
  const piped = await runCli(['-p', '--resume', a.id], { env: a.env, cwd: a.cwd, input });
  expect(piped).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('8 MiB') });

  await a.run('Two.');
  expect(a.sent().map(({ content }) => content.at(-1).text)).toEqual(['One.', 'First.', 'Two.']);
});

test('a prompt past a full queue is refused while the turn runs, and all that were taken arrive in order', async () => {
  const held = latch();
  const a = await agent([{ blocks: [{ wait: held.opened }, 'First.'] }, 'Second.']);
  const turn = a.run('Go.');
  await until(() => a.model.requests.length === 1);
  const texts = Array.from({ length: MAX_QUEUED_PROMPTS }, (_, index) => `Prompt ${index}`);
  for (const text of texts) await a.engine.send(text);
  await expect(a.engine.send('One too many')).rejects.toThrow('100 prompts waiting already');
  held.open();

  expect((await turn).result.result).toBe('Second.');
  const heard = a.sent().at(-1).content;
  expect(heard.map((block) => block.text)).toEqual(texts);
});

test('an answer past the limit is refused, and its request can still be answered', async () => {
  const a = await agent(reporting('Bash', { command: 'touch f' }));
  await a.engine.start('Go.');
  const [{ id }] = await a.waiting();
  const message = 'n'.repeat(MAX_ANSWER_CHARS);
  await expect(a.answer(id, { decision: 'deny', message: `${message}o` })).rejects.toThrow('at most 20000');
  await a.answer(id, { decision: 'deny', message });
  expect((await collect(a.engine.wait())).result.result).toContain(message);
});
