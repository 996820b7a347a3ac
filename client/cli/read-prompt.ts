import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { MAX_PROMPT_BYTES } from '../../protocol/session.js';
import { UsageError } from '../../protocol/user-error.js';
import { say } from './terminal.js';

/** How long input beside a prompt may take to start: from a shell's pipe, and from a program that spawned us. */
const PIPE_PATIENCE_MS = 3_000;
const SOCKET_PATIENCE_MS = 50;

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_PROMPT_BYTES)
      throw new UsageError(
        `The piped input is over ${MAX_PROMPT_BYTES / 1024 / 1024} MiB. Save it to a file and name the file in the prompt.`,
      );
    chunks.push(chunk);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new UsageError(
      'The piped input is not UTF-8 text. Convert it, or save it to a file and name the file in the prompt.',
    );
  }
}

/** Many callers leave standard input open and never write to it. */
async function readInputIfAny(): Promise<string> {
  const stats = fstatSync(0);
  if (stats.isFile()) return readInput();
  if (!stats.isFIFO() && !stats.isSocket()) return '';
  const signal = AbortSignal.timeout(stats.isFIFO() ? PIPE_PATIENCE_MS : SOCKET_PATIENCE_MS);
  if (await once(process.stdin, 'readable', { signal }).catch(() => undefined)) return readInput();
  process.stdin.destroy();
  if (stats.isFIFO())
    say(
      `Nothing was piped within ${PIPE_PATIENCE_MS / 1000} s, so the run goes on without it. To wait for a slow command, pipe the whole prompt.`,
    );
  return '';
}

/** The argument, the piped input, or the one followed by the other. */
export async function readPrompt(
  argument: string | undefined,
  need: 'required' | 'optional',
): Promise<string | undefined> {
  const mustWait = argument === undefined && need === 'required';
  const piped = process.stdin.isTTY ? '' : await (mustWait ? readInput() : readInputIfAny());
  const prompt = [argument, piped.trim() && piped.replaceAll('\r\n', '\n').trimEnd()]
    .filter(Boolean)
    .join('\n\n');
  if (prompt !== '' || argument !== undefined) return prompt;
  if (need === 'optional') return undefined;
  throw new UsageError(
    'The prompt is empty. Give it as in `queryloop run "fix the failing test"`, before any flag that takes a list, or pipe it.',
  );
}
