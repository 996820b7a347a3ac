import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { z } from 'zod';
import { Finder, readText } from './files.js';
import { listOf, parseDocument } from './front-matter.js';
import { importsOf } from './imports.js';
import {
  type ConfigFolder,
  type Where,
  boundaryOf,
  isInside,
  lineage,
  projectFolder,
  userFolder,
  userHome,
  uses,
} from './where.js';

const MAX_IMPORT_HOPS = 4;
const MAX_MEMORY_CHARS = 300_000;

export interface MemoryFile {
  /** The real path. */
  path: string;
  text: string;
}

export interface Memory {
  files: MemoryFile[];
  notices: string[];
}

const Rule = z.object({ paths: listOf(/(?:\{[^{}]*\}|[^,])+/g).default([]) });

/** The instructions that hold from the start, most general first. */
export async function loadMemory(where: Where): Promise<Memory> {
  const collector = new Collector(where, new Set());
  if (uses(where, 'user')) {
    await collector.addFile(join(userFolder(where), 'CLAUDE.md'), undefined);
    await collector.addRules({ path: userFolder(where) }, where.root);
  }
  const folders = lineage(where.root);
  const fallsBack = folders.every((folder) => claudeFiles(where, folder).length === 0);
  for (const folder of folders) {
    const paths = fallsBack ? agentsFiles(where, folder) : claudeFiles(where, folder);
    for (const path of paths) await collector.addFile(path, boundaryOf(where, folder));
    for (const config of projectFolder(where, folder)) await collector.addRules(config, folder);
  }
  return collector.memory;
}

/** What holds for a file that was just read or edited, leaving out the paths in `given`. */
export async function nestedMemory(
  where: Where,
  touchedPath: string,
  given: ReadonlySet<string>,
): Promise<Memory> {
  const collector = new Collector(where, given);
  const touched = await underRoot(where.root, resolve(where.root, touchedPath));
  if (touched === undefined) return collector.memory;
  if (uses(where, 'user')) await collector.addRules({ path: userFolder(where) }, where.root, touched);
  for (const folder of lineage(dirname(touched))) {
    if (!isInside(folder, where.root)) {
      const own = claudeFiles(where, folder);
      for (const path of own.length > 0 ? own : agentsFiles(where, folder)) {
        await collector.addFile(path, boundaryOf(where, folder));
      }
    }
    for (const config of projectFolder(where, folder)) await collector.addRules(config, folder, touched);
  }
  return collector.memory;
}

export function renderMemory(files: readonly MemoryFile[]): string {
  if (files.length === 0) return '';
  return [
    'The user and this project keep the standing instructions below. Follow them. Where two disagree, the one nearer to the files you are working on wins.',
    ...files.map(({ path, text }) => `<instructions file=${JSON.stringify(path)}>\n${text}\n</instructions>`),
  ].join('\n\n');
}

/** The path as seen from `root`, which may itself be reached through a link. */
async function underRoot(root: string, path: string): Promise<string | undefined> {
  const top = isInside(root, path) ? root : await realpath(root);
  return isInside(top, path) ? join(root, relative(top, path)) : undefined;
}

function claudeFiles(where: Where, folder: string): string[] {
  return [
    ...(uses(where, 'project') ? [join(folder, 'CLAUDE.md')] : []),
    ...projectFolder(where, folder).map(({ path }) => join(path, 'CLAUDE.md')),
    ...(uses(where, 'local') ? [join(folder, 'CLAUDE.local.md')] : []),
  ].filter((path) => existsSync(path));
}

function agentsFiles(where: Where, folder: string): string[] {
  const path = join(folder, 'AGENTS.md');
  return uses(where, 'project') && existsSync(path) ? [path] : [];
}

async function matches(path: string, globs: readonly string[]): Promise<boolean> {
  if (globs.length === 0) return false;
  const { default: picomatch } = await import('picomatch');
  return picomatch.isMatch(path, globs.filter(Boolean), { dot: true });
}

/** As in `.gitignore`, a pattern with no slash matches at any depth, and a folder's matches all that it holds. */
function ruleGlobs(paths: readonly string[]): string[] {
  return paths.flatMap((written) => {
    const glob = written.replace(/\/$/, '');
    const anchored = glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`;
    return [anchored, `${anchored}/**/*`];
  });
}

class Collector {
  readonly #finder: Finder;
  readonly #files: MemoryFile[] = [];
  readonly #seen = new Set<string>();
  #chars = 0;

  constructor(
    private readonly where: Where,
    private readonly given: ReadonlySet<string>,
  ) {
    this.#finder = new Finder(where);
  }

  get memory(): Memory {
    return { files: this.#files, notices: this.#finder.notices };
  }

  async addFile(path: string, boundary: string | undefined, hops = 0): Promise<void> {
    await this.#openNew(path, boundary, async (real) => {
      if (hops > MAX_IMPORT_HOPS) throw new Error(`it is more than ${MAX_IMPORT_HOPS} imports deep`);
      await this.#add({ path: real, text: readText(real).trim() }, boundary, hops);
    });
  }

  /** Adds the rules that have no `paths`, and those whose `paths`, taken from `base`, match `touched`. */
  async addRules(config: ConfigFolder, base: string, touched?: string): Promise<void> {
    const isNested = !isInside(base, this.where.root);
    for (const path of this.#finder.markdown(join(config.path, 'rules'), config.boundary)) {
      await this.#openNew(path, config.boundary, async (real) => {
        const { fields, body } = await parseDocument(readText(real), Rule);
        const applies =
          fields.paths.length === 0
            ? touched === undefined || isNested
            : touched !== undefined && (await matches(relative(base, touched), ruleGlobs(fields.paths)));
        if (applies) await this.#add({ path: real, text: body }, config.boundary, 0);
      });
    }
  }

  async #openNew(path: string, boundary: string | undefined, use: (real: string) => Promise<void>) {
    const isNew = (name: string) => !this.given.has(name) && !this.#seen.has(name);
    if (!isNew(path) || (await matches(path, this.where.excludes))) return;
    await this.#finder.open(path, boundary, async (real) => {
      if (isNew(real) && (real === path || !(await matches(real, this.where.excludes)))) await use(real);
    });
  }

  async #add(file: MemoryFile, boundary: string | undefined, hops: number): Promise<void> {
    this.#seen.add(file.path);
    // A worktree lies inside its repository, so the same instructions are met twice.
    if (file.text !== '' && !this.#files.some(({ text }) => text === file.text)) {
      if (this.#chars + file.text.length > MAX_MEMORY_CHARS) {
        throw new Error(`the instructions would pass ${MAX_MEMORY_CHARS} characters in all`);
      }
      this.#chars += file.text.length;
      this.#files.push(file);
    }
    for (const path of new Set(importsOf(file.text, file.path, userHome(this.where)))) {
      // Any other missing name is more likely a person or a package than a file.
      if (path.endsWith('.md') && !existsSync(path)) {
        this.#finder.skip(path, `${file.path} imports it, but it does not exist`);
      }
      await this.addFile(path, boundary, hops + 1);
    }
  }
}
