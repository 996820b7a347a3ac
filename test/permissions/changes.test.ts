import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git } from '../support/agent.js';
import { bash, policyIn, scratchFolders, verdict } from './scratch.js';

const top = scratchFolders()({
  'ws/lib/locked.ts': '',
  'ws/lib/gone.lock': '',
  'ws/src/a.ts': '',
  'ws/.env': '',
});
for (const step of ['init -q', 'add lib src', 'commit -qm one']) git(join(top, 'ws'), ...step.split(' '));
rmSync(join(top, 'ws/lib/gone.lock'));

const EXPECTED = {
  deny: [
    'git rm lib/locked.ts',
    'git -c user.name=x -C lib rm -f locked.ts',
    'env git restore lib/locked.ts',
    'git mv lib/locked.ts b.ts',
    'git mv -f src/a.ts lib/locked.ts',
    'git checkout -- lib/locked.ts',
    'git checkout HEAD -- lib/gone.lock',
    'git restore -s HEAD lib/locked.ts',
    'git restore --staged --worktree lib/locked.ts',
    'git stash push -m note lib/locked.ts',
    'git clean -fx .env',
    'perl -pi -e s/a/b/ lib/locked.ts',
    'perl -0777 -i.bak -pe s/a/b/ lib/locked.ts',
    'ruby -i -pe 1 lib/locked.ts',
  ],
  ask: [
    'git checkout lib/locked.ts',
    'git checkout .',
    'git restore lib',
    'git rm -r lib',
    "git rm '*.lock'",
    'git -C src restore :/',
    'git restore $file',
    'git restore --pathspec-from-file=list',
    'git mv lib other',
    'git clean -fdx',
    'ls | xargs perl -pi -e s/a/b/',
    'awk -i inplace 1 lib/locked.ts',
    'npx prettier --write lib/locked.ts',
    'python -m black lib/locked.ts',
    'ed lib/locked.ts',
    'curl -o lib/locked.ts localhost',
    'tsc --outFile=lib/new.lock',
  ],
  allow: [
    'git add lib/locked.ts',
    'git diff -w lib/locked.ts',
    'git rm --cached lib/locked.ts',
    'git restore --staged lib/locked.ts',
    'git rm -r src',
    "git restore '*.md'",
    'git checkout -b fix.lock',
    'git checkout main',
    'git stash pop',
    'git clean -n',
    'perl -ne print lib/locked.ts',
    'perl -Mstrict lib/locked.ts',
    'perl -pi -e s/a/b.lock/ src/a.ts',
    'node lib/locked.ts',
    'npx esbuild lib/locked.ts -o out.js',
    'npx prettier --write src/a.ts',
  ],
};

test.each(Object.entries(EXPECTED).flatMap(([type, commands]) => commands.map((command) => [type, command])))(
  'with commands allowed and edits denied, %s: %s',
  async (type, command) => {
    const deny = ['Edit(lib/locked.ts)', 'Edit(*.lock)', 'Edit(.env)'];
    const policy = await policyIn(top, { allow: ['Bash'], deny });
    expect(await verdict(policy, bash(policy, command))).toBe(type);
  },
);

test.each(['git checkout -- .', 'git restore $file', 'git rm -r lib', 'git checkout $branch'])(
  'a rule about an untracked file does not hold up %s',
  async (command) => {
    const policy = await policyIn(top, { allow: ['Bash(git *)'], deny: ['Edit(.env)'] });
    expect(await verdict(policy, bash(policy, command))).toBe('allow');
  },
);
