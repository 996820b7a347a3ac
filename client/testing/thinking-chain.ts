import { crc32 } from 'node:zlib';
import { invalid } from './api-error.js';
import { pathOf, type PlacedBlock } from './conversation.js';
import type { ModelSpec } from './models.js';
import type { RequestBody, ThinkingBlock } from './request-body.js';

const SIGNATURE = /^scripted\.(\d+)\.(\d+)\.(\d+)\.(\d+)\.(\d+)$/;

interface Transformation {
  type: 'thinking_dropped' | 'thinking_mismatch_allowed';
  path: string;
  reason: 'model_binding_mismatch' | 'prefix_binding_mismatch';
}

/**
 * Verifies a request's thinking blocks in order, then signs those of its reply. A signature carries all that is
 * needed to verify it, so a conversation can move to another scripted model. It catches mistakes, not forgers.
 */
export class ThinkingChain {
  readonly transformations: Transformation[] = [];
  /** Fingerprint of the last block that the model can read, and how many it can read. */
  private last = 0;
  private count = 0;
  private readonly model: number;
  private readonly onMismatch: 'error' | 'drop_block' | 'allow';

  constructor({ model, thinking }: RequestBody, spec: ModelSpec) {
    this.model = crc32(model);
    const binding = thinking && 'block_binding' in thinking ? thinking.block_binding : undefined;
    this.onMismatch = binding?.prefix_mismatch_behavior ?? (spec.bindsThinking ? 'error' : 'allow');
  }

  /** `prefix` is the fingerprint of everything before the block's turn, thinking left out. */
  sign(text: string, prefix: number): string {
    const claims = `scripted.${this.model}.${prefix}.${this.last}.${this.count}`;
    const seal = crc32(`${claims}.${text}`);
    this.advance(seal);
    return `${claims}.${seal}`;
  }

  /** Whether the model gets to read the block. `latest` is the index of the last assistant message. */
  admit(block: ThinkingBlock, placed: PlacedBlock, prefix: number, latest: number): boolean {
    const [signature, text] =
      block.type === 'thinking' ? [block.signature, block.thinking] : [block.data, ''];
    const [, model, signedPrefix, previous, count, seal] = SIGNATURE.exec(signature) ?? [];
    if (Number(seal) !== crc32(signature.slice(0, signature.lastIndexOf('.') + 1) + text)) {
      invalid(
        seal !== undefined && placed.message === latest
          ? `${pathOf(placed)}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`
          : invalidSignature(placed),
      );
    }
    if (Number(model) !== this.model) return this.drop(placed, 'model_binding_mismatch');
    // Blocks may be missing from the start, but none may be missing in between or have come back.
    const linked = this.count === 0 || (Number(previous) === this.last && this.count <= Number(count));
    if (!linked || Number(signedPrefix) !== prefix) {
      if (this.onMismatch === 'drop_block') return this.drop(placed, 'prefix_binding_mismatch');
      if (this.onMismatch === 'error') {
        invalid(
          `${invalidSignature(placed)}. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
        );
      }
      const path = pathOf(placed);
      this.transformations.push({
        type: 'thinking_mismatch_allowed',
        path,
        reason: 'prefix_binding_mismatch',
      });
    }
    this.advance(Number(seal));
    return true;
  }

  /** Differs between prompts that hold different thinking. */
  get fingerprint(): number {
    return this.last + this.count;
  }

  private advance(seal: number): void {
    this.last = seal;
    this.count += 1;
  }

  private drop(placed: PlacedBlock, reason: Transformation['reason']): false {
    this.transformations.push({ type: 'thinking_dropped', path: pathOf(placed), reason });
    return false;
  }
}

function invalidSignature(placed: PlacedBlock): string {
  return `${pathOf(placed)}: Invalid \`signature\` in \`thinking\` block`;
}
