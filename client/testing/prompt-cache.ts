import { LRUCache } from 'lru-cache';
import type { Usage } from '../../protocol/content.js';
import { invalid } from './api-error.js';
import type { ModelSpec } from './models.js';
import { canonical, type Position, type Prompt } from './prompt.js';
import type { RequestBody } from './request-body.js';

const MAX_BREAKPOINTS = 4;
const LOOK_BACK_POSITIONS = 20;
const LIFETIME_MS = { '5m': 5 * 60_000, '1h': 60 * 60_000 };
const MAX_ENTRIES = 20_000;

type Ttl = keyof typeof LIFETIME_MS;

export interface Breakpoint {
  index: number;
  position: Position;
  ttl: Ttl;
}

export interface MessageUsage extends Usage {
  cache_creation?: { ephemeral_5m_input_tokens: number; ephemeral_1h_input_tokens: number };
  server_tool_use?: { web_search_requests: number; web_fetch_requests: number };
}

export function breakpointsOf({ positions }: Prompt, { cache_control }: RequestBody): Breakpoint[] {
  const breakpoints: Breakpoint[] = [];
  const last = positions.findLast(({ kind }) => kind !== 'thinking' && kind !== 'redacted_thinking');
  for (const [index, position] of positions.entries()) {
    const marks = cache_control && position === last ? [...position.marks, cache_control] : position.marks;
    for (const { ttl = '5m' } of marks) breakpoints.push({ index, position, ttl });
  }
  if (breakpoints.length > MAX_BREAKPOINTS) {
    invalid(
      `A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided. Found ${breakpoints.length}.`,
    );
  }
  if (breakpoints.some(({ ttl }, at) => ttl === '1h' && breakpoints[at - 1]?.ttl === '5m')) {
    invalid("cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' one.");
  }
  return breakpoints;
}

/** The positions at which a breakpoint looks for an entry. A run of calls, or of results, counts as one. */
function lookBack(positions: Position[], from: number): Position[] {
  const seen: Position[] = [];
  let counted = 0;
  for (let index = from, position; (position = positions[index]); index--) {
    const inRun = ['tool_use', 'tool_result'].includes(position.kind) && seen.at(-1)?.kind === position.kind;
    if (!inRun && ++counted > LOOK_BACK_POSITIONS) break;
    seen.push(position);
  }
  return seen;
}

function keyMaker(body: RequestBody, prompt: Prompt): (position: Position) => string {
  const { model, tool_choice = { type: 'auto' }, thinking, output_config } = body;
  const settings = canonical([tool_choice, thinking, output_config?.effort, prompt.pixels.size > 0]);
  return ({ kind, tokens, content, thinking: thought }) =>
    `${model}:${tokens}:${content}:${thought}:${kind === 'tool' || kind === 'system' ? '' : settings}`;
}

export class PromptCache {
  private readonly entries = new LRUCache<string, { ttl: Ttl; usedAt: number }>({ max: MAX_ENTRIES });

  /** Reads the longest cached prefix, writes an entry at each later breakpoint, and gives the input usage. */
  use(body: RequestBody, prompt: Prompt, breakpoints: Breakpoint[], spec: ModelSpec): MessageUsage {
    const keyOf = keyMaker(body, prompt);
    const usable = breakpoints.filter(({ position }) => position.tokens >= spec.minCacheTokens);
    const hits = usable.map(({ index }) =>
      lookBack(prompt.positions, index).find((at) => this.hit(keyOf(at))),
    );
    const read = Math.max(0, ...hits.map((position) => position?.tokens ?? 0));
    const written = { '5m': 0, '1h': 0 };
    let cached = read;
    for (const { position, ttl } of usable) {
      written[ttl] += Math.max(0, position.tokens - cached);
      cached = Math.max(cached, position.tokens);
      if (!this.hit(keyOf(position))) this.entries.set(keyOf(position), { ttl, usedAt: Date.now() });
    }
    return {
      input_tokens: prompt.tokens - cached,
      output_tokens: 0,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: cached - read,
      cache_creation: { ephemeral_5m_input_tokens: written['5m'], ephemeral_1h_input_tokens: written['1h'] },
    };
  }

  /** A hit renews the entry. */
  private hit(key: string): boolean {
    const entry = this.entries.get(key);
    if (!entry || Date.now() - entry.usedAt > LIFETIME_MS[entry.ttl]) return false;
    entry.usedAt = Date.now();
    return true;
  }
}
