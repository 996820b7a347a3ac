import {
  type Stats,
  closeSync,
  constants,
  openSync,
  readFileSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { plural } from '../../protocol/text.js';
import { fitImage, imageType } from './files/image.js';
import { LinePage, MAX_PAGE_CHARS } from './files/line-page.js';
import { absolutePath, ifMissing, notAFile, notFound, shortPath } from './files/paths.js';
import { MAX_HASHED_BYTES, versionOf } from './files/version.js';
import { failure, type Tool, type ToolOutput } from './tool.js';

const DEFAULT_LINES = 2000;
const MAX_IMAGE_FILE_MB = 64;
const SNIFF_BYTES = 8192;
const NOTES_CHARS = 2000;

const schema = z.object({
  file_path: z.string().min(1),
  offset: z.int().min(0).optional().describe('First line, from 1'),
  limit: z.int().min(1).optional().describe(`Number of lines (default ${DEFAULT_LINES})`),
});
type Input = z.infer<typeof schema>;

interface OpenFile {
  path: string;
  realPath: string;
  fd: number;
  stats: Stats;
  /** The first chunk, which is all of a small file. */
  start: Buffer;
}

export const read: Tool<Input> = {
  name: 'Read',
  description:
    'Shows a text file with line numbers, or a PNG, JPEG, GIF or WebP image. A long file comes in pages; when you ' +
    'know which part you need, give offset and limit. Read several files in one reply when you can.',
  schema,
  pace: 'quick',
  afterCrash: 'rerun',
  maxResultChars: MAX_PAGE_CHARS + NOTES_CHARS,
  isConcurrencySafe: () => true,
  access: (input, cwd) => ({ type: 'read', path: absolutePath(input.file_path, cwd) }),
  label: (input, root) => shortPath(input.file_path, root),

  async run(input, { cwd, signal }) {
    signal.throwIfAborted();
    const path = absolutePath(input.file_path, cwd);
    const found = locate(path);
    if (!found) return failure(notFound(path, cwd).advice);
    const { realPath, stats } = found;
    if (!stats.isFile()) return failure(notAFile(path, stats).advice);
    // Some files that the kernel calls regular wait for data as a pipe does.
    const fd = openSync(realPath, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const start = readChunk(fd, Math.min(stats.size || Infinity, MAX_HASHED_BYTES), 0);
      const file = { path, realPath, fd, stats, start };
      if (imageType(start)) return await showImage(file);
      const advice = whyNotText(start);
      return advice ? failure(`${path} ${advice}`) : await showText(file, input, signal);
    } finally {
      closeSync(fd);
    }
  },
};

function locate(path: string): Pick<OpenFile, 'realPath' | 'stats'> | undefined {
  try {
    return { stats: statSync(path), realPath: realpathSync.native(path) };
  } catch (error) {
    return ifMissing(error);
  }
}

/** In this thread: for a source file, the trips to the thread pool would cost ten times what the reading does. */
function readChunk(fd: number, maxBytes: number, position: number): Buffer {
  const buffer = Buffer.allocUnsafe(maxBytes);
  return buffer.subarray(0, readSync(fd, buffer, 0, maxBytes, position));
}

function whyNotText(start: Buffer): string | undefined {
  const magic = start.toString('latin1', 0, 5);
  if (magic === '%PDF-') return 'is a PDF. Extract its text with a command such as pdftotext.';
  if (/^(\xff\xfe|\xfe\xff)/.test(magic)) return 'is UTF-16 or UTF-32, not UTF-8. Convert it with iconv.';
  if (!start.subarray(0, SNIFF_BYTES).includes(0)) return undefined;
  return 'holds NUL bytes: it is binary, or UTF-16 text. Inspect it with a command such as file, xxd or iconv.';
}

async function showImage({ path, realPath, fd, stats, start }: OpenFile): Promise<ToolOutput> {
  if (stats.size > MAX_IMAGE_FILE_MB * 2 ** 20) {
    return failure(
      `${path} is an image of more than ${MAX_IMAGE_FILE_MB} MB. Make a smaller copy and read that.`,
    );
  }
  const image = await fitImage(start.length === stats.size ? start : readFileSync(fd));
  if ('advice' in image) return failure(`${path}: ${image.advice}`);
  const { data, media_type } = image.source;
  return {
    content: [image],
    effects: { file: { path: realPath, version: versionOf(start, stats), view: 'image' } },
    response: { type: 'image', file: { base64: data, type: media_type, originalSize: stats.size } },
  };
}

async function showText(file: OpenFile, input: Input, signal: AbortSignal): Promise<ToolOutput> {
  const page = new LinePage(input.offset || 1, input.limit ?? DEFAULT_LINES);
  const totalLines = await fill(page, file, signal);
  const { lines, firstLine } = page;
  if (lines.length === 0 && totalLines) {
    return failure(`${file.path} has only ${plural(totalLines, 'line')}. Give a smaller offset.`);
  }
  const numbered = lines.map((line, index) => `${firstLine + index}\t${line}`).join('\n');
  const view = `lines ${firstLine}-${firstLine + lines.length - 1}`;
  return {
    content: [numbered || '[The file is empty.]', ...notes(page, view, totalLines)].join('\n\n'),
    effects: { file: { path: file.realPath, version: versionOf(file.start, file.stats), view } },
    response: {
      type: 'text',
      file: {
        filePath: file.path,
        content: lines.join('\n'),
        numLines: lines.length,
        startLine: firstLine,
        totalLines,
      },
    },
  };
}

/** Reads no further than the page needs. Returns the number of lines in the file if it got to the end. */
async function fill(page: LinePage, file: OpenFile, signal: AbortSignal): Promise<number | undefined> {
  let position = 0;
  for (let chunk = file.start; chunk.length > 0; chunk = readChunk(file.fd, MAX_HASHED_BYTES, position)) {
    signal.throwIfAborted();
    page.add(chunk);
    position += chunk.length;
    if (position === file.stats.size) break;
    if (page.hasMore) return undefined;
    await setImmediate();
  }
  page.end();
  return page.count;
}

function notes(page: LinePage, view: string, totalLines: number | undefined): string[] {
  const total = totalLines === undefined ? '' : ` of ${totalLines}`;
  return [
    page.hasMore && `[Showing ${view}${total}. Continue with offset ${page.firstLine + page.lines.length}.]`,
    page.hasCutLines &&
      `[Long lines are cut at "…". With limit 1 a line shows up to ${MAX_PAGE_CHARS} characters; Grep with -o finds text beyond that.]`,
    !page.isUtf8 &&
      '[The file is not UTF-8. Bytes shown as \ufffd cannot be matched by Edit, which leaves them intact.]',
  ].filter((note) => note !== false);
}
