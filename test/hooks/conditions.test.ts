import { expect, test } from 'vitest';
import { bash, failed, hook, ok, printing, steps } from '../people/support.js';
import { agent } from '../support/agent.js';

const ALLOWING = {
  PreToolUse: { permissionDecision: 'allow' },
  PermissionRequest: { decision: { behavior: 'allow' } },
};

test.each(Object.keys(ALLOWING))("a %s hook's allow reaches only as far as its `if`", async (event) => {
  const allow = printing({ hookSpecificOutput: { hookEventName: event, ...ALLOWING[event] } });
  const hooks = { [event]: ['Bash(touch *)', 'Bash(mkdir *)'].flatMap((rule) => hook(allow, { if: rule })) };
  const a = await agent(steps(bash('touch a && mkdir b && ls'), bash('touch c && rm keep')), {
    files: { keep: 'kept' },
  });
  const asked = [];
  await a.run('go', {
    settings: { hooks },
    async canUseTool(_name, { command }) {
      asked.push(command);
      return { behavior: 'deny', message: 'no' };
    },
  });
  expect([asked, a.file('a'), a.file('keep')]).toEqual([['touch c && rm keep'], '', 'kept']);
});

test("a hook's denial holds when its `if` matches any part", async () => {
  const hooks = { PreToolUse: hook('echo no >&2; exit 2', { if: 'Bash(rm *)' }) };
  const a = await agent(steps([bash('ls'), bash('ls && rm keep')]), { files: { keep: '' } });
  await a.run('go', { allowedTools: ['Bash'], settings: { hooks } });
  expect(a.results()).toEqual([ok('keep'), failed('hook blocked')]);
});
