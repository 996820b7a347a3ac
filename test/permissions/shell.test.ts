import { describe, expect, test } from 'vitest';
import { decide, isReadOnlyCommand, withAllowRules } from '../../activities/permissions/index.js';
import { FILES, bash, policyIn, scratchFolders, verdict } from './scratch.js';
import { TABLE } from './shell-cases.js';

const top = scratchFolders()(FILES);

describe.each(TABLE)('with %s', (_, permissions, expected) => {
  const cases = Object.entries(expected).flatMap(([type, commands]) =>
    commands.map((command) => [type, command]),
  );
  test.each(cases)('%s: %s', async (type, command) => {
    const policy = await policyIn(top, permissions);
    expect(await verdict(policy, bash(policy, command))).toBe(type);
  });
});

test('the rules that --always offers admit the same command, and no command that follows it', async () => {
  const policy = await policyIn(top);
  for (const command of TABLE[0][2].ask) {
    const { always } = await decide(policy, bash(policy, command));
    const widened = withAllowRules(policy, always);
    const verdicts = [
      await verdict(widened, bash(policy, command)),
      await verdict(widened, bash(policy, `other; ${command}`)),
    ];
    expect([command, ...verdicts]).toEqual([command, 'allow', 'ask']);
  }
});

test('--always names each part exactly, and a star in the command is no wildcard', async () => {
  const policy = await policyIn(top);
  const { always } = await decide(policy, bash(policy, 'rm *.o && make 2>&1 > log | tail'));
  expect(always).toEqual(['Bash(rm \\*.o)', `Edit(/${top}/ws/log)`, 'Bash(make)']);
  expect(await verdict(withAllowRules(policy, always), bash(policy, 'rm -rf src x.o'))).toBe('ask');
});

test('--always offers nothing where no allow rule would help', async () => {
  const policy = await policyIn(top, { ask: ['Bash(make)'] });
  for (const command of ['make', 'touch .git/x', 'queryloop approve 1']) {
    expect(await decide(policy, bash(policy, command))).toMatchObject({ type: 'ask', always: [] });
  }
});

test('only commands that change nothing, the folder included, may run side by side', () => {
  const safe = ['ls | wc -l', 'git log 2>/dev/null', 'cat /etc/hosts', 'grep -r x src'];
  expect(
    [...safe, 'cd src', 'ls > x', 'make', 'sort -o x y', 'echo $(rm x)', '"'].filter(isReadOnlyCommand),
  ).toEqual(safe);
});

test.each([
  ['many parts', 'ls;'.repeat(50_000)],
  ['deep substitutions', `${'echo $('.repeat(5_000)}ls${')'.repeat(5_000)}`],
  ['deep loops', `${'while cd a; do '.repeat(15)}ls${'; done'.repeat(15)}`],
  ['deep functions', `${'f() { '.repeat(15)}x=1${'; }'.repeat(15)}`],
  ['many wrappers', `${'nice '.repeat(20_000)}make`],
  ['many braces', `cat ${'{a,b}'.repeat(100)}`],
  ['a long word', `make ${'a['.repeat(200_000)}`],
  ['too much text', `echo ${'x'.repeat(2_000_000)}`],
])('a command with %s is asked about', async (_, command) => {
  const policy = await policyIn(top);
  expect(await verdict(policy, bash(policy, command))).toBe('ask');
});
