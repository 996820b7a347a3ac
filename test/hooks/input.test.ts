import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hook, jsonLines, steps, write } from '../people/support.js';
import { agent } from '../support/agent.js';

test('hooks get an absolute file_path, however the model spelled it', async () => {
  const events = ['PreToolUse', 'PermissionRequest', 'PostToolUse', 'PostToolUseFailure'];
  const hooks = Object.fromEntries(events.map((event) => [event, hook('cat >>events')]));
  const a = await agent(steps(write('src/../a'), { name: 'Read', input: { file_path: './missing' } }));
  const run = a.run('go', { settings: { hooks } });
  await a.answer((await a.waiting())[0].id, { decision: 'allow' });
  await run;
  const writing = { file_path: join(a.cwd, 'a'), content: 'x' };
  const reading = { file_path: join(a.cwd, 'missing') };
  expect(jsonLines(a.file('events')).map((event) => event.tool_input)).toEqual([
    writing,
    writing,
    writing,
    reading,
    reading,
  ]);
});
