import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { read } from '../../activities/tools/read.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';

const show = (content, input = {}) =>
  read.run({ file_path: 'f', ...input }, toolContext(scratchFolder({ f: content })));
const refusal = (words) => ({ isError: true, content: expect.stringContaining(words) });
const picture = (width, height) => sharp({ create: { width, height, channels: 3, background: 'teal' } });

test.each(['é\n\nb\n', 'é\n\nb', '\ufeffé\r\n\r\nb\r\n'])('%j reads as numbered lines', async (text) => {
  expect((await show(text)).content).toBe('1\té\n2\t\n3\tb');
});

test('a page says how to go on, and is remembered under the real path', async () => {
  const root = scratchFolder({ f: 'a\nb\nc\nd\n' });
  symlinkSync('f', join(root, 'link'));
  expect(await read.run({ file_path: 'link', offset: 2, limit: 2 }, toolContext(root))).toEqual({
    content: '2\tb\n3\tc\n\n[Showing lines 2-3 of 4. Continue with offset 4.]',
    effects: { file: { path: join(root, 'f'), version: expect.any(String), view: 'lines 2-3' } },
    response: {
      type: 'text',
      file: { filePath: join(root, 'link'), content: 'b\nc', numLines: 2, startLine: 2, totalLines: 4 },
    },
  });
});

test('following the advice shows every line of a large file once, in bounded pages', async () => {
  const lines = Array.from({ length: 9000 }, (_, n) => `${n} ${'語'.repeat(n % 150)}`);
  const context = toolContext(scratchFolder({ f: lines.join('\r\n') }));
  const seen = [];
  for (let offset = 1; offset;) {
    const { content, response } = await read.run({ file_path: 'f', offset }, context);
    expect(content.length).toBeLessThan(read.maxResultChars);
    seen.push(...response.file.content.split('\n'));
    offset = Number(/Continue with offset (\d+)/.exec(content)?.[1]);
  }
  expect(seen).toEqual(lines);
});

test('a long line is cut, and shown further when read alone', async () => {
  const text = `${'x'.repeat(5000)}\n${'y'.repeat(3_000_000)}\nend`;
  const { content, response } = await show(text);
  expect(response.file.content).toBe(`${'x'.repeat(1999)}…\n${'y'.repeat(1999)}…\nend`);
  expect(content).toContain('With limit 1');
  expect((await show(text, { limit: 1 })).response.file.content).toBe('x'.repeat(5000));
});

test('what cannot be shown as it is names the cause', async () => {
  expect((await show('')).content).toBe('[The file is empty.]');
  expect((await show(Buffer.from('café', 'latin1'))).content).toMatch(
    /^1\tcaf\ufffd\n\n\[The file is not UTF-8/,
  );
  expect(await show('a\n', { offset: 2 })).toEqual(refusal('only 1 line'));
  expect(await show('a\0b')).toEqual(refusal('binary'));
  expect(await show(Buffer.from('\ufeffa', 'utf16le'))).toEqual(refusal('UTF-16'));
  expect(await show('', { file_path: '.' })).toEqual(refusal('is a folder'));
  expect(await show('', { file_path: 'f/g' })).toEqual(refusal('does not exist'));
});

test('a pipe is refused without waiting for a writer', async () => {
  const root = scratchFolder();
  execFileSync('mkfifo', [join(root, 'pipe')]);
  expect(await read.run({ file_path: 'pipe' }, toolContext(root))).toEqual(refusal('not a regular file'));
});

test('a read in progress throws the reason of its signal', async () => {
  const stop = new AbortController();
  const context = toolContext(scratchFolder({ f: 'a\n'.repeat(5e6) }), { signal: stop.signal });
  const reading = read.run({ file_path: 'f', offset: 5e6 }, context);
  stop.abort(new Error('too slow'));
  await expect(reading).rejects.toThrow('too slow');
});

test('an image is known by its content, and passes unchanged when it fits', async () => {
  const png = await picture(20, 10).png().toBuffer();
  expect((await show(png)).content).toEqual([
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: png.toString('base64') } },
  ]);
});

test('a wide or heavy image is shrunk', async () => {
  const [wide] = (await show(await picture(4000, 100).png().toBuffer())).content;
  expect(await sharp(Buffer.from(wide.source.data, 'base64')).metadata()).toMatchObject({
    width: 2000,
    height: 50,
  });
  const noise = sharp(randomBytes(1250 * 1250 * 3), { raw: { width: 1250, height: 1250, channels: 3 } });
  const [heavy] = (await show(await noise.png().toBuffer())).content;
  expect(heavy.source.data.length).toBeLessThanOrEqual(2_000_000);
});

test.each(['png', 'jpeg', 'webp'])('a truncated %s never reaches the model', async (format) => {
  const bytes = await picture(600, 600).toFormat(format).toBuffer();
  expect(await show(bytes.subarray(0, bytes.length / 2))).toEqual(refusal('damaged'));
});
