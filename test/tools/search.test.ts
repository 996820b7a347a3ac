import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { glob } from '../../activities/tools/glob.js';
import { grep } from '../../activities/tools/grep.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';

const TREE = {
  '.git/config': 'needle',
  '.gitignore': 'vendor/\n*.gen.ts\n',
  '.hidden/h.ts': 'needle',
  'a.ts': 'one\r\nneedle\r\ntwo\r\nthree\r\nfour\r\nNeedle --flag\r\n',
  'app/(auth)/[id]/p.tsx': '',
  'src/b c.js': 'needle needle\n',
  'src/x.gen.ts': 'needle',
  'vendor/v.ts': 'needle',
};
const lines = async (tool, input, context = toolContext(scratchFolder(TREE))) =>
  (await tool.run(input, context)).content.split('\n');
const NOTHING = [expect.stringContaining('No matches')];

test.each([
  ['**/*.ts', ['.hidden/h.ts', 'a.ts']],
  ['*.ts', ['a.ts']],
  ['./src/*.{js,ts}', ['src/b c.js']],
  ['{src/*.js,a.ts}', ['a.ts', 'src/b c.js']],
  ['**/(auth)/[id]/*', ['app/(auth)/[id]/p.tsx']],
  ['vendor/**', ['vendor/v.ts']],
  ['**/config', NOTHING],
  ['*/../../*', NOTHING],
])('Glob %s', async (pattern, expected) => {
  expect(await lines(glob, { pattern })).toEqual(expected);
});

test('a Glob pattern that leaves the folder says so in its access', () => {
  const paths = ['../x/*.ts', '/srv/**/a', 'a/../../b', '**/a'].map(
    (pattern) => glob.access({ pattern }, '/w/p').path,
  );
  expect(paths).toEqual(['/w/x', '/srv', '/w', '/w/p']);
});

const content = { output_mode: 'content' };
test.each([
  [{}, ['.hidden/h.ts', 'a.ts', 'src/b c.js']],
  [{ glob: '*.ts' }, ['.hidden/h.ts', 'a.ts']],
  [{ glob: '!*.ts' }, ['src/b c.js']],
  [{ glob: '*.ts,*.js' }, ['.hidden/h.ts', 'a.ts', 'src/b c.js']],
  [{ glob: 'a.{ts,tsx} src/*.js' }, ['a.ts', 'src/b c.js']],
  [{ glob: '*.ts, !.hidden' }, ['a.ts']],
  [{ glob: '!*.js !a.ts' }, ['.hidden/h.ts']],
  [{ glob: 'b c.js' }, ['src/b c.js']],
  [{ glob: '!src' }, ['.hidden/h.ts', 'a.ts']],
  [{ glob: 'src/*.js', path: 'src' }, ['src/b c.js']],
  [{ type: 'ts', glob: 'a*' }, ['a.ts']],
  [{ path: 'src/x.gen.ts' }, ['src/x.gen.ts']],
  [{ pattern: '--flag' }, ['a.ts']],
  [{ pattern: '(?<=Needle )-' }, ['a.ts']],
  [{ output_mode: 'count', '-i': true }, ['.hidden/h.ts:1', 'a.ts:2', 'src/b c.js:1']],
  [{ ...content, pattern: '^two$' }, ['a.ts:3:two']],
  [{ ...content, path: 'src', '-o': true, '-n': false }, ['src/b c.js:needle', 'src/b c.js:needle']],
  [{ ...content, pattern: 'two.*three', multiline: true }, ['a.ts:3:two', 'a.ts:4:three']],
  [
    { ...content, path: 'a.ts', '-i': true, '-B': 1 },
    ['a.ts-1-one', 'a.ts:2:needle', '--', 'a.ts-5-four', 'a.ts:6:Needle --flag'],
  ],
  [
    { offset: 1, head_limit: 1 },
    ['a.ts', '', '[Showing 2-2 of 3. Narrow the search, or continue with offset 2.]'],
  ],
  [{ pattern: 'absent' }, NOTHING],
])('Grep %j', async (input, expected) => {
  expect(await lines(grep, { pattern: 'needle', ...input })).toEqual(expected);
});

test('a file that may not be read is not named, quoted or counted, even through a link', async () => {
  const root = scratchFolder({
    'd/open': 'key',
    'd/secret': `key\n${'.\n'.repeat(100_000)}\0`,
    'd/secret\n./open': 'key leaked',
  });
  symlinkSync('d', join(root, 'link'));
  const context = toolContext(root, {
    guards: { mayRead: (path) => !path.startsWith(join(root, 'd/secret')) },
  });
  expect(await lines(glob, { pattern: '**' }, context)).toEqual(['d/open']);
  expect(await lines(grep, { pattern: 'key', ...content }, context)).toEqual(['d/open:1:key']);
  expect(await lines(grep, { pattern: 'key', output_mode: 'count', path: 'link' }, context)).toEqual([
    'link/open:1',
  ]);
  expect(await lines(grep, { pattern: 'key', path: 'link/secret' }, context)).toEqual(NOTHING);
});

test('pages of a broad search are bounded and hold every result once', async () => {
  const context = toolContext(scratchFolder({ a: 'x\n'.repeat(2500), b: 'x\n'.repeat(2500) }));
  const seen = [];
  for (let offset = 0; offset >= 0;) {
    const page = await grep.run({ pattern: 'x', ...content, head_limit: 0, offset }, context);
    expect(page.content.length).toBeLessThan(30_000);
    seen.push(...page.response.content.split('\n'));
    offset = Number(/offset (\d+)/.exec(page.content)?.[1]);
  }
  expect(seen).toEqual(
    ['a', 'b'].flatMap((name) => Array.from({ length: 2500 }, (_, n) => `${name}:${n + 1}:x`)),
  );
});

test('a long line is cut', async () => {
  const context = toolContext(scratchFolder({ a: 'x'.repeat(100_000) }));
  expect(await lines(grep, { pattern: 'x', ...content }, context)).toEqual([
    expect.stringMatching(/^a:1:x{500} \[.*\]$/),
  ]);
});

test('a bad pattern, type or path names the cause', async () => {
  await expect(lines(grep, { pattern: 'f(' })).rejects.toThrow('unclosed group');
  await expect(lines(grep, { pattern: 'f', type: 'nope' })).rejects.toThrow('unrecognized file type');
  expect(await lines(grep, { pattern: 'f', path: 'nope' })).toEqual([
    expect.stringContaining('does not exist'),
  ]);
});

test('a search in progress throws the reason of its signal', async () => {
  const stop = new AbortController();
  const mayRead = () => (stop.abort(new Error('too slow')), false);
  const context = toolContext(scratchFolder(TREE), { signal: stop.signal, guards: { mayRead } });
  await expect(lines(grep, { pattern: 'needle' }, context)).rejects.toThrow('too slow');
});
