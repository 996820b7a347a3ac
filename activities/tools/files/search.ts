import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { ToolContext } from '../tool.js';
import { ifMissing, notAFile, notFound, type Refusal, shortPath } from './paths.js';
import { ripgrep } from './ripgrep.js';

const MAX_RESULT_CHARS = 28_000;
/** Up to this many results are gathered on all cores and sorted here. */
const MAX_GATHERED = 2000;
const ENTRY_OVERHEAD_CHARS = 5;

export interface Query {
  /** An absolute path: a folder or one file. */
  target: string;
  /** They make ripgrep print lines of `path`, or of `path NUL detail`. */
  args: string[];
  /** Takes a path relative to the target folder. */
  includes(path: string): boolean;
  offset: number;
  limit: number;
}

export interface Entry {
  /** As the model should see it. */
  path: string;
  detail: string;
}

export interface Page {
  entries: Entry[];
  offset: number;
  hasMore: boolean;
  /** Known unless the search stopped early. */
  total?: number;
  isPartial: boolean;
}

type Scan = (args: string[], take: (entry: Entry) => boolean) => ReturnType<typeof ripgrep>;

/**
 * One page of results in path order, without the files that the policy hides. ripgrep is parallel or ordered, never
 * both: a selective search is fastest in parallel, and a broad one in order, where it can stop at the page's end.
 */
export async function search(query: Query, context: ToolContext): Promise<Page | Refusal> {
  const { target } = query;
  const stats = await stat(target).catch(ifMissing);
  if (!stats) return notFound(target, context.cwd);
  if (!stats.isFile() && !stats.isDirectory()) return notAFile(target, stats);
  const isFolder = stats.isDirectory();
  const folder = isFolder ? target : dirname(target);
  const operands = isFolder ? ['.'] : ['--text', `./${basename(target)}`];
  const realTarget = await realpath(target);
  const admit = (name: string): string | undefined => {
    if (isFolder && !query.includes(name)) return undefined;
    const paths = isFolder ? [join(target, name), join(realTarget, name)] : [target, realTarget];
    const isReadable = [...new Set(paths)].every((path) => context.guards.mayRead(path));
    return isReadable ? shortPath(join(folder, name), context.cwd) : undefined;
  };
  const scan: Scan = (args, take) =>
    ripgrep([...query.args, ...args, ...operands], folder, context, parser(query.args, admit, take));
  return (isFolder && (await gather(scan, query))) || stream(scan, query);
}

function parser(
  args: string[],
  admit: (name: string) => string | undefined,
  take: (entry: Entry) => boolean,
) {
  const hasDetail = args.includes('--null');
  let name: string | undefined;
  let path: string | undefined;
  return (line: string): boolean => {
    const end = hasDetail ? line.indexOf('\0') : line.length;
    // A remark about a binary file, not a result.
    if (end < 0) return true;
    const next = line.slice('./'.length, end);
    if (next !== name) [name, path] = [next, admit(next)];
    return path === undefined || take({ path, detail: line.slice(end + 1) });
  };
}

async function gather(scan: Scan, query: Query): Promise<Page | undefined> {
  const all: Entry[] = [];
  // A parallel ripgrep holds all the lines of one file in memory.
  const args = query.args.includes('--line-number') ? [`--max-count=${MAX_GATHERED + 1}`] : [];
  const ending = await scan(args, (entry) => all.push(entry) <= MAX_GATHERED);
  if (ending === 'stopped') return undefined;
  const { entries, take } = pager(query);
  const hasMore = !all.sort(byPath).every(take);
  return { entries, offset: query.offset, hasMore, total: all.length, isPartial: ending === 'partial' };
}

async function stream(scan: Scan, query: Query): Promise<Page> {
  const { entries, take } = pager(query);
  const ending = await scan(['--sort=path'], take);
  return { entries, offset: query.offset, hasMore: ending === 'stopped', isPartial: ending === 'partial' };
}

function byPath(a: Entry, b: Entry): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

/** `take` returns false for the first entry that is past the page. */
function pager({ offset, limit }: Query): { entries: Entry[]; take: (entry: Entry) => boolean } {
  const entries: Entry[] = [];
  let skipped = 0;
  let chars = 0;
  const take = (entry: Entry) => {
    if (skipped++ < offset) return true;
    chars += entry.path.length + entry.detail.length + ENTRY_OVERHEAD_CHARS;
    if (entries.length === limit || chars > MAX_RESULT_CHARS) return false;
    entries.push(entry);
    return true;
  };
  return { entries, take };
}

/** The page's lines, then what the model needs to know to get the rest. */
export function pageText(lines: string[], { entries, offset, hasMore, total, isPartial }: Page): string {
  const end = offset + entries.length;
  const nothing =
    offset > 0 && total !== 0
      ? `No results at offset ${offset}.`
      : 'No matches. Files ignored by git are skipped unless path names them or their ignored folder.';
  return [
    lines.join('\n') || nothing,
    hasMore &&
      `[Showing ${offset + 1}-${end}${total ? ` of ${total}` : ''}. Narrow the search, or continue with offset ${end}.]`,
    isPartial && '[Some files or folders could not be opened.]',
  ]
    .filter((part) => part !== false)
    .join('\n\n');
}
