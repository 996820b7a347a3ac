import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { messageOf } from '../../protocol/user-error.js';

type Fields = Record<string, unknown>;

const MAX_CACHED_CHARS = 4_000_000;
/** The speakers of a quoted dialogue are not fields. A restriction is one even when it is wrongly indented. */
const NEXT_FIELD =
  /\n(?=#|(?!user:|assistant:)["']?[a-z][\w-]*["']? *:| +(?:tools|disallowed[\w-]+|hooks|permissionMode):)/;

const parsed = new LRUCache<string, Fields>({
  maxSize: MAX_CACHED_CHARS,
  sizeCalculation: (_fields, header) => header.length + 1,
});

/** Splits a Markdown file into its front matter and its body. Throws the reason if that is malformed. */
export async function parseDocument<T>(
  text: string,
  schema: z.ZodType<T>,
): Promise<{ fields: T; body: string }> {
  const { header, body } = split(text);
  const fields = parsed.get(header) ?? (await parseHeader(header));
  parsed.set(header, fields);
  const checked = schema.safeParse(fields, {
    error: (issue) => (issue.input === undefined ? 'missing' : undefined),
  });
  if (checked.success) return { fields: checked.data, body: body.trim() };
  throw malformed(
    checked.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '),
  );
}

/** A YAML list, or one string of items that `item` picks out. */
export function listOf(item: RegExp): z.ZodType<string[]> {
  return z.preprocess(
    (value) => (typeof value === 'string' ? (value.match(item) ?? []) : value),
    z.array(z.string().trim().min(1)),
  );
}

/** A field that restricts what runs. To use the file without it would be less safe than its author meant. */
export function refuseGuards(guards: Fields): void {
  for (const [name, value] of Object.entries(guards)) {
    if (value !== undefined && !['{}', '[]'].includes(JSON.stringify(value))) {
      throw new Error(`"${name}" in front matter is not supported; move it to settings.json`);
    }
  }
}

function malformed(reason: string): Error {
  return new Error(`its front matter is malformed (${reason})`);
}

function split(text: string): { header: string; body: string } {
  const opening = /^\s*---[ \t]*\n/.exec(text);
  if (!opening) return { header: '', body: text };
  const rest = text.slice(opening[0].length);
  const closing = /^---[ \t]*$/m.exec(rest);
  if (!closing) throw malformed('no closing ---');
  return { header: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length) };
}

async function parseHeader(header: string): Promise<Fields> {
  if (header === '') return {};
  const { parse } = await import('yaml');
  let value: unknown;
  try {
    value = parse(quoteProse(header), { logLevel: 'error', prettyErrors: false }) ?? {};
  } catch (error) {
    throw malformed(messageOf(error));
  }
  const fields = z.record(z.string(), z.unknown()).safeParse(value);
  if (!fields.success) throw malformed('expected "name: value" lines');
  return Object.fromEntries(Object.entries(fields.data).filter(([, field]) => field !== null));
}

/** People write prose and globs bare, where YAML takes `: `, ` #` and a leading `*` for syntax. */
function quoteProse(header: string): string {
  return header
    .split(NEXT_FIELD)
    .map((entry) => {
      const [, key, prose] =
        /^(description|when_to_use):[ \t]+([^\s"'|>[{].*)/s.exec(entry) ??
        /^(argument-hint):(.*)/s.exec(entry) ??
        [];
      if (prose !== undefined) return `${key}: ${JSON.stringify(prose.replace(/\s+/g, ' ').trim())}`;
      if (!/^(paths|globs|tools):/.test(entry)) return entry;
      return entry.replace(
        /^(\w+: +| *- +)(\*.*)/gm,
        (_line, lead: string, glob: string) => lead + JSON.stringify(glob.trim()),
      );
    })
    .join('\n');
}
