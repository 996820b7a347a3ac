import { readdirSync } from 'node:fs';
import { attempt, pathFrom } from '../paths.js';
import type { Piece, Word } from './syntax.js';

const MAX_FIELDS = 2_000;
const MAX_GLOB_STARS = 4;
const MAX_PATTERN_CHARS = 1_024;

/** Stands for an argument, or any number of them, that is known only when the command runs. No real one holds a NUL. */
export const UNKNOWN = '\0';
const PIPE = '/dev/fd/63';

export interface Surroundings {
  cwd: string;
  userHome: string;
  /** False once the line may have made files that a glob would pick up. */
  isDiskCurrent: boolean;
}

/** The arguments that bash would make of a word. */
export function expand(word: Word, around: Surroundings): string[] {
  const pattern = word.pieces.map((piece) => patternOf(piece, around)).join('');
  if (pattern.includes(UNKNOWN)) return [UNKNOWN];
  if (!/[{~*?[]/.test(unescapedIn(pattern))) return [unescape(pattern)];
  const alternatives = pattern.length > MAX_PATTERN_CHARS ? [UNKNOWN] : expandBraces(pattern);
  return alternatives.flatMap((alternative) => {
    const rooted = alternative.replace(/^~(?=\/|$)/, () => escape(around.userHome));
    const bare = unescapedIn(rooted);
    if (/\0|^~|^\w+=(.*:)?~|\{[^{]*(,|\.\.).*\}/s.test(bare)) return UNKNOWN;
    return /[*?]|\[.+\]/s.test(bare) ? expandGlob(rooted, around) : unescape(rooted);
  });
}

function patternOf(piece: Piece, { userHome }: Surroundings): string {
  switch (piece.type) {
    case 'bare':
      return piece.text.replace(/\\./gs, (pair) => (pair === '\\\n' ? '' : pair));
    case 'quoted':
      return escape(piece.text);
    case 'variable':
      return piece.name === 'HOME' && !/[\s*?[]/.test(userHome) ? escape(userHome) : UNKNOWN;
    case 'pipe':
      return PIPE;
    case 'output':
      return UNKNOWN;
  }
}

function escape(text: string): string {
  return text.replace(/[\\*?[\]{},~]/g, '\\$&');
}

function unescape(pattern: string): string {
  return pattern.replace(/\\(.)/gs, '$1');
}

/** The pattern with each escaped character blanked, so that positions stay the same. */
function unescapedIn(pattern: string): string {
  return pattern.replace(/\\./gs, '__');
}

/** Flat lists only. Ranges and nested braces stay as they are, and so become unknown. */
function expandBraces(pattern: string): string[] {
  const [, before, list] = /^([^{]*)\{([^{}]*,[^{}]*)\}/.exec(unescapedIn(pattern)) ?? [];
  if (before === undefined || list === undefined) return [pattern];
  const end = before.length + list.length + 1;
  const items = pattern.slice(before.length + 1, end);
  if (items.includes('\\')) return [UNKNOWN];
  const tails = expandBraces(pattern.slice(end + 1));
  const heads = items.split(',').map((item) => pattern.slice(0, before.length) + item);
  if (heads.length * tails.length > MAX_FIELDS) return [UNKNOWN];
  return heads.flatMap((head) => tails.map((tail) => head + tail)).filter(Boolean);
}

function expandGlob(pattern: string, { cwd, isDiskCurrent }: Surroundings): string[] {
  if (!isDiskCurrent || (cwd === UNKNOWN && !pattern.startsWith('/'))) return [UNKNOWN];
  let found = [''];
  for (const [index, segment] of pattern.split('/').entries()) {
    const starts = found.map((path) => (index === 0 ? '' : `${path}/`));
    if (!/[*?]|\[.+\]/s.test(unescapedIn(segment))) {
      found = starts.map((start) => start + unescape(segment));
      continue;
    }
    const matcher = segmentMatcher(segment);
    if (!matcher) return [UNKNOWN];
    found = starts.flatMap((start) => {
      const names = attempt(() => ['..', ...readdirSync(pathFrom(cwd, start))]) ?? [];
      return names.filter((name) => matcher.test(name)).map((name) => start + name);
    });
    if (found.length > MAX_FIELDS) return [UNKNOWN];
  }
  return found.length > 0 ? found : [unescape(pattern)];
}

/** Errs towards matching: ranges depend on the locale, and `?` may mean a byte or a character. */
function segmentMatcher(segment: string): RegExp | undefined {
  const bare = unescapedIn(segment);
  if ((bare.match(/\*+/g)?.length ?? 0) > MAX_GLOB_STARS || /\[([!^]?\]|[^\]]*\[)/.test(bare))
    return undefined;
  const source = segment.replace(/\*+|\[(?:\\.|[^\]])+\]|\\?./gsu, (token) => {
    if (token.startsWith('*')) return '.*';
    if (token === '?' || /^\[./s.test(token)) return '(?:[ -~]|[^ -~]?)';
    return `\\u{${unescape(token).codePointAt(0)?.toString(16)}}`;
  });
  return new RegExp(`^${/^\\?\./.test(segment) ? '' : '(?!\\.)'}${source}$`, 'su');
}
