import { z } from 'zod';
import { matcher, nameFilterArgs } from './files/name-pattern.js';
import { absolutePath } from './files/paths.js';
import { pageText, search } from './files/search.js';
import { failure, type Tool } from './tool.js';

const MAX_FILES = 100;

const schema = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe('Folder to search (default: the current one)'),
  offset: z.int().min(0).optional().describe('Results to skip'),
});
type Input = z.infer<typeof schema>;

export const glob: Tool<Input> = {
  name: 'Glob',
  description:
    `Lists files whose path matches a pattern such as "src/**/*.{ts,tsx}", ${MAX_FILES} at a time in path order. ` +
    '* stays within a folder and ** crosses folders. Includes hidden files; skips those ignored by git.',
  schema,
  pace: 'quick',
  afterCrash: 'rerun',
  isConcurrencySafe: () => true,
  access: (input, cwd) => ({ type: 'read', path: split(input, cwd).target }),
  label: (input) => input.pattern,

  async run(input, context) {
    const startedAt = Date.now();
    const { target, pattern } = split(input, context.cwd);
    const depthArgs = /\*\*|^!/.test(pattern) ? [] : [`--max-depth=${pattern.split('/').length}`];
    const args = ['--files', ...depthArgs, ...nameFilterArgs(pattern)];
    const query = { target, args, includes: matcher(pattern), offset: input.offset ?? 0, limit: MAX_FILES };
    const page = await search(query, context);
    if ('advice' in page) return failure(page.advice);
    const filenames = page.entries.map(({ path }) => path);
    return {
      content: pageText(filenames, page),
      response: {
        filenames,
        numFiles: filenames.length,
        truncated: page.hasMore,
        durationMs: Date.now() - startedAt,
      },
    };
  },
};

/** The pattern's leading plain folders belong to the target, which the search never leaves. */
function split(input: Input, cwd: string): { target: string; pattern: string } {
  const folders = /^[^*?[{\\!]*\//.exec(input.pattern)?.[0] ?? '';
  return {
    target: absolutePath(folders, absolutePath(input.path ?? '', cwd)),
    pattern: input.pattern.slice(folders.length) || '*',
  };
}
