import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { steps } from '../people/support.js';
import { agent } from '../support/agent.js';

test("under --worktree, a server from further up starts in the worktree's copy of its folder", async () => {
  const args = ['-c', 'exec node "$0" "$PWD"', resolve('test/mcp/server.js')];
  const files = { '.mcp.json': JSON.stringify({ mcpServers: { db: { command: 'sh', args } } }), 'pkg/a': '' };
  const a = await agent(steps({ name: 'mcp__db__about', input: {} }), { files, repository: true });
  await a.run('go', { cwd: join(a.cwd, 'pkg'), worktree: true, trust: true, allowedTools: ['mcp__db'] });
  expect(JSON.parse(a.results()[0].text).args).toEqual([
    expect.stringMatching(/\/\.claude\/worktrees\/session-\w+$/),
  ]);
});
