import { type Usage, promptTokensOf } from '../../protocol/content.js';

export const DEFAULT_MODEL = 'claude-opus-5-6';
export const SMALL_MODEL = 'claude-haiku-5-5';

export interface Model {
  id: string;
  windowTokens: number;
  maxOutputTokens: number;
  /** `always` is adaptive thinking that cannot be turned off. Thinking with a fixed budget is not used. */
  thinking: 'always' | 'optional' | 'none';
  effort: boolean;
}

/** US dollars for a million tokens. */
type Price = [input: number, output: number, cacheRead: number];

const CACHE_WRITE_FACTOR = 1.25;
const SMALL_MODEL_LONG_PROMPT = { tokens: 100_000, factor: 5 };

const LARGE = { windowTokens: 1_000_000, maxOutputTokens: 128_000, effort: true };
const ALWAYS = { ...LARGE, thinking: 'always' } as const;
const OPTIONAL = { ...LARGE, thinking: 'optional' } as const;
const OLDER = { windowTokens: 200_000, maxOutputTokens: 64_000, thinking: 'none', effort: false } as const;

/** Prices as of January 2027. The limits stand in where a server has no Models API. */
const KNOWN = new Map<string, [Omit<Model, 'id'>, Price]>([
  ['claude-opus-5-6', [ALWAYS, [4, 20, 0.2]]],
  ['claude-sonnet-5-6', [ALWAYS, [2, 10, 0.1]]],
  ['claude-fable-5-2', [ALWAYS, [8, 40, 0.2]]],
  ['claude-haiku-5-5', [OPTIONAL, [0.1, 0.5, 0.01]]],
  ['claude-opus-5-5', [ALWAYS, [4, 20, 0.2]]],
  ['claude-sonnet-5-5', [ALWAYS, [2, 10, 0.1]]],
  ['claude-fable-5-1', [ALWAYS, [10, 50, 0.25]]],
  ['claude-fable-5', [ALWAYS, [10, 50, 1]]],
  ['claude-opus-5', [OPTIONAL, [5, 25, 0.5]]],
  ['claude-sonnet-5', [OPTIONAL, [2, 10, 0.2]]],
  ['claude-opus-4-8', [OPTIONAL, [5, 25, 0.5]]],
  ['claude-opus-4-7', [OPTIONAL, [5, 25, 0.5]]],
  ['claude-opus-4-6', [OPTIONAL, [5, 25, 0.5]]],
  ['claude-sonnet-4-6', [OPTIONAL, [3, 15, 0.3]]],
  ['claude-opus-4-5', [OLDER, [5, 25, 0.5]]],
  ['claude-haiku-4-5', [OLDER, [1, 5, 0.1]]],
]);

const ALIASES = new Map([
  ['default', DEFAULT_MODEL],
  ['opus', DEFAULT_MODEL],
  ['sonnet', 'claude-sonnet-5-6'],
  ['fable', 'claude-fable-5-2'],
  ['haiku', SMALL_MODEL],
]);

function undated(id: string): string {
  return id.replace(/-\d{8}$/, '');
}

/** What is known of a model without asking the server. A model that we do not know gets cautious limits. */
export function modelNamed(name: string): Model {
  const bare = name.replace(/\[1m\]$/, '');
  const id = ALIASES.get(bare) ?? bare;
  const [known] = KNOWN.get(undated(id)) ?? [];
  return {
    id,
    ...(known ?? { ...OLDER, thinking: id.startsWith('claude-') ? 'always' : 'none', effort: true }),
  };
}

export function hasPrice(id: string): boolean {
  return KNOWN.has(undated(id));
}

/** Zero for a model that has no price. */
export function costOf(id: string, usage: Usage): number {
  const [, [input, output, cacheRead] = [0, 0, 0]] = KNOWN.get(undated(id)) ?? [];
  const isLong = undated(id) === SMALL_MODEL && promptTokensOf(usage) > SMALL_MODEL_LONG_PROMPT.tokens;
  const microdollars =
    (usage.input_tokens + usage.cache_creation_input_tokens * CACHE_WRITE_FACTOR) * input +
    usage.cache_read_input_tokens * cacheRead +
    usage.output_tokens * output;
  return (microdollars * (isLong ? SMALL_MODEL_LONG_PROMPT.factor : 1)) / 1e6;
}
