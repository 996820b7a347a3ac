import type { ToolSpec } from '../../protocol/content.js';
import type { Item } from '../../protocol/log.js';
import { NO_SIZE, plus } from '../../protocol/pressure.js';
import type { Size } from '../../protocol/state.js';

/** Estimates only bridge the gap to the next reply, whose usage is exact. */
export const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 2_500;
/** The JSON around a message's content. */
const FRAME_BYTES = 80;

const sizes = new WeakMap<Item, Size>();

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

function measure(item: Item): Size {
  const content = item.kind === 'user' ? item.text : item.content;
  const images =
    item.kind === 'result' && Array.isArray(item.content)
      ? item.content.filter((block) => block.type === 'image')
      : [];
  const imageBytes = images.reduce((sum, image) => sum + image.source.data.length, 0);
  const bytes =
    FRAME_BYTES + bytesOf(content) + (item.kind === 'result' && item.notes ? bytesOf(item.notes) : 0);
  const tokens = Math.ceil((bytes - imageBytes) / BYTES_PER_TOKEN) + images.length * IMAGE_TOKENS;
  return { count: 1, tokens, bytes, images: images.length };
}

export function sizeOfItem(item: Item): Size {
  const size = sizes.get(item) ?? measure(item);
  sizes.set(item, size);
  return size;
}

export function sizeOfItems(items: readonly Item[]): Size {
  return items.reduce((sum, item) => plus(sum, sizeOfItem(item)), NO_SIZE);
}

export function sizeOf({
  system,
  tools,
  items,
}: {
  system: string;
  tools: ToolSpec[];
  items: readonly Item[];
}): Size {
  const bytes = bytesOf([system, tools]);
  return plus({ ...NO_SIZE, bytes, tokens: Math.ceil(bytes / BYTES_PER_TOKEN) }, sizeOfItems(items));
}
