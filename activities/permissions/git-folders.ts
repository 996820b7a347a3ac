import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Confinement } from '../tools/tool.js';
import { ancestorsOf, attempt, realPath, statOf } from './paths.js';

type Places = Pick<Confinement, 'writable' | 'unwritable'>;

const NONE: Places = { writable: [], unwritable: [] };

/** Committing writes all over a `.git` folder, so only the parts of it that run code are closed. */
export function codeIn(gitFolder: string): string[] {
  return [join(gitFolder, 'hooks'), join(gitFolder, 'config')];
}

/** What a commit from `root` writes outside it, when `root` is a subfolder or a worktree of a repository. */
export function gitFoldersOf(root: string, userHome: string): Places {
  // An empty `.git` is a mount point of a running sandbox. A repository of dotfiles is not the project's.
  const entry = ancestorsOf(root)
    .filter((folder) => folder !== realPath(userHome))
    .map((folder) => join(folder, '.git'))
    .find((path) => statOf(join(path, 'HEAD')) ?? (statOf(path)?.isFile() && statOf(path)?.size));
  if (entry === undefined || realPath(entry) !== entry) return NONE;
  if (statOf(entry)?.isFile()) return worktreeFolders(entry);
  return entry === join(root, '.git') ? NONE : { writable: [entry], unwritable: codeIn(entry) };
}

/** A `.git` file can name any folder, so it counts only when that folder names it in return. */
function worktreeFolders(entry: string): Places {
  const own = pathIn(entry);
  if (own === undefined || pathIn(join(own, 'gitdir')) !== entry) return NONE;
  const shared = resolve(own, '../..');
  if (pathIn(join(own, 'commondir')) !== shared) return NONE;
  const existing = (folder: string, names: string[]) =>
    names.map((name) => join(folder, name)).filter(statOf);
  return {
    writable: [own, ...existing(shared, ['objects', 'refs', 'logs', 'reftable', 'lfs'])],
    unwritable: existing(own, ['gitdir', 'commondir', 'config.worktree']),
  };
}

function pathIn(file: string): string | undefined {
  const text = attempt(() => readFileSync(file, 'utf8'));
  return text && realPath(resolve(file, '..', text.replace(/^gitdir: /, '').trim()));
}
