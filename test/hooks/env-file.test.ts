import { expect, test } from 'vitest';
import { bash, hook } from '../people/support.js';
import { agent } from '../support/agent.js';

const exporting = (line, rest?) => hook(`echo 'export ${line}' >>"$CLAUDE_ENV_FILE"`, rest)[0];

/** What a command prints at each turn, given each turn's SessionStart hooks. */
async function printed(command, turns) {
  const a = await agent(turns.flatMap(() => [{ calls: [bash(command)] }, 'Done.']));
  const texts = [];
  for (const SessionStart of turns) {
    await a.run('go', { allowedTools: ['Bash'], settings: { hooks: { SessionStart } } });
    texts.push(a.results()[0].text.trim());
  }
  return texts;
}

test('variables that were set at startup last for the session, until their hook is removed', async () => {
  const hooks = [{ matcher: 'startup', ...exporting('A=a') }];
  expect(await printed('echo "[$A]"', [hooks, hooks, []])).toEqual(['[a]', '[a]', '[]']);
});

test("a hook that runs at each turn replaces its own lines, and no other hook's", async () => {
  const hooks = [exporting('LIST="$LIST:once"', { once: true }), exporting('LIST="$LIST:each"')];
  expect(await printed('echo $LIST', [hooks, hooks])).toEqual([':once:each', ':once:each']);
});
