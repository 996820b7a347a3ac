import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, policyIn, scratchFolders, verdict } from '../permissions/scratch.js';
import { git } from '../support/agent.js';

const scratch = scratchFolders();

test('git asks before it prints a denied file that it tracks or once did, and only then', async () => {
  const top = scratch({ 'ws/now.key': 'a', 'ws/old.key': 'b', 'ws/src/a.ts': 'c', 'ws/.env': 'd' });
  for (const step of [
    'init -q',
    'add now.key old.key src',
    'commit -qm one',
    'rm -q old.key',
    'commit -qm two',
  ])
    git(join(top, 'ws'), ...step.split(' '));
  const quiet = [
    'git status',
    'git log --oneline',
    'git diff --stat',
    'git show --name-only',
    'git diff -- src',
    'git show HEAD:src/a.ts',
  ];
  const present = [
    'git diff',
    'git diff --cached HEAD',
    'git status -v',
    'git -C src diff',
    'git diff --stat -p',
    'git diff --src-prefix --stat',
  ];
  const past = [
    'git show',
    'git log -p',
    'git log --grep -- -p',
    'git log -U0 -3',
    'git diff HEAD~1',
    'git log -p --full-diff -- src',
    'git grep b HEAD~1',
  ];
  for (const [file, asked] of [
    ['now.key', [...present, ...past]],
    ['old.key', past],
    ['.env', []],
  ]) {
    const policy = await policyIn(top, { deny: [`Read(${String(file)})`] });
    const lines = [...quiet, ...present, ...past].filter((line) => file !== '.env' || !line.includes('grep'));
    const verdicts = await Promise.all(lines.map((line) => verdict(policy, bash(policy, line))));
    expect(lines.filter((_line, index) => verdicts[index] !== 'allow')).toEqual(asked);
  }
});
