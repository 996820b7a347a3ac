import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Environment } from '../../protocol/options.js';
import { UserError, codeOf, messageOf } from '../../protocol/user-error.js';

const GIT_TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const LOCK_STALE_MS = 5_000;
const LOCK_POLL_MS = 100;

const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];
/** Set when the prompt came from a git hook, where they would point every command at the caller's checkout. */
const LOCATION_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/;

/** Runs git with no hooks, and returns its output. A failure is a `UserError` in git's own words. */
export async function git(folder: string, args: readonly string[], env: Environment): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)('git', ['-C', folder, ...NO_HOOKS, ...args], {
      env: Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION_VARIABLES.test(name))),
      timeout: GIT_TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    return stdout.replace(/\n$/, '');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw new UserError('A worktree needs git, which is not on the PATH.');
    const said = error instanceof Error && 'stderr' in error ? String(error.stderr).trim() : '';
    throw new UserError(
      `A worktree needs a git repository, and in ${folder} git says: ${said || messageOf(error)}`,
    );
  }
}

const queues = new Map<string, Promise<unknown>>();

/** Runs `work` alone among all that name `path`, in any process. A dead holder's lock lapses in seconds. */
export async function exclusively<T>(path: string, work: () => Promise<T>): Promise<T> {
  const locked = async () => {
    const { lock } = await import('proper-lockfile');
    const unlock = await lock(path, {
      realpath: false,
      stale: LOCK_STALE_MS,
      retries: { retries: GIT_TIMEOUT_MS / LOCK_POLL_MS, factor: 1, minTimeout: LOCK_POLL_MS },
      // The default ends the process. A lapse shows up as a failure of `unlock` instead.
      onCompromised: () => {},
    });
    return work().finally(unlock);
  };
  // Callers in one process queue here, so that they neither poll nor race to take over a stale lock.
  const turn = (queues.get(path) ?? Promise.resolve()).then(locked, locked);
  queues.set(path, turn);
  try {
    return await turn;
  } finally {
    if (queues.get(path) === turn) queues.delete(path);
  }
}
