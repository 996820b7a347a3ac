import { isAscii, isUtf8 } from 'node:buffer';
import { constants, type Stats } from 'node:fs';
import { access, lstat, readFile, readlink, realpath, stat } from 'node:fs/promises';
import type { ToolContext } from '../tool.js';
import { absolutePath, ifMissing, notAFile, type Refusal } from './paths.js';
import { versionOf } from './version.js';

const MAX_FILE_MB = 16;
const WRITE_BITS = 0o222;
const BOM = '\xef\xbb\xbf';

export interface Snapshot {
  /** The real path, where the file exists. */
  path: string;
  file?: { bytes: Buffer; stats: Stats };
}

/**
 * Texts here are byte strings, one character a byte (see `byteString`), so that whatever a revision does not
 * touch comes back as it was, in any encoding.
 */
export type Revision = { text: string; summary: string } | Refusal;

export interface Reviser<Input> {
  /** The text that the call brings into the file. */
  addedText(input: Input): string;
  /** `text` is without its BOM, and undefined for a file that does not exist. */
  revise(input: Input, text: string | undefined): Revision;
}

export interface Plan extends Snapshot {
  next: Buffer;
  summary: string;
}

export function byteString(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export async function snapshot(path: string): Promise<Snapshot | Refusal> {
  // One look decides whether there is a file: an overlapping attempt may be creating it.
  const entry = await lstat(path).catch(ifMissing);
  if (!entry) return { path };
  const stats = entry.isSymbolicLink() ? await stat(path).catch(ifMissing) : entry;
  if (!stats)
    return { advice: `${path} is a link to ${await readlink(path)}, which does not exist. Write that path.` };
  if (!stats.isFile()) return notAFile(path, stats);
  if (stats.size > MAX_FILE_MB * 2 ** 20) {
    return { advice: `${path} is larger than ${MAX_FILE_MB} MB. Change it with a command such as sed.` };
  }
  const [realPath, bytes] = await Promise.all([realpath(path), readFile(path)]);
  return { path: realPath, file: { bytes, stats } };
}

/** What the call would make of the file as it is now. Changes nothing. */
export async function planChange<Input extends { file_path: string }>(
  reviser: Reviser<Input>,
  input: Input,
  context: ToolContext,
): Promise<Plan | Refusal> {
  const current = await snapshot(absolutePath(input.file_path, context.cwd));
  if ('advice' in current) return current;
  const advice = await objection(current, reviser.addedText(input), context.files);
  if (advice) return { advice: `${current.path} ${advice}` };
  const text = current.file?.bytes.toString('latin1');
  const bom = text?.startsWith(BOM) ? BOM : '';
  const revision = reviser.revise(input, text?.slice(bom.length));
  if ('advice' in revision) return revision;
  const next = Buffer.from(revision.text.startsWith(bom) ? revision.text : bom + revision.text, 'latin1');
  return { ...current, next, summary: revision.summary };
}

async function objection(
  { path, file }: Snapshot,
  addedText: string,
  seen: ToolContext['files'],
): Promise<string | undefined> {
  if (!file) return undefined;
  if (!seen.has(path)) return 'has not been read. Read it before changing it.';
  if (seen.get(path) !== versionOf(file.bytes, file.stats))
    return 'has changed since you read it. Read it again.';
  if (!(await isWritable(path, file.stats)))
    return 'is read-only. Make it writable first, if it is meant to change.';
  if (isUtf8(file.bytes) || isAscii(Buffer.from(addedText))) return undefined;
  return 'is not UTF-8, so adding text that is not ASCII would corrupt it. Keep to ASCII, or convert it with iconv.';
}

/** A rename would replace even a file that may not be written. */
async function isWritable(path: string, stats: Stats): Promise<boolean> {
  return access(path, constants.W_OK).then(
    () => (stats.mode & WRITE_BITS) !== 0,
    () => false,
  );
}
