import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';
import type { Environment } from '../../protocol/options.js';

export type Source = 'user' | 'project' | 'local';

/** Where to look for instructions, skills and agent definitions. */
export interface Where {
  /** The workspace. */
  root: string;
  /** Gives `HOME` and `CLAUDE_CONFIG_DIR`. */
  env: Environment;
  /** All three when absent. */
  sources?: readonly Source[];
  /** Globs of instruction files to skip. */
  excludes: readonly string[];
  /** False for a file that must not reach the model. */
  mayRead(path: string): boolean;
}

/** A `.claude` folder, and the folder that its files may not lead out of. The user's own have no such limit. */
export interface ConfigFolder {
  path: string;
  boundary?: string;
}

export function uses(where: Where, source: Source): boolean {
  return where.sources?.includes(source) ?? true;
}

export function userHome(where: Where): string {
  return resolve(where.env.HOME || homedir());
}

export function userFolder(where: Where): string {
  return resolve(where.env.CLAUDE_CONFIG_DIR || join(userHome(where), '.claude'));
}

export function isInside(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..';
}

/** From the top of the file system down to `folder` itself. */
export function lineage(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [...lineage(parent), folder];
}

/** The repository that holds `folder`, or else the folder itself. All of the workspace shares its root's. */
export function boundaryOf(where: Where, folder: string): string {
  // A home kept in git for its dotfiles must not open all of it to a project unpacked there.
  const isRepository = (path: string) => existsSync(join(path, '.git')) && !isInside(path, userHome(where));
  const start = isInside(where.root, folder) ? where.root : folder;
  return lineage(start).findLast(isRepository) ?? start;
}

/** The `.claude` of a project folder. In the home folder that name is the user's own, which is another source. */
export function projectFolder(where: Where, folder: string): ConfigFolder[] {
  const path = join(folder, '.claude');
  if (!uses(where, 'project') || folder === userHome(where) || path === userFolder(where)) return [];
  return existsSync(path) ? [{ path, boundary: boundaryOf(where, folder) }] : [];
}

/** The user's folder, then the project's from the top of the repository down: weakest first. */
export function configFolders(where: Where): ConfigFolder[] {
  const top = boundaryOf(where, where.root);
  return [
    ...(uses(where, 'user') ? [{ path: userFolder(where) }] : []),
    ...lineage(where.root)
      .filter((folder) => isInside(top, folder))
      .flatMap((folder) => projectFolder(where, folder)),
  ];
}
