import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';
import { UserError, codeOf, messageOf } from '../../protocol/user-error.js';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

export type Place = readonly PropertyKey[];

export function problemAt(source: string, place: Place, cause: string): UserError {
  return new UserError(`${source}${place.length > 0 ? `, at ${z.core.toDotPath(place)}` : ''}: ${cause}.`);
}

export function validate<T>(schema: z.ZodType<T>, value: unknown, source: string, place: Place = []): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw problemAt(source, [...place, ...(issue?.path ?? [])], issue?.message ?? result.error.message);
}

/** Gives a failure to read the text its place. */
export function checked<T>(
  read: (text: string) => T,
  text: string,
  source: { name: string },
  place: Place,
): T {
  try {
    return read(text);
  } catch (error) {
    throw problemAt(source.name, place, `${JSON.stringify(text)} is not valid: ${messageOf(error)}`);
  }
}

/** Undefined when there is no such file. Most of the files looked for are absent, and a synchronous miss is cheapest. */
export function readText(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isDirectory()) throw new Error('it is a folder');
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes`);
    // The sandbox masks absent settings files with /dev/null.
    return stats.isCharacterDevice()
      ? ''
      : new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    const isEncoding = codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA';
    throw problemAt(path, [], isEncoding ? 'save it as UTF-8' : `cannot be read (${messageOf(error)})`);
  }
}

/** Undefined for blank text. */
export function parseJson(text: string, source: string): unknown {
  if (text.trim() === '') return undefined;
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const offset = faultOffset(text, messageOf(error));
    const cause = `not valid JSON (${messageOf(error).replace(/\s+/g, ' ')})`;
    throw problemAt(`${source}, ${lineAndColumn(text, offset)}`, [], cause);
  }
  refuseRepeatedKeys(text, source);
  return value;
}

function lineAndColumn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split('\n');
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** V8 gives no position for an unexpected token, so this finds the shortest start of the text that has one. */
function faultOffset(text: string, message: string): number {
  const position = /at position (\d+)/.exec(message)?.[1];
  if (position !== undefined) return Number(position);
  let [good, bad] = [0, text.length];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    try {
      JSON.parse(text.slice(0, middle));
      good = middle;
    } catch (error) {
      if (messageOf(error).startsWith('Unexpected token')) bad = middle;
      else good = middle;
    }
  }
  return good;
}

/** JSON keeps only the last of two equal keys, which would drop a list of deny rules or hooks without a word. */
function refuseRepeatedKeys(text: string, source: string): void {
  const open: Set<string>[] = [];
  for (const match of text.matchAll(/"((?:[^"\\]|\\.)*)"(\s*:)?|[{}]/g)) {
    const [token, key = '', colon] = match;
    if (token === '{') open.push(new Set());
    if (token === '}') open.pop();
    if (colon === undefined || !/^(permissions|deny|ask|hooks|[A-Z][a-z]+[A-Za-z]*)$/.test(key)) continue;
    if (open.at(-1)?.has(key)) {
      throw problemAt(
        `${source}, ${lineAndColumn(text, match.index)}`,
        [],
        `"${key}" appears twice; merge the two`,
      );
    }
    open.at(-1)?.add(key);
  }
}
