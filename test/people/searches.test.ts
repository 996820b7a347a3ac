import { expect, test } from 'vitest';
import { agent } from '../support/agent.js';
import { steps } from './support.js';

test('an approved search sees what it was approved for, and no other restricted file', async () => {
  const names = ['open.txt', 'private/a.txt', 'private/b.key', 'private/c.pem'];
  const a = await agent(
    steps([
      { name: 'Grep', input: { pattern: 'needle', path: 'private' } },
      { name: 'Glob', input: { pattern: 'private/*' } },
      { name: 'Grep', input: { pattern: 'needle', path: 'private/b.key' } },
      { name: 'Grep', input: { pattern: 'needle' } },
    ]),
    { files: Object.fromEntries(names.map((name) => [name, 'needle'])) },
  );
  const permissions = { ask: ['Read(private/**)', 'Read(*.key)'], deny: ['Read(*.pem)'] };
  const run = a.run('go', { settings: { permissions } });
  for (const { id } of await a.waiting(3)) await a.answer(id, { decision: 'allow' });
  await run;
  expect(a.results().map(({ text }) => text)).toEqual([
    'private/a.txt',
    'private/a.txt',
    'private/b.key',
    'open.txt',
  ]);
});
