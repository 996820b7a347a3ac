import type { CallToolResult, ContentBlock, ToolAnnotations } from '@modelcontextprotocol/client';
import type { ImageBlock, TextBlock } from '../../protocol/content.js';
import type { Tool, ToolOutput } from '../tools/tool.js';

const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'] as const;

/** How a tool known only by its annotations is run. They are its author's word, so they grant no permission. */
export function conductOf(
  annotations: Pick<ToolAnnotations, 'readOnlyHint' | 'idempotentHint'>,
): Pick<Tool, 'pace' | 'afterCrash' | 'isConcurrencySafe' | 'access' | 'label'> {
  const readOnly = annotations.readOnlyHint === true;
  return {
    pace: 'slow',
    afterCrash: readOnly || annotations.idempotentHint === true ? 'rerun' : 'report',
    isConcurrencySafe: () => readOnly,
    access: () => ({ type: 'opaque' }),
    label: (input) =>
      Object.values(input ?? {})
        .filter((value) => typeof value === 'string' || typeof value === 'number')
        .join(' '),
  };
}

export function outputOf(result: CallToolResult): ToolOutput {
  const blocks = (result.content ?? [])
    .map(blockOf)
    .filter((block) => block.type !== 'text' || block.text !== '');
  if (result.structuredContent !== undefined && !blocks.some(({ type }) => type === 'text')) {
    blocks.push(text(JSON.stringify(result.structuredContent)));
  }
  return {
    content: blocks.length > 0 ? blocks : '(no output)',
    response: result,
    ...(result.isError && { isError: true }),
  };
}

function blockOf(block: ContentBlock): TextBlock | ImageBlock {
  switch (block.type) {
    case 'text':
      return text(block.text);
    case 'image':
    case 'audio':
      return media(block.mimeType, block.data);
    case 'resource_link':
      return text(`Resource ${block.name}: ${block.uri}`);
    case 'resource':
      return 'text' in block.resource
        ? text(`Resource ${block.resource.uri}:\n${block.resource.text}`)
        : media(block.resource.mimeType ?? 'binary', block.resource.blob);
  }
}

function text(value: string): TextBlock {
  return { type: 'text', text: value };
}

function media(mimeType: string, data: string): TextBlock | ImageBlock {
  const media_type = IMAGE_TYPES.find((type) => type === mimeType);
  if (media_type) return { type: 'image', source: { type: 'base64', media_type, data } };
  return text(`[${Buffer.byteLength(data, 'base64')} bytes of ${mimeType} content, which cannot be shown]`);
}
