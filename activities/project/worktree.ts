import { existsSync } from 'node:fs';
import { appendFile, mkdir, readFile, readdir, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { z } from 'zod';
import type { Environment } from '../../protocol/options.js';
import { UserError } from '../../protocol/user-error.js';
import { exclusively, git } from './git.js';

const FOLDER = '.claude/worktrees';

export interface Worktree {
  path: string;
  /** The counterpart inside it of the folder that it was made from. */
  cwd: string;
  branch: string;
  /** The commit that it started at. */
  base: string;
  repository: string;
}

/**
 * Written before each change, so that a retry knows what it finds. Only a `ready` worktree can hold anyone's
 * work, and one with no record is not ours.
 */
const Progress = z.object({ state: z.enum(['creating', 'ready', 'removing']), base: z.string() });
type Progress = z.infer<typeof Progress>;

/** Checks out `root`'s last commit on a new branch. Called again with the same name, it returns the same worktree. */
export async function createWorktree(root: string, name: string, env: Environment): Promise<Worktree> {
  if (!/^\w[\w-]{0,199}$/.test(name)) {
    throw new UserError(`A worktree's name may hold only letters, digits, "_" and "-", unlike "${name}".`);
  }
  const top = await git(root, ['rev-parse', '--show-toplevel'], env);
  const head = await git(root, ['rev-parse', '--revs-only', 'HEAD'], env);
  if (head === '') throw new UserError(`A worktree needs a commit to start from. Make one in ${top} first.`);
  // Made from inside one of ours, it goes beside it: nested, it would be removed along with it.
  const repository = top.replace(/\/\.claude\/worktrees\/[^/]+$/, '');
  const path = join(repository, FOLDER, name);
  const cwd = join(path, relative(top, await realpath(root)));
  const place = { path, branch: `worktree-${name}`, repository };
  return withCheckout(place, env, async (checkout) => {
    const base = await checkout.ensure(head);
    await mkdir(cwd, { recursive: true });
    return { ...place, cwd, base };
  });
}

/** Removes the worktree and its branch, unless either holds work. Safe to repeat. */
export async function releaseWorktree(worktree: Worktree, env: Environment): Promise<{ kept: boolean }> {
  return withCheckout(worktree, env, async (checkout) => ({ kept: !(await checkout.removeIfUnchanged()) }));
}

type Place = Pick<Worktree, 'path' | 'branch' | 'repository'>;

async function withCheckout<T>(place: Place, env: Environment, work: (checkout: Checkout) => Promise<T>) {
  const gitDir = resolve(
    place.repository,
    await git(place.repository, ['rev-parse', '--git-common-dir'], env),
  );
  const records = join(gitDir, 'queryloop-worktrees');
  await mkdir(records, { recursive: true });
  // Git itself fails when it meets another worktree that is half made.
  return exclusively(records, () =>
    work(new Checkout(place, gitDir, join(records, basename(place.path)), env)),
  );
}

async function textOrEmpty(path: string): Promise<string> {
  return existsSync(path) ? readFile(path, 'utf8') : '';
}

class Checkout {
  constructor(
    private readonly place: Place,
    private readonly gitDir: string,
    private readonly recordPath: string,
    private readonly env: Environment,
  ) {}

  /** Returns the commit that the worktree started at. */
  async ensure(head: string): Promise<string> {
    const { path, branch } = this.place;
    const progress = await this.#progress();
    if (progress?.state === 'ready' && existsSync(path)) return progress.base;
    if (!progress && (existsSync(path) || (await this.#tip()) !== '')) {
      throw new UserError(`The folder ${path} or the branch ${branch} already exists. Remove or rename it.`);
    }
    const base = progress?.base ?? head;
    await this.#prepareFolder();
    await this.#record({ state: 'creating', base });
    await this.#clear();
    // A branch whose folder was deleted by hand keeps its commits.
    const target = (await this.#tip()) === '' ? ['-b', branch, path, base] : [path, branch];
    await this.#git('worktree', 'add', '--quiet', ...target);
    await this.#record({ state: 'ready', base });
    return base;
  }

  /** True once it is gone. */
  async removeIfUnchanged(): Promise<boolean> {
    const progress = await this.#progress();
    if (!progress) return !existsSync(this.place.path);
    const { state, base } = progress;
    if (state === 'ready' && (await this.#hasEdits(base))) return false;
    if (state !== 'removing' && ![base, ''].includes(await this.#tip())) return false;
    await this.#record({ state: 'removing', base });
    await this.#clear();
    if ((await this.#tip()) === base) await this.#git('update-ref', '-d', this.#ref, base);
    await rm(this.recordPath);
    return true;
  }

  get #ref(): string {
    return `refs/heads/${this.place.branch}`;
  }

  #git(...args: string[]): Promise<string> {
    return git(this.place.repository, args, this.env);
  }

  /** The branch's commit, or nothing if there is no such branch. */
  #tip(): Promise<string> {
    return this.#git('for-each-ref', '--format=%(objectname)', this.#ref);
  }

  async #progress(): Promise<Progress | undefined> {
    const text = await textOrEmpty(this.recordPath);
    return text === '' ? undefined : Progress.parse(JSON.parse(text));
  }

  async #record(progress: Progress): Promise<void> {
    const { default: writeFileAtomic } = await import('write-file-atomic');
    await writeFileAtomic(this.recordPath, JSON.stringify(progress));
  }

  async #prepareFolder(): Promise<void> {
    for (const folder of [dirname(dirname(this.place.path)), dirname(this.place.path)]) {
      await mkdir(folder, { recursive: true });
      if ((await realpath(folder)) !== folder) {
        throw new UserError(`${folder} is a link, so a worktree would land elsewhere. Make it a folder.`);
      }
    }
    const exclude = join(this.gitDir, 'info', 'exclude');
    if ((await textOrEmpty(exclude)).split('\n').includes(`/${FOLDER}/`)) return;
    await mkdir(dirname(exclude), { recursive: true });
    await appendFile(exclude, `\n/${FOLDER}/\n`);
  }

  /** Git's own folder for this worktree. The `.git` file that names it is the agent's to rewrite, so it is not asked. */
  async #adminFolder(): Promise<string | undefined> {
    const all = join(this.gitDir, 'worktrees');
    for (const name of existsSync(all) ? await readdir(all) : []) {
      const target = (await textOrEmpty(join(all, name, 'gitdir'))).trim();
      if (resolve(all, name, target) === join(this.place.path, '.git')) return join(all, name);
    }
    return undefined;
  }

  async #hasEdits(base: string): Promise<boolean> {
    const { path } = this.place;
    if (!existsSync(path)) return false;
    const admin = await this.#adminFolder();
    if (admin === undefined) return true;
    const inside = (...args: string[]) =>
      git(path, ['--git-dir', admin, '--work-tree', path, ...args], this.env);
    // Ignored files count: a report or a build that was asked for may be one.
    const flags = ['--porcelain', '--untracked-files=normal', '--ignored', '--ignore-submodules=none'];
    if ((await inside('--no-optional-locks', 'status', ...flags)) !== '') return true;
    return (await inside('rev-parse', '--revs-only', 'HEAD')) !== base;
  }

  /** By hand, because `git worktree remove` refuses what a killed git leaves behind. */
  async #clear(): Promise<void> {
    for (const path of [this.place.path, await this.#adminFolder(), join(this.gitDir, `${this.#ref}.lock`)]) {
      if (path !== undefined) await rm(path, { recursive: true, force: true });
    }
  }
}
