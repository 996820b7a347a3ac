import { type Stats, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';

const MAX_LINK_HOPS = 40;
const WORKTREE = /\/\.claude\/worktrees\/[^/]+(?=\/|$)/g;

/** A path as it was written, and where the system would end up by following it. */
export interface Target {
  written: string;
  real: string;
}

export function targetOf(path: string): Target {
  return { written: resolve(path), real: realPath(path) };
}

/** Keeps `..`, whose meaning depends on the links before it. */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** Follows every link, dangling ones too. Names that do not exist yet are kept as they are. */
export function realPath(path: string): string {
  const whole = attempt(() => realpathSync.native(path));
  if (whole !== undefined) return whole;
  const pending = path.split('/').reverse();
  let real = '/';
  let hops = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const next = join(real, name);
    const link = hops < MAX_LINK_HOPS ? attempt(() => readlinkSync(next)) : undefined;
    if (link === undefined) {
      real = next;
      continue;
    }
    hops += 1;
    pending.push(...link.split('/').reverse());
    if (isAbsolute(link)) real = '/';
  }
  return real;
}

export function statOf(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

/** What we cannot reach, a tool that runs as the same user cannot reach either. */
export function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function isWithin(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === '/' || folder === '/')
  );
}

/** The same file in the checkout that a worktree was made from. Rules are written for that one. */
export function inMainCheckout(path: string): string {
  return path.replace(WORKTREE, '');
}

/** The folder and those above it, nearest first. */
export function ancestorsOf(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...ancestorsOf(dirname(folder))];
}

/** The copy of `folder` in the worktree that holds `root`, or `folder` itself when there is no such copy. */
export function inCheckoutOf(root: string, folder: string): string {
  const [checkout, repository] = /^(.*)\/\.claude\/worktrees\/[^/]+/.exec(realPath(root)) ?? [];
  if (checkout === undefined || repository === undefined) return folder;
  const original = inMainCheckout(realPath(folder));
  const copy = checkout + original.slice(repository.length);
  return isWithin(repository, original) && statOf(copy)?.isDirectory() ? copy : folder;
}
