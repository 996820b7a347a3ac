import type { Block, RequestMessage, ThinkingBlock } from './request-body.js';

export interface PlacedBlock {
  block: Block;
  message: number;
  index: number;
}

/** Consecutive messages of one role, which the API reads as one. `message` is the index of the last. */
export interface Turn {
  role: RequestMessage['role'];
  message: number;
  blocks: PlacedBlock[];
}

export function blocksOf(content: string | Block[] | undefined): Block[] {
  if (typeof content !== 'string') return content ?? [];
  return content === '' ? [] : [{ type: 'text', text: content }];
}

export function turnsOf(messages: RequestMessage[]): Turn[] {
  const turns: Turn[] = [];
  for (const [message, { role, content }] of messages.entries()) {
    const last = turns.at(-1);
    const turn = last?.role === role ? last : { role, message, blocks: [] };
    if (turn !== last) turns.push(turn);
    turn.message = message;
    blocksOf(content).forEach((block, index) => turn.blocks.push({ block, message, index }));
  }
  return turns;
}

export function pathOf({ message, index }: PlacedBlock): string {
  return `messages.${message}.content.${index}`;
}

export function isThinking(block: Block): block is ThinkingBlock {
  return block.type === 'thinking' || block.type === 'redacted_thinking';
}
