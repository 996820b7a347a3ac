import { join } from 'node:path';
import { z } from 'zod';
import { splitOutside } from '../../protocol/text.js';
import { matcher, nameFilterArgs } from './files/name-pattern.js';
import { absolutePath, shortPath } from './files/paths.js';
import { type Entry, pageText, search } from './files/search.js';
import { failure, type Tool } from './tool.js';

const DEFAULT_ENTRIES = 250;
const MAX_LINE_BYTES = 500;

const count = z.int().min(0).optional();
const flag = z.boolean().optional();
const schema = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe('File or folder (default: the current folder)'),
  glob: z.string().optional().describe('Only these files: "*.ts", "src/**", "!*.md"'),
  type: z.string().optional().describe('Only this ripgrep file type: js, py, rust'),
  output_mode: z.enum(['files_with_matches', 'content', 'count']).optional(),
  '-A': count.describe('Lines after'),
  '-B': count.describe('Lines before'),
  '-C': count.describe('Lines around'),
  context: count.describe('Same as -C'),
  '-n': flag.describe('Line numbers (default true)'),
  '-i': flag.describe('Ignore case'),
  '-o': flag.describe('Only the matching part'),
  multiline: flag.describe('Matches may span lines'),
  head_limit: count.describe(`Most results (default ${DEFAULT_ENTRIES})`),
  offset: count.describe('Results to skip'),
});
type Input = z.infer<typeof schema>;
type Mode = NonNullable<Input['output_mode']>;

export const grep: Tool<Input> = {
  name: 'Grep',
  description:
    'Searches file contents with a ripgrep regular expression; escape literal ( [ {. Use it rather than grep in Bash. ' +
    'Lists the matching files by default; output_mode "content" shows the lines. Includes hidden files; skips ' +
    'binary files and those ignored by git.',
  schema,
  pace: 'quick',
  afterCrash: 'rerun',
  isConcurrencySafe: () => true,
  access: (input, cwd) => ({ type: 'read', path: absolutePath(input.path ?? '', cwd) }),
  label: (input, root) => (input.path ? `${input.pattern} in ${shortPath(input.path, root)}` : input.pattern),

  async run(input, context) {
    const { output_mode: mode = 'files_with_matches', offset = 0, head_limit = DEFAULT_ENTRIES } = input;
    const target = absolutePath(input.path ?? '', context.cwd);
    const args = [...matchArgs(input), ...outputArgs(mode, input)];
    const includes = fileFilter(input.glob ?? '', target, context.cwd);
    const page = await search({ target, args, includes, offset, limit: head_limit || Infinity }, context);
    if ('advice' in page) return failure(page.advice);
    const lines = format(mode, page.entries, input);
    const filenames = [...new Set(page.entries.map(({ path }) => path))];
    const quoted =
      mode === 'files_with_matches' ? {} : { content: lines.join('\n'), numLines: page.entries.length };
    return {
      content: pageText(lines, page),
      response: { mode, filenames, numFiles: filenames.length, ...quoted },
    };
  },
};

function matchArgs(input: Input): string[] {
  return [
    `--regexp=${input.pattern}`,
    '--engine=auto',
    '--crlf',
    ...(input['-i'] ? ['--ignore-case'] : []),
    ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
    // Two types would add up instead of narrowing each other.
    ...(input.type
      ? [`--type=${input.type}`]
      : nameFilterArgs(patternsOf(input.glob).length === 1 ? (input.glob ?? '') : '')),
  ];
}

function contextLines(input: Input): { before: number; after: number } {
  const around = input['-C'] ?? input.context ?? 0;
  return { before: input['-B'] ?? around, after: input['-A'] ?? around };
}

function outputArgs(mode: Mode, input: Input): string[] {
  const { before, after } = contextLines(input);
  const detailArgs = ['--null', '--with-filename', ...(input['-o'] ? ['--only-matching'] : [])];
  switch (mode) {
    case 'files_with_matches':
      return ['--files-with-matches'];
    case 'count':
      return [...detailArgs, '--count'];
    case 'content':
      return [
        ...detailArgs,
        '--line-number',
        `--before-context=${before}`,
        `--after-context=${after}`,
        `--max-columns=${MAX_LINE_BYTES}`,
        '--max-columns-preview',
      ];
  }
}

/** Commas and spaces separate patterns, except inside braces or brackets and after a backslash. */
function patternsOf(glob = ''): string[] {
  return splitOutside(glob, '{}', /^[\s,]$/, /\\.|\[[^\]]*\]|./gs);
}

/** A file must match one of the plain patterns, if there are any, and no negated one. */
function fileFilter(glob: string, target: string, cwd: string): (path: string) => boolean {
  const patterns = patternsOf(glob);
  const filters = (list: string[]) => list.map((pattern) => patternFilter(pattern, target, cwd));
  const negated = filters(patterns.filter((pattern) => pattern.startsWith('!')));
  const plain = patterns.filter((pattern) => !pattern.startsWith('!'));
  // The space may as well be part of a name.
  const wanted = filters(plain.length > 1 && negated.length === 0 ? [...plain, glob] : plain);
  return (path) =>
    (wanted.length === 0 || wanted.some((admits) => admits(path))) && negated.every((admits) => admits(path));
}

/** A glob without a slash matches at any depth. One with a slash may start at the target or the current folder. */
function patternFilter(glob: string, target: string, cwd: string): (path: string) => boolean {
  const isNegated = glob.startsWith('!');
  const pattern = glob.slice(isNegated ? 1 : 0).replace(/\/$/, '/**');
  if (!pattern.includes('/')) {
    const isMatch = matcher(isNegated ? `**/${pattern}{,/**}` : `**/${pattern}`);
    return (path) => isMatch(path) !== isNegated;
  }
  const isMatch = matcher(shortPath(pattern, target));
  return (path) => (isMatch(path) || isMatch(shortPath(join(target, path), cwd))) !== isNegated;
}

function format(mode: Mode, entries: Entry[], input: Input): string[] {
  if (mode === 'files_with_matches') return entries.map(({ path }) => path);
  if (mode === 'count') return entries.map(({ path, detail }) => `${path}:${detail}`);
  const { before, after } = contextLines(input);
  return entries.flatMap(({ path, detail }, index) => {
    const [, number, mark, text] = /^(\d+)([:-])(.*)/s.exec(detail) ?? [];
    const line = [path, ...(input['-n'] === false ? [] : [number]), text].join(mark);
    const previous = entries[index - 1];
    const isApart =
      previous && (previous.path !== path || Number.parseInt(previous.detail) + 1 < Number(number));
    return isApart && before + after > 0 ? ['--', line] : [line];
  });
}
