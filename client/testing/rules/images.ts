import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { invalid, Refusal } from '../api-error.js';
import { pathOf, type Turn } from '../conversation.js';
import type { ModelSpec } from '../models.js';
import type { Block } from '../request-body.js';

const MAX_IMAGE_BASE64_BYTES = 10 * 1024 * 1024;
const MAX_SIDE_PIXELS = 8000;
const MANY_IMAGES = 20;
const MAX_SIDE_PIXELS_AMONG_MANY = 2000;
const REMEMBERED_IMAGES = 2000;

interface Header {
  mediaType: string;
  width: number;
  height: number;
}

/** Each request resends the conversation's images, so a header is read only the first time. */
const headers = new LRUCache<string, Header>({ max: REMEMBERED_IMAGES });

/** Checks the request's images, and gives the pixel count of each one that it carries inline. */
export async function checkImages(turns: Turn[], spec: ModelSpec): Promise<Map<Block, number>> {
  const media = mediaOf(turns);
  const images = media.filter(({ block }) => block.type === 'image').length;
  if (media.length > spec.maxMedia) {
    invalid(`too many images and documents: ${images} + ${media.length - images} > ${spec.maxMedia}`);
  }
  const pixels = new Map<Block, number>();
  for (const { block, path } of media) {
    if (block.type !== 'image' || block.source.type !== 'base64') continue;
    const header = await readHeader(block.source.data, path);
    if (header.mediaType !== block.source.media_type) {
      invalid(
        `${path}.image.source.base64.data: Image does not match the provided media type ${block.source.media_type}`,
      );
    }
    checkSides(header, images, path);
    pixels.set(block, header.width * header.height);
  }
  return pixels;
}

function mediaOf(turns: Turn[]): { block: Block; path: string }[] {
  const isMedia = ({ type }: Block) => type === 'image' || type === 'document';
  const media: { block: Block; path: string }[] = [];
  for (const turn of turns) {
    for (const placed of turn.blocks) {
      const { block } = placed;
      if (isMedia(block)) media.push({ block, path: pathOf(placed) });
      if (block.type !== 'tool_result' || !Array.isArray(block.content)) continue;
      for (const [index, inner] of block.content.entries()) {
        if (isMedia(inner))
          media.push({ block: inner, path: `${pathOf(placed)}.tool_result.content.${index}` });
      }
    }
  }
  return media;
}

async function readHeader(data: string, path: string): Promise<Header> {
  if (data.length > MAX_IMAGE_BASE64_BYTES) {
    invalid(
      `${path}.image.source.base64: image exceeds 10 MB maximum: ${data.length} bytes > ${MAX_IMAGE_BASE64_BYTES} bytes`,
    );
  }
  const key = `${data.length}:${crc32(data)}`;
  const known = headers.get(key);
  if (known) return known;
  const { default: sharp } = await import('sharp');
  try {
    const { format, width, height } = await sharp(Buffer.from(data, 'base64'), {
      limitInputPixels: false,
    }).metadata();
    const header = { mediaType: `image/${format}`, width, height };
    headers.set(key, header);
    return header;
  } catch {
    throw new Refusal(400, 'Could not process image', {
      error_code: 'media_processing_failed',
      paths: [path],
    });
  }
}

function checkSides({ width, height }: Header, images: number, path: string): void {
  const many = images > MANY_IMAGES;
  const limit = many ? MAX_SIDE_PIXELS_AMONG_MANY : MAX_SIDE_PIXELS;
  if (Math.max(width, height) <= limit) return;
  throw new Refusal(
    400,
    `${path}.image.source.base64.data: At least one of the image dimensions exceed max allowed size${many ? ' for many-image requests' : ''}: ${limit} pixels`,
    { error_code: 'image_dimensions_too_large', paths: [path] },
  );
}
