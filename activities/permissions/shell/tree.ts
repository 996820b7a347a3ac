import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Target, realPath } from '../paths.js';

export const MAX_TREE_ENTRIES = 50_000;

/** What lies below a folder, or undefined when that is more than the limit. `enters` picks the subfolders to list. */
export async function entriesBelow(
  top: Target,
  reach: 'tree' | 'links',
  enters: (folder: Target) => boolean = () => true,
): Promise<Target[] | undefined> {
  const entries: Target[] = [];
  const folders = new Map([[top.real, top.written]]);
  for (const [real, written] of folders) {
    // What is no folder, or cannot be listed, has nothing below it for the command either.
    for (const entry of await readdir(real, { withFileTypes: true }).catch(() => [])) {
      const isFollowed = entry.isSymbolicLink() && reach === 'links';
      const path = join(real, entry.name);
      const target = { written: join(written, entry.name), real: isFollowed ? realPath(path) : path };
      if (entries.push(target) > MAX_TREE_ENTRIES) return undefined;
      if ((entry.isDirectory() || isFollowed) && !folders.has(target.real) && enters(target))
        folders.set(target.real, target.written);
    }
  }
  return entries;
}
