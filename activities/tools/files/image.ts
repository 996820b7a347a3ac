import type { Sharp } from 'sharp';
import type { ImageBlock } from '../../../protocol/content.js';
import { messageOf } from '../../../protocol/user-error.js';
import type { Refusal } from './paths.js';

type MediaType = ImageBlock['source']['media_type'];

/** The API's limit for a request with many images. */
const MAX_SIDE_PIXELS = 2000;
/** 2 MB as base64: far below the limit for one image, because a request holds many. */
const MAX_IMAGE_BYTES = 1_500_000;

/** The kind of image that these first bytes announce, among those that the API takes. */
export function imageType(bytes: Buffer): MediaType | undefined {
  const start = bytes.toString('latin1', 0, 12);
  if (start.startsWith('\x89PNG\r\n')) return 'image/png';
  if (start.startsWith('\xff\xd8\xff')) return 'image/jpeg';
  if (/^GIF8[79]a/.test(start)) return 'image/gif';
  return /^RIFF.{4}WEBP/s.test(start) ? 'image/webp' : undefined;
}

/** An image that the API will accept. Every pixel is decoded first, since a corrupt one would fail the request. */
export async function fitImage(bytes: Buffer): Promise<ImageBlock | Refusal> {
  const type = imageType(bytes);
  if (!type) return { advice: 'The image is not a PNG, JPEG, GIF or WebP. Convert it to one of those.' };
  const { default: sharp } = await import('sharp');
  try {
    const image = sharp(bytes, { autoOrient: true });
    const { width, height, pages = 1, orientation = 1 } = await image.metadata();
    const fits = Math.max(width, height) <= MAX_SIDE_PIXELS && bytes.length <= MAX_IMAGE_BYTES;
    if (!fits || pages > 1 || orientation > 1) return await shrink(image, type);
    await image.raw().toBuffer();
    return block(type, bytes);
  } catch (error) {
    return { advice: `The image is damaged or too large to decode: ${messageOf(error).trim()}` };
  }
}

async function shrink(image: Sharp, type: MediaType): Promise<ImageBlock> {
  const within = (side: number) =>
    image.clone().resize(side, side, { fit: 'inside', withoutEnlargement: true });
  if (type !== 'image/jpeg') {
    // Lossless first: text in a screenshot stays sharp.
    const png = await within(MAX_SIDE_PIXELS).png().toBuffer();
    if (png.length <= MAX_IMAGE_BYTES) return block('image/png', png);
  }
  for (let side = MAX_SIDE_PIXELS; ; side = Math.floor(side * 0.7)) {
    const jpeg = await within(side).flatten({ background: 'white' }).jpeg().toBuffer();
    if (jpeg.length <= MAX_IMAGE_BYTES) return block('image/jpeg', jpeg);
  }
}

function block(type: MediaType, bytes: Buffer): ImageBlock {
  return { type: 'image', source: { type: 'base64', media_type: type, data: bytes.toString('base64') } };
}
