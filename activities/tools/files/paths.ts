import type { Stats } from 'node:fs';
import { homedir } from 'node:os';
import { resolve, sep } from 'node:path';
import { codeOf } from '../../../protocol/user-error.js';

/** A mistake that the model can fix, and the fix. */
export interface Refusal {
  advice: string;
}

export function absolutePath(path: string, cwd: string): string {
  return resolve(
    cwd,
    path.replace(/^~(?=\/|$)/, () => homedir()),
  );
}

/** Relative inside `folder`, unchanged elsewhere. */
export function shortPath(path: string, folder: string): string {
  const prefix = folder.endsWith(sep) ? folder : folder + sep;
  return path.startsWith(prefix) ? path.slice(prefix.length) : path;
}

/** For `catch`: a missing path becomes undefined, and any other error stays one. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
  throw error;
}

export function notFound(path: string, cwd: string): Refusal {
  return { advice: `${path} does not exist. Relative paths start at ${cwd}. Glob finds files by name.` };
}

export function notAFile(path: string, stats: Stats): Refusal {
  return {
    advice: stats.isDirectory()
      ? `${path} is a folder. Name a file in it; Glob lists them.`
      : `${path} is a device, pipe or socket, not a regular file.`,
  };
}
