import { crc32 } from 'node:zlib';
import { blocksOf, isThinking, type Turn } from './conversation.js';
import type { ModelSpec } from './models.js';
import type { Block, CacheControl, RequestBody } from './request-body.js';
import { ThinkingChain } from './thinking-chain.js';

const CHARS_PER_TOKEN = 4;
const PIXELS_PER_TOKEN = 750;
/** The API scales large images down. */
const MAX_IMAGE_TOKENS = 4800;

/** The prompt up to the end of one tool, system block or message block. */
export interface Position {
  kind: Block['type'] | 'tool' | 'system';
  tokens: number;
  /** Fingerprints of the content so far, and of the thinking within it. */
  content: number;
  thinking: number;
  marks: CacheControl[];
}

export function estimateTokens(text: string): number {
  return Math.ceil(text.length / CHARS_PER_TOKEN);
}

/** JSON in which the order of keys makes no difference. */
export function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `"${key}":${canonical(Reflect.get(value, key))}`).join()}}`;
}

/** A request as the model reads it: tools, system, messages. Building it verifies the thinking signatures. */
export class Prompt {
  readonly positions: Position[] = [];
  readonly chain: ThinkingChain;
  tokens = 0;
  /** Fingerprint of all before the assistant turn being read or, once built, before the reply. */
  prefix = 0;
  private content = 0;

  constructor(
    body: RequestBody,
    turns: Turn[],
    spec: ModelSpec,
    readonly pixels: Map<Block, number>,
  ) {
    this.chain = new ThinkingChain(body, spec);
    for (const { cache_control, ...tool } of body.tools ?? []) {
      if (tool.defer_loading) continue;
      this.readText('tool', canonical(tool));
      this.close('tool', cache_control ? [cache_control] : []);
    }
    for (const block of blocksOf(body.system)) this.close('system', this.read('system', block));
    const latest = body.messages.findLastIndex(({ role }) => role === 'assistant');
    for (const turn of turns) this.readTurn(turn, latest);
  }

  private readTurn({ role, blocks }: Turn, latest: number): void {
    for (const placed of blocks) {
      const { block } = placed;
      if (!isThinking(block)) this.close(block.type, this.read(role, block));
      else if (this.chain.admit(block, placed, this.prefix, latest)) {
        this.tokens += estimateTokens(block.type === 'thinking' ? block.thinking : block.data);
        this.close(block.type, []);
      }
    }
    if (role !== 'assistant') this.prefix = this.content;
  }

  /** Adds a block to the fingerprint and the token count, and gives its cache marks. */
  private read(owner: string, block: Block): CacheControl[] {
    const marks = 'cache_control' in block && block.cache_control ? [block.cache_control] : [];
    if (block.type === 'text') this.readText(owner, block.text);
    else if (block.type === 'tool_use') this.readText(block.id, block.name + canonical(block.input));
    else if (block.type === 'tool_result') {
      this.readText(block.tool_use_id, block.is_error ? 'error' : 'ok');
      return [...blocksOf(block.content).flatMap((inner) => this.read('result', inner)), ...marks];
    } else if (block.type === 'image') {
      const { source } = block;
      this.content = crc32(source.type === 'base64' ? source.data : canonical(source), this.content);
      const pixels = this.pixels.get(block) ?? Infinity;
      this.tokens += Math.min(Math.ceil(pixels / PIXELS_PER_TOKEN), MAX_IMAGE_TOKENS);
    } else this.readText(owner, canonical({ ...block, cache_control: null }));
    return marks;
  }

  private readText(label: string, text: string): void {
    this.content = crc32(text, crc32(label, this.content));
    this.tokens += estimateTokens(text);
  }

  private close(kind: Position['kind'], marks: CacheControl[]): void {
    const { tokens, content, chain } = this;
    this.positions.push({ kind, tokens, content, thinking: chain.fingerprint, marks });
  }
}
