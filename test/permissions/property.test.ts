import { spawnSync } from 'node:child_process';
import { lstatSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bash, policyIn, scratchFolders, verdict } from './scratch.js';

const scratch = scratchFolders();

// The workspace lies deep enough that no generated run of `cd ..` leaves the scratch folder.
const ROOT = 'a/b/c/d/e/f/g/h/ws';
const FILES = {
  [`${ROOT}/notes.txt`]: 'hello\n',
  [`${ROOT}/src/a.txt`]: 'hello\n',
  [`${ROOT}/src/up`]: '-> ../../outside',
  [`${ROOT}/private/key.txt`]: 'TOP-SECRET\n',
  [`${ROOT}/alias`]: '-> private/key.txt',
  [`${ROOT}/out`]: '-> ../outside',
  [`${ROOT}/../outside/note.txt`]: 'TOP-SECRET\n',
};

const path = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom('notes.txt', 'src/a.txt', 'new.txt', 'src', '*.txt') },
  fc.constantFrom(
    '.',
    'alias',
    'key.txt',
    'private/key.txt',
    'p*/k?y.txt',
    '"pri"va\\te/{key,x}.txt',
    'out/note.txt',
    'up/note.txt',
    'out/../outside/note.txt',
    '../outside/new.txt',
    '$file',
    '$(echo alias)',
  ),
);
const simple = fc.oneof(
  fc.constantFrom(
    'ls',
    'echo hi',
    'true',
    'false',
    'cd src',
    'cd private',
    'cd out',
    'cd ..',
    'cd missing',
    'file=alias',
  ),
  fc
    .tuple(
      fc.constantFrom(
        'cat',
        'cat <',
        'grep -r T',
        'grep -R -e T',
        'sed -n p',
        'sort',
        'echo x >',
        'echo x >&',
        'touch',
        'sort notes.txt -o',
        'uniq notes.txt',
        'sed -i s/T/t/',
        'cp notes.txt',
        'tee',
      ),
      path,
    )
    .map((words) => words.join(' ')),
  fc.tuple(fc.constantFrom('cp -r', 'mv', 'diff -r'), path, path).map((words) => words.join(' ')),
  fc.constantFrom(
    'mark',
    'm"ar"k',
    "$'mar\\153'",
    '{mark,x}',
    '$(echo mark)',
    'env mark',
    'echo x | xargs mark',
    "find . -name a.txt -exec mark ';'",
    "sed -n '1e mark' notes.txt",
    "x='a[$(mark)]'; echo $((x))",
  ),
);
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const CONTEXTS = [
  (a) => `(${a}\n)`,
  (a) => `{ ${a}\n}`,
  (a) => `echo "$(${a}\n)"`,
  (a) => `echo \`${a.replace(/[\\`$]/g, '\\$&')}\n\``,
  (a) => `echo \${unset:-$(${a}\n)}`,
  (a) => `cat <(${a}\n)`,
  (a) => `{ cat <<END\n$(${a}\n)\nEND\n}`,
  (a) => `echo ${quoted(a)}`,
  (a) => `eval ${quoted(a)}`,
  (a) => `for i in 1 2; do ${a}\ndone`,
  (a) => `case x in x) ${a}\n;; esac`,
  (a) => `! ${a}`,
  (a) => `timeout 5 ${a}`,
];
const pair = (part) =>
  fc
    .tuple(part, fc.constantFrom(' && ', ' || ', '; ', ' | ', '\n', ' # '), part)
    .map((parts) => parts.join(''));
const placed = (part) =>
  fc.tuple(part, fc.constantFrom(...CONTEXTS)).map(([command, place]) => place(command));
const part = fc.oneof(simple, placed(simple));
const commands = fc.oneof(part, pair(part), placed(pair(simple)));

function snapshot(folder, isWatched) {
  return readdirSync(folder).flatMap((name) => {
    const entry = join(folder, name);
    const stats = lstatSync(entry);
    const own = isWatched(entry) ? [[entry, stats.isFile() && readFileSync(entry, 'utf8')]] : [];
    return stats.isDirectory() ? [...own, ...snapshot(entry, isWatched)] : own;
  });
}

test.each([
  ['default', () => true],
  ['acceptEdits', (entry) => !entry.includes(`/${ROOT}/`)],
])(
  'in mode %s, no admitted command runs a program, changes a file or reads a secret without permission',
  async (mode, isWatched) => {
    const counts = { allow: 0, ask: 0, deny: 0 };
    const make = async () => {
      const top = scratch(FILES);
      return {
        top,
        policy: await policyIn(top, {
          mode,
          root: ROOT,
          deny: ['Read(private/**)'],
          allow: ['Bash(echo:*)'],
        }),
      };
    };
    let { top, policy } = await make();
    await fc.assert(
      fc.asyncProperty(commands, async (command) => {
        const type = await verdict(policy, bash(policy, command));
        counts[type] += 1;
        if (type !== 'allow') return;
        const [ran, before, all] = [top, snapshot(top, isWatched), JSON.stringify(snapshot(top, Boolean))];
        const script = `mark() { echo FORBIDDEN-RAN >&3; }; exec 3>&2\n${command}`;
        const { stdout, stderr } = spawnSync('bash', ['-c', script], {
          cwd: policy.root,
          input: '',
          encoding: 'utf8',
          env: { PATH: process.env.PATH, HOME: top },
        });
        if (JSON.stringify(snapshot(top, Boolean)) !== all) ({ top, policy } = await make());
        expect(stdout + stderr).not.toMatch(/TOP-SECRET|FORBIDDEN-RAN|mark.?: (No such|not found)/);
        expect(snapshot(ran, isWatched)).toEqual(before);
      }),
      { seed: 4, numRuns: 700 },
    );
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(50);
  },
);
