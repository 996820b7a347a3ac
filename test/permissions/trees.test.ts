import { describe, expect, test } from 'vitest';
import { bash, policyIn, scratchFolders, verdict } from './scratch.js';

const top = scratchFolders()({
  'ws/vendor/lib/.git/HEAD': '',
  'ws/pkg/.mcp.json': '{}',
  'ws/.claude/worktrees/one/.git': 'gitdir: x',
  'ws/.claude/skills/old/SKILL.md': '',
  'ws/app/node_modules/dep/.vscode/settings.json': '',
  'ws/build/.gitignore': '',
});

describe.each([{ mode: 'acceptEdits' }, { allow: ['Bash'] }])('with %j', (permissions) => {
  test.each([
    ['rm -rf vendor', 'ask'],
    ['rm -rf pkg', 'ask'],
    ['rm -rf .claude/worktrees', 'ask'],
    ['mv vendor elsewhere', 'ask'],
    ['find vendor -delete', 'ask'],
    ['chmod -R 777 vendor', 'ask'],
    ['rm -rf build .claude/skills/old', 'allow'],
    ['rm -rf app app/node_modules/dep', 'allow'],
  ])('a protected path counts beneath a folder too: %s is %s', async (command, type) => {
    const policy = await policyIn(top, permissions);
    expect(await verdict(policy, bash(policy, command))).toBe(type);
  });
});
