import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';

export const MAX_HASHED_BYTES = 1024 * 1024;

export function hashOf(bytes: Buffer | string): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 32);
}

export function stampOf(stats: Stats): string {
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
}

/**
 * A small file is known by its content, so touching it changes nothing. A large one is known by its size and time,
 * so reading one page need not read it all, and `start` may be just its first bytes.
 */
export function versionOf(start: Buffer, stats: Stats): string {
  return stats.size <= MAX_HASHED_BYTES ? hashOf(start) : stampOf(stats);
}
