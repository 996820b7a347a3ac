import { statSync } from 'node:fs';
import Database from 'libsql';
import { codeOf } from '../../protocol/user-error.js';

export interface Lock {
  /** False once the file has been deleted, after which another process can lock a new one. */
  isHeld(): boolean;
  release(): void;
}

/**
 * Undefined while another process holds the lock. Node has no flock, so SQLite takes it for us: the kernel
 * frees it when its holder dies, and it never goes stale under a holder that is merely slow or asleep.
 */
export function tryLock(path: string): Lock | undefined {
  const database = new Database(path, { timeout: 0 });
  try {
    database.exec('PRAGMA journal_mode = OFF; BEGIN IMMEDIATE');
  } catch (error) {
    database.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
  const { ino } = statSync(path);
  return {
    isHeld: () => statSync(path, { throwIfNoEntry: false })?.ino === ino,
    release: () => database.close(),
  };
}
