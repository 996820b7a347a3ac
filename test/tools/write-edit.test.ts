import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { edit } from '../../activities/tools/edit.js';
import { snapshot } from '../../activities/tools/files/plan.js';
import { read } from '../../activities/tools/read.js';
import { write } from '../../activities/tools/write.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';

/** A workspace whose file `f` the model has read. */
async function opened(content) {
  const root = scratchFolder({ f: content });
  const { file } = (await read.run({ file_path: 'f' }, toolContext(root))).effects;
  const context = toolContext(root, { files: new Map([[file.path, file.version]]) });
  return { root, context, path: file.path, text: () => readFileSync(file.path, 'utf8') };
}
const change = (old_string, new_string, more = {}) => ({ file_path: 'f', old_string, new_string, ...more });
const refusal = (words) => ({ isError: true, content: expect.stringContaining(words) });

test.each([
  ['dollar signs', 'x', change('x', "$& $$ $'"), "$& $$ $'"],
  ['dollar signs everywhere', 'x x', change('x', '$&$$', { replace_all: true }), '$&$$ $&$$'],
  ['BOM and CRLF', '\ufeffa\r\nb\r\nc', change('a\nb', 'é\nb\nb2'), '\ufeffé\r\nb\r\nb2\r\nc'],
  ['CRLF everywhere', 'a\r\nb\r\na\r\nb', change('a\nb', 'c\nd', { replace_all: true }), 'c\r\nd\r\nc\r\nd'],
  ['mixed endings', 'a\r\nb\nc\r\nd\n', change('a\nb\nc\n', 'a\nb\nnew\nc\n'), 'a\r\nb\nnew\nc\r\nd\n'],
  ['a leading newline', 'a\r\nb\r\n', change('\nb', ''), 'a\r\n'],
  ['an empty file', '', change('', 'a'), 'a'],
])('Edit handles %s', async (_, before, input, after) => {
  const { context, text } = await opened(before);
  await edit.run(input, context);
  expect(text()).toBe(after);
});

