import type { Size } from './state.js';

/** The API takes 32 MB and, on the smaller models, 100 images. */
const MAX_REQUEST_BYTES = 28_000_000;
const MAX_REQUEST_IMAGES = 100;
/** Far below the API's limit: thousands of emptied rounds slow each request and tell the model little. */
const MAX_REQUEST_MESSAGES = 4_000;

/** Marks on the scale of `pressureOf`. */
export const PRESSURE = {
  /** Trimming stops here, so that the cached prefix changes rarely and in large steps. */
  relieved: 0.4,
  /** Trimming starts, and then a collapse is staged. */
  high: 0.7,
  /** The least gain worth losing the prompt cache for. */
  worthwhile: 0.1,
  /** A staged collapse is committed, or the conversation is compacted. */
  critical: 0.9,
} as const;

/** How full a request is, by whichever of its limits is nearest: 1 is full. */
export function pressureOf(size: Size, usableTokens: number): number {
  return Math.max(
    size.tokens / usableTokens,
    size.bytes / MAX_REQUEST_BYTES,
    size.images / MAX_REQUEST_IMAGES,
    size.count / MAX_REQUEST_MESSAGES,
  );
}

export const NO_SIZE: Size = { count: 0, tokens: 0, bytes: 0, images: 0 };

export function plus(a: Size, b: Size): Size {
  return {
    count: a.count + b.count,
    tokens: a.tokens + b.tokens,
    bytes: a.bytes + b.bytes,
    images: a.images + b.images,
  };
}

export function minus(a: Size, b: Size): Size {
  return plus(a, { count: -b.count, tokens: -b.tokens, bytes: -b.bytes, images: -b.images });
}
