import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

const LISTING_TIMEOUT_MS = 5_000;
const MAX_LISTING_BYTES = 16 * 1024 * 1024;

const LISTINGS = {
  index: 'ls-files -z --full-name :/',
  staged: 'diff-index -z --cached --name-only --no-renames HEAD --',
  history:
    'log -z --all --reflog -m --root --format= --name-only --no-renames --no-relative --no-show-signature',
};

async function git(folder: string, args: string): Promise<string> {
  const options = {
    env: { PATH: process.env.PATH, HOME: process.env.HOME, LC_ALL: 'C' },
    timeout: LISTING_TIMEOUT_MS,
    maxBuffer: MAX_LISTING_BYTES,
  };
  const argv = ['-C', folder, '-c', 'core.fsmonitor=false', ...args.split(' ')];
  return (await promisify(execFile)('git', argv, options)).stdout;
}

/** The files that git could quote in the repository around `folder`. Undefined if it cannot say so quickly. */
export async function trackedFiles(
  folder: string,
  reach: 'tracked' | 'history',
): Promise<string[] | undefined> {
  try {
    const top = (await git(folder, 'rev-parse --show-toplevel')).replace(/\n$/, '');
    const hasCommit = (await git(top, 'rev-parse --revs-only HEAD')) !== '';
    const more = reach === 'history' ? [LISTINGS.history] : hasCommit ? [LISTINGS.staged] : [];
    const listings = await Promise.all([LISTINGS.index, ...more].map((args) => git(top, args)));
    const names = new Set(listings.flatMap((listing) => listing.split('\0')).filter(Boolean));
    return [...names].map((name) => join(top, name));
  } catch (error) {
    return /not a git repository/.test(String(error)) ? [] : undefined;
  }
}