test('Edit agrees with a plain replacement, whatever the line endings', async () => {
  const texts = (parts, minLength) =>
    fc.array(fc.constantFrom(...parts), { minLength }).map((all) => all.join(''));
  const plain = ['a', 'é', '\n'];
  const property = fc.asyncProperty(
    texts([...plain, '\r\n'], 5),
    texts(plain, 0),
    fc.nat(3),
    async (before, to, at) => {
      const flat = before.replaceAll('\r\n', '\n');
      const from = flat.slice(at, at + 2);
      const { context, text } = await opened(before);
      await edit.run(change(from, to, { replace_all: true }), context);
      expect(text().replaceAll('\r\n', '\n')).toBe(flat.split(from).join(to));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  ['a\nb\na', change('a', 'c'), 'first at line 1 and last at line 3'],
  ['aaa', change('aa', 'c'), 'more than once'],
  ['a\n\tb = 1', change('  b = 1', 'c'), 'line 2 differs only in whitespace'],
  ['a', change('1\ta', 'c'), 'line numbers'],
  ['a\rb', change('a\nb', 'c'), 'bare CR'],
  ['a', change('z', 'c'), 'is not in f'],
  ['a', change('', 'c'), 'old_string is empty'],
  ['a', change('a', 'a'), 'the same'],
  ['a', change('a', 'b', { file_path: 'g' }), 'does not exist'],
])('check and run refuse alike: %j %j', async (before, input, words) => {
  const { context, text } = await opened(before);
  expect(await edit.check(input, context)).toContain(words);
  expect(await edit.run(input, context)).toEqual(refusal(words));
  expect(text()).toBe(before);
});

test('a file that is not UTF-8 keeps its bytes, and takes no UTF-8', async () => {
  const { context, path } = await opened(Buffer.from('café = 1', 'latin1'));
  expect(await edit.check(change('1', 'é'), context)).toContain('not UTF-8');
  expect(await write.check({ file_path: 'f', content: 'caf\ufffd' }, context)).toContain('not UTF-8');
  await edit.run(change('1', '2'), context);
  expect(readFileSync(path, 'latin1')).toBe('café = 2');
});

test('a file must be read, unchanged and writable, but may have been touched', async () => {
  const { root, context, path } = await opened('a');
  const input = { file_path: 'f', content: 'b' };
  expect(await write.check(input, toolContext(root))).toContain('has not been read');
  utimesSync(path, 1, 1);
  expect(await write.check(input, context)).toBeUndefined();
  chmodSync(path, 0o444);
  expect(await write.check(input, context)).toContain('read-only');
  chmodSync(path, 0o644);
  writeFileSync(path, 'z');
  expect(await write.check(input, context)).toContain('has changed');
});

test.each([10, 2_000_000])(
  'edits of a file of %i bytes follow each other without a new read',
  async (size) => {
    const { root, context, path, text } = await opened(`a${'.'.repeat(size)}`);
    const { version } = (await edit.run(change('a', 'b'), context)).effects.file;
    await edit.run(change('b', 'c'), toolContext(root, { files: new Map([[path, version]]) }));
    expect(text()[0]).toBe('c');
  },
);

test('Write keeps the link, mode, BOM and line endings', async () => {
  const { root, context, path, text } = await opened('\ufeffa\r\nb\n');
  chmodSync(path, 0o775);
  symlinkSync('f', join(root, 'link'));
  await write.run({ file_path: 'link', content: 'a\nnew\nb\n' }, context);
  expect([text(), statSync(path).mode & 0o777, readlinkSync(join(root, 'link'))]).toEqual([
    '\ufeffa\r\nnew\r\nb\n',
    0o775,
    'f',
  ]);
});

test('Write creates folders, but nothing through a dangling link', async () => {
  const root = scratchFolder();
  const filePath = join(root, 'a b/c/f');
  expect(await write.run({ file_path: 'a b/c/f', content: 'x' }, toolContext(root))).toEqual({
    content: 'Created a b/c/f.',
    effects: { file: { path: filePath, version: expect.any(String) } },
    response: { type: 'create', filePath, content: 'x', originalFile: null, structuredPatch: [] },
  });
  symlinkSync('nowhere', join(root, 'link'));
  expect(await write.run({ file_path: 'link', content: 'x' }, toolContext(root))).toEqual(
    refusal('link to nowhere'),
  );
});

test('a file that another attempt creates while this one looks for it is no error', async () => {
  const path = join(scratchFolder(), 'f');
  const looking = snapshot(path);
  // Blocks this thread, so that the file appears between the first look and the next.
  execFileSync('sh', ['-c', 'sleep 0.05; touch "$0"', path]);
  expect((await looking).path).toBe(path);
});

test('the preview is the whole diff, however large', async () => {
  const { context } = await opened('a\nb\n');
  expect(await edit.preview(change('b', 'c'), context)).toBe('--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n');
  const content = Array.from({ length: 3000 }, (_, n) => n).join('\n');
  expect(applyPatch('a\nb\n', await write.preview({ file_path: 'f', content }, context))).toBe(content);
});

describe('a change happens once', () => {
  const input = change('a', 'aa');
  const die = () => Promise.reject(new Error('killed'));
  const dieAfterClaim = (context) =>
    expect(
      edit.run(input, { ...context, claim: (intent) => context.claim(intent).then(die) }),
    ).rejects.toThrow('killed');

  test('a rerun after it landed gives the same result', async () => {
    const { context, text } = await opened('a');
    const { content, effects } = await edit.run(input, context);
    expect(await edit.run(input, context)).toMatchObject({ content, effects });
    expect(await edit.abandon(input, context)).toEqual({ content, effects });
    expect(text()).toBe('aa');
  });

  test('attempts that died before and after their claim are finished, and leave nothing behind', async () => {
    const { root, context, text } = await opened('a');
    await expect(edit.run(input, { ...context, claim: die })).rejects.toThrow('killed');
    await dieAfterClaim(context);
    expect((await edit.run(input, context)).content).toBe('Edited f: 1 replacement, starting at line 1.');
    expect([text(), readdirSync(root)]).toEqual(['aa', ['f']]);
  });

  test('attempts at the same time both report it', async () => {
    const { root, context, text } = await opened('a');
    const results = await Promise.all([edit.run(input, context), edit.run(input, context)]);
    expect([results.map(({ isError }) => isError), text(), readdirSync(root)]).toEqual([
      [undefined, undefined],
      'aa',
      ['f'],
    ]);
  });

  test('a rerun does not repeat what someone undid', async () => {
    const { context, path, text } = await opened('a');
    await edit.run(input, context);
    writeFileSync(path, 'a');
    expect([await edit.run(input, context), text()]).toEqual([refusal('Someone else changed'), 'a']);
  });

  test('a rerun does not overwrite what someone wrote meanwhile', async () => {
    const { context, path, text } = await opened('a');
    await dieAfterClaim(context);
    writeFileSync(path, 'theirs');
    expect([await edit.run(input, context), text()]).toEqual([refusal('Someone else changed'), 'theirs']);
  });

  test('of two calls that race, one lands and the other is told', async () => {
    const { root, context } = await opened('a');
    const other = toolContext(root, { files: context.files });
    const results = await Promise.all([edit.run(input, context), edit.run(change('a', 'b'), other)]);
    expect(results.filter(({ isError }) => isError)).toHaveLength(1);
  });

  test('an abandoned call never lands, whether or not it had started', async () => {
    const { root, context, text } = await opened('a');
    const unstarted = toolContext(root, { files: context.files });
    await dieAfterClaim(context);
    expect(await edit.abandon(input, context)).toEqual(refusal('before the file was changed'));
    expect(await edit.abandon(input, unstarted)).toBeUndefined();
    await edit.run(input, context);
    await edit.run(input, unstarted);
    expect([text(), readdirSync(root)]).toEqual(['a', ['f']]);
  });
});
