import { closeSync, openSync, readSync, statSync } from 'node:fs';
import type { Ending, Job, JobResult } from './record.js';

export const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;
const MAX_INLINE_CHARS = 30_000;
const MAX_BYTES_PER_CHAR = 3;
const HEAD_BYTES = 2000;
const TAIL_BYTES = 6000;

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Up to `length` bytes as text. A negative `start` counts from the end, and a missing file is empty. */
export function readPart(path: string, start: number, length: number): string {
  const size = sizeOf(path);
  if (size === 0) return '';
  const buffer = Buffer.allocUnsafe(Math.min(length, size));
  const file = openSync(path, 'r');
  try {
    const count = readSync(file, buffer, 0, buffer.length, start < 0 ? Math.max(0, size + start) : start);
    return buffer.toString('utf8', 0, count);
  } finally {
    closeSync(file);
  }
}

/** The last lines, where errors are. */
export function tailOf(path: string): string {
  const source = sizeOf(`${path}.tail`) > 0 ? `${path}.tail` : path;
  return readPart(source, -TAIL_BYTES, TAIL_BYTES).trimEnd();
}

/** Where the output is, and what is missing from it. */
export function whereSaved(job: Job, { cut }: JobResult): string {
  const size = sizeOf(job.output);
  if (!cut) return `All ${size} bytes of output are in ${job.output}`;
  const cause = size < MAX_OUTPUT_BYTES ? 'could not be saved (is the disk full?)' : 'passed the size limit';
  return `The output is incomplete: the rest ${cause}. Its first ${size} bytes are in ${job.output}`;
}

/** The whole output if it is short, and otherwise both ends and where to read the rest. */
export function outputOf(job: Job, result: JobResult): string {
  const size = sizeOf(job.output);
  if (!result.cut && size <= MAX_INLINE_CHARS * MAX_BYTES_PER_CHAR) {
    const text = readPart(job.output, 0, size).trimEnd();
    if (text.length <= MAX_INLINE_CHARS) return text;
  }
  const notice = `[Only the start and the end are shown. ${whereSaved(job, result)} ; use Read or Grep on it.]`;
  return [readPart(job.output, 0, HEAD_BYTES), notice, tailOf(job.output)].join('\n\n').trim();
}

export function describeEnding(ending: Ending): string {
  switch (ending.type) {
    case 'exited':
      return `Exit code ${ending.code}`;
    case 'timeout':
      return 'The command timed out and was ended.';
    case 'stopped':
      return 'The command was stopped before it finished.';
    case 'lost':
      return 'The command was interrupted, outcome unknown: it may have run in part or in full. It was not started again. Check its effects before you repeat it.';
    case 'unstarted':
      return 'The command was cancelled before it started.';
  }
}
