import type { Environment } from './options.js';

/** A shorter key is a placeholder, and may well be an ordinary word. */
const MIN_SECRET_CHARS = 8;

/** At most `maxChars` characters, never cut inside a surrogate pair. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Spells out whatever could move a cursor, restyle a terminal, or hide or reorder text. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\p{Zl}\p{Zp}\p{Bidi_Control}\u00ad\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

/** One printable line, for labels and previews. */
export function oneLine(text: string, maxChars: number): string {
  const start = text.trimStart().slice(0, maxChars * 4);
  return clip(printable(start.replace(/\s+/g, ' ').trim()), maxChars);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Temporal UI renders Markdown, and text from a user or a model must not become a link or an image there. */
export function asCode(line: string): string {
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence} ${line} ${fence}`;
}

/** A workflow's summary is Markdown on one page and raw text on others, so plain words are left as they are. */
export function asSummary(line: string): string {
  return /^\p{L}(?:[\p{L}\p{N} ,'"?-]|[.:](?= |$))*$/u.test(line) ? line : asCode(line);
}

/** Text that goes to Temporal's history or to a terminal must not carry a key. */
export function redact(text: string, env: Environment): string {
  const secrets = [env.ANTHROPIC_API_KEY, env.ANTHROPIC_AUTH_TOKEN].map((secret) => secret?.trim() ?? '');
  return secrets
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .reduce((result, secret) => result.replaceAll(secret, '[key]'), text)
    .replace(/sk-ant-[\w-]{8,}/g, '[key]');
}

/** Splits at each separator that lies outside the pair of brackets. A token, such as an escaped character, stays whole. */
export function splitOutside(
  text: string,
  [open, close]: '()' | '{}',
  separator: RegExp,
  tokens = /\\.|./gs,
): string[] {
  const parts: string[] = [];
  let part = '';
  let depth = 0;
  for (const [token] of text.matchAll(tokens)) {
    if (token === open) depth += 1;
    if (token === close && depth > 0) depth -= 1;
    if (depth === 0 && separator.test(token)) {
      parts.push(part);
      part = '';
    } else part += token;
  }
  return [...parts, part].filter(Boolean);
}
