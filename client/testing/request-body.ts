import { z } from 'zod';
import { EFFORTS } from './models.js';

const MAX_MESSAGES = 100_000;

const matching = (pattern: RegExp) =>
  z.string().regex(pattern, `String should match pattern '${pattern.source}'`);
const json = z.record(z.string(), z.unknown());
const cacheControl = z.strictObject({ type: z.literal('ephemeral'), ttl: z.enum(['5m', '1h']).optional() });
const cacheable = z.strictObject({ cache_control: cacheControl.nullish() });
const callId = matching(/^[a-zA-Z0-9_-]+$/);

const text = cacheable.extend({
  type: z.literal('text'),
  text: z.string(),
  citations: z.array(json).nullish(),
});
const image = cacheable.extend({
  type: z.literal('image'),
  source: z.discriminatedUnion('type', [
    z.strictObject({
      type: z.literal('base64'),
      media_type: z.enum(['image/jpeg', 'image/png', 'image/gif', 'image/webp']),
      data: z.string(),
    }),
    z.strictObject({ type: z.literal('url'), url: z.string() }),
    z.strictObject({ type: z.literal('file'), file_id: z.string() }),
  ]),
});
const material = cacheable.extend({ type: z.enum(['document', 'search_result', 'tool_reference']) }).loose();
const toolResult = cacheable.extend({
  type: z.literal('tool_result'),
  tool_use_id: callId,
  content: z.union([z.string(), z.array(z.discriminatedUnion('type', [text, image, material]))]).optional(),
  is_error: z.boolean().optional(),
  toolset_name: z.string().nullish(),
});
const toolUse = cacheable.extend({
  type: z.enum(['tool_use', 'server_tool_use']),
  id: callId,
  name: z.string().min(1),
  input: json,
  caller: json.optional(),
  toolset_name: z.string().nullish(),
});
const serverBlock = cacheable
  .extend({
    type: z.enum([
      'web_search_tool_result',
      'web_fetch_tool_result',
      'code_execution_tool_result',
      'bash_code_execution_tool_result',
      'text_editor_code_execution_tool_result',
      'tool_search_tool_result',
      'compaction',
    ]),
    tool_use_id: callId.optional(),
  })
  .loose();
const thinking = z.strictObject({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() });
const redacted = z.strictObject({ type: z.literal('redacted_thinking'), data: z.string() });

const userBlock = z.discriminatedUnion('type', [text, image, material, toolResult]);
const assistantBlock = z.discriminatedUnion('type', [text, toolUse, thinking, redacted, serverBlock]);
const instructions = z.union([z.string(), z.array(text)]);
const message = z.discriminatedUnion('role', [
  z.strictObject({ role: z.literal('user'), content: z.union([z.string(), z.array(userBlock)]) }),
  z.strictObject({ role: z.literal('assistant'), content: z.union([z.string(), z.array(assistantBlock)]) }),
  z.strictObject({ role: z.literal('system'), content: instructions }),
]);

const toolBase = cacheable.extend({
  name: matching(/^[a-zA-Z0-9_-]{1,128}$/),
  defer_loading: z.boolean().optional(),
});
const customTool = toolBase.extend({
  type: z.literal('custom').nullish(),
  description: z.string().optional(),
  input_schema: z.looseObject({ type: z.literal('object') }),
  strict: z.boolean().optional(),
  eager_input_streaming: z.boolean().nullish(),
  input_examples: z.array(json).optional(),
  allowed_callers: z.array(z.string()).optional(),
});
const serverTool = toolBase
  .extend({
    type: z.enum([
      'web_search_20250305',
      'web_search_20260209',
      'web_search_20260318',
      'web_fetch_20250910',
      'web_fetch_20260209',
      'web_fetch_20260309',
      'web_fetch_20260318',
    ]),
  })
  .loose();

const thinkingOn = z.strictObject({
  display: z.enum(['summarized', 'omitted']).nullish(),
  block_binding: z
    .strictObject({ prefix_mismatch_behavior: z.enum(['error', 'drop_block']).nullish() })
    .nullish(),
});
const toolsOn = z.strictObject({ disable_parallel_tool_use: z.boolean().optional() });

export const countBody = cacheable.extend({
  model: z.string(),
  messages: z.array(message).min(1, 'at least one message is required').max(MAX_MESSAGES),
  system: instructions.optional(),
  tools: z.array(z.discriminatedUnion('type', [customTool, serverTool])).optional(),
  tool_choice: z
    .discriminatedUnion('type', [
      toolsOn.extend({ type: z.enum(['auto', 'any']) }),
      toolsOn.extend({ type: z.literal('tool'), name: z.string() }),
      z.strictObject({ type: z.literal('none') }),
    ])
    .optional(),
  thinking: z
    .discriminatedUnion('type', [
      thinkingOn.extend({ type: z.literal('adaptive') }),
      thinkingOn.extend({ type: z.literal('enabled'), budget_tokens: z.int().min(1024) }),
      z.strictObject({ type: z.enum(['disabled', 'between_tools']) }),
    ])
    .optional(),
  output_config: z
    .strictObject({
      effort: z.enum(EFFORTS).nullish(),
      format: z.strictObject({ type: z.literal('json_schema'), schema: json }).nullish(),
    })
    .optional(),
  context_management: json.nullish(),
  speed: z.enum(['standard', 'fast']).nullish(),
});

export const createBody = countBody.extend({
  max_tokens: z.int().min(1),
  stream: z.boolean().optional(),
  stop_sequences: z.array(z.string()).optional(),
  metadata: z.strictObject({ user_id: z.string().nullish() }).optional(),
  service_tier: z.enum(['auto', 'standard_only']).optional(),
  inference_geo: z.string().nullish(),
  temperature: z.number().min(0).max(1).optional(),
  top_p: z.number().min(0).max(1).optional(),
  top_k: z.int().min(0).optional(),
});

/** The body of a request to create a message, or to count its tokens. */
export type RequestBody = z.infer<typeof countBody> & Partial<z.infer<typeof createBody>>;
export type RequestMessage = z.infer<typeof message>;
export type Block = z.infer<typeof userBlock> | z.infer<typeof assistantBlock>;
export type ThinkingBlock = z.infer<typeof thinking> | z.infer<typeof redacted>;
export type CacheControl = z.infer<typeof cacheControl>;
