import { randomBytes } from 'node:crypto';
import { renameSync, type Stats, statSync } from 'node:fs';
import { mkdir, open, readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../../protocol/user-error.js';
import { ifMissing } from './paths.js';
import { hashOf, stampOf } from './version.js';

const PERMISSION_BITS = 0o7777;

function prefixOf(key: string): string {
  return `.queryloop-${hashOf(key).slice(0, 16)}-`;
}

/** For `catch`: some file systems and users cannot set an owner or flush a folder, and the write is still good. */
function ifUnsupported(error: unknown): void {
  if (!['EPERM', 'EINVAL', 'ENOSYS', 'ENOTSUP'].includes(codeOf(error) ?? '')) throw error;
}

/** Writes `bytes` durably beside `path`, with the mode and owner of `like`, under a name no other attempt uses. */
export async function stage(
  path: string,
  bytes: Buffer,
  like: Stats | undefined,
  key: string,
): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  const staged = join(dirname(path), prefixOf(key) + randomBytes(4).toString('hex'));
  const handle = await open(staged, 'wx', like?.mode);
  try {
    await handle.writeFile(bytes);
    if (like) {
      await handle.chown(like.uid, like.gid).catch(ifUnsupported);
      await handle.chmod(like.mode & PERMISSION_BITS).catch(ifUnsupported);
    }
    await handle.sync();
    return staged;
  } catch (error) {
    await rm(staged, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
}

/** Moves `staged` onto `path`, unless it is gone or `path` is no longer as `expected` found it. */
export async function commit(staged: string, path: string, expected: Stats | undefined): Promise<void> {
  // Synchronous, so that no other session of this worker can write between the look and the move.
  const found = statSync(path, { throwIfNoEntry: false });
  if ((found && stampOf(found)) !== (expected && stampOf(expected))) return;
  try {
    renameSync(staged, path);
  } catch (error) {
    return ifMissing(error);
  }
  const folder = await open(dirname(path));
  await folder
    .sync()
    .catch(ifUnsupported)
    .finally(() => folder.close());
}

/** Removes what any attempt at this call staged beside `path`. */
export async function discardStaged(path: string, key: string): Promise<void> {
  const prefix = prefixOf(key);
  const names = (await readdir(dirname(path)).catch(ifMissing)) ?? [];
  const staged = names.filter((name) => name.startsWith(prefix));
  await Promise.all(staged.map((name) => rm(join(dirname(path), name), { force: true })));
}
