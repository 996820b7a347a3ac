import sharp from 'sharp';
import { expect, test } from 'vitest';
import { assistant, marked, result, start, tokens, tool, use, user } from './harness.js';

async function png(width, height = 1, media_type = 'image/png') {
  const bytes = await sharp({ create: { width, height, channels: 3, background: 'red' } })
    .png()
    .toBuffer();
  return picture(bytes.toString('base64'), media_type);
}
const picture = (data, media_type = 'image/png') => ({
  type: 'image',
  source: { type: 'base64', media_type, data },
});
const times = (count, value) => Array.from({ length: count }, () => value);
const chat = (...messages) => ({ messages });
const answered = (...content) => chat(user('Hi'), assistant(use('a')), user(...content));
const schema = (fields, more = {}) => ({
  tools: [tool('T', { input_schema: { type: 'object', ...fields }, ...more })],
});
const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: {} };
const note = { role: 'system', content: 'Note' };
const haiku = { model: 'claude-haiku-4-5' };
const [dot, wide] = [await png(1), await png(2001)];

test.each([
  ['a call without a result', answered('Go'), 'messages.1: `tool_use` ids were found without `tool_result`'],
  ['a result after text', answered('Go', result('a')), 'blocks immediately after: a.'],
  [
    'a result without a call',
    answered(result('a'), result('b')),
    'messages.2.content.1: unexpected `tool_use_id`',
  ],
  ['two results for a call', answered(result('a'), result('a')), 'must have a single result'],
  [
    'a reused id',
    chat(...answered(result('a')).messages, assistant(use('a')), user(result('a'))),
    'messages.3.content.0: `tool_use` ids must be unique',
  ],
  ['a malformed id', chat(user('Hi'), assistant(use('a:1'))), 'tool_use.id: String should match pattern'],
  ['empty text', chat(user('')), 'messages: text content blocks must be non-empty'],
  ['blank text', chat({ role: 'user', content: ' \n' }), 'must contain non-whitespace text'],
  ['empty text in a result', answered(result('a', [marked('')])), 'must be non-empty'],
  ['empty system text', { system: [marked('')] }, 'system: text content blocks must be non-empty'],
  ['no messages', chat(), 'messages: at least one message is required'],
  ['an empty user message', chat(user()), 'messages.0: user messages must have non-empty content'],
  [
    'an empty reply',
    chat(user('Hi'), assistant(), user('Hi')),
    'messages.1: all messages must have non-empty',
  ],
  ['an empty error', answered(result('a', '', { is_error: true })), 'content cannot be empty if `is_error`'],
  [
    'an image as an error',
    answered(result('a', [dot], { is_error: true })),
    'all content must be type `text`',
  ],
  [
    'a reply that ends in thinking',
    chat(user('Hi'), assistant({ type: 'thinking', thinking: '', signature: 's' }), user('Go')),
    'messages.1: The final block in an assistant message cannot be `thinking`.',
  ],
  ['prefill', chat(user('Hi'), assistant('Well')), 'does not support assistant message prefill'],
  [
    'text after an open server call',
    chat(user('Hi'), assistant(search), user('Go')),
    'unanswered `server_tool_use`',
  ],
  ['a misplaced system message', chat(note, user('Hi')), 'A system message must follow a user message'],
  ['a system message on Sonnet 5', { ...chat(user('Hi'), note), model: 'claude-sonnet-5' }, 'role "system"'],
  ['half an emoji', chat(user('😀'.slice(0, 1))), 'not valid JSON: no low surrogate in string'],
  ['the other half', chat(user('😀'.slice(1))), 'not valid JSON'],
  ['an unknown field', { mood: 1 }, '400 mood: Extra inputs are not permitted'],
  [
    'an unknown field in a block',
    answered(result('a', 'ok', { effects: {} })),
    'messages.2.content.0.tool_result.effects: Extra inputs are not permitted',
  ],
  ['a call from the user', chat(user(use('a'))), 'messages.0.content.0.type:'],
  ['temperature', { temperature: 0 }, 'temperature: Extra inputs are not permitted'],
  ['a beta field without its beta', { context_management: {} }, 'context_management: Extra inputs'],
  [
    'five cache marks',
    { ...chat(user(...times(4, marked('a')), 'b')), cache_control: { type: 'ephemeral' } },
    'A maximum of 4 blocks with cache_control may be provided. Found 5.',
  ],
  ['a long cache after a short one', chat(user(marked('a'), marked('b', '1h'))), 'must not come after'],
  [
    'a bad tool name',
    { tools: [tool('a.b')] },
    "tools.0.custom.name: String should match pattern '^[a-zA-Z0-9_-]",
  ],
  ['a repeated tool', { tools: [tool('T'), tool('T')] }, 'tools: Tool names must be unique.'],
  [
    'a union at the root',
    schema({ oneOf: [{}] }),
    'does not support oneOf, allOf, or anyOf at the top level',
  ],
  ['a schema of no object', schema({ type: 'string' }), 'tools.0.custom.input_schema.type:'],
  ['an invalid schema', schema({ properties: { a: { type: 'int' } } }), 'JSON schema is invalid'],
  ['a bad property name', schema({ properties: { 'a[]': {} } }), 'Property keys should match pattern'],
  ['an open strict schema', schema({}, { strict: true }), "'additionalProperties' must be explicitly set"],
  [
    'a bound in a strict schema',
    schema({ additionalProperties: false, properties: { a: { minimum: 1 } } }, { strict: true }),
    "property 'minimum' is not supported",
  ],
  ['a forced tool', { tools: [tool('T')], tool_choice: { type: 'any' } }, 'are not supported for this model'],
  ['a missing forced tool', { ...haiku, tool_choice: { type: 'tool', name: 'T' } }, "Tool 'T' not found"],
  ['no max_tokens', { max_tokens: undefined }, '400 max_tokens:'],
  [
    'too many output tokens',
    { ...haiku, max_tokens: 64_001 },
    'max_tokens: 64001 > 64000, which is the maximum',
  ],
  [
    'a thinking budget on Opus 5.6',
    { thinking: { type: 'enabled', budget_tokens: 1024 } },
    '"thinking.type.enabled"',
  ],
  [
    'no thinking on Opus 5.6',
    { thinking: { type: 'disabled' } },
    '"thinking.type.disabled" is not supported',
  ],
  [
    'adaptive thinking on Haiku 4.5',
    { ...haiku, thinking: { type: 'adaptive' } },
    'adaptive thinking is not',
  ],
  [
    'a budget above the cap',
    { ...haiku, thinking: { type: 'enabled', budget_tokens: 2000 } },
    'must be greater',
  ],
  [
    'effort on Haiku 4.5',
    { ...haiku, output_config: { effort: 'low' } },
    'does not support the effort level',
  ],
  [
    'a full window',
    { ...haiku, ...chat(user(tokens(200_001))) },
    'prompt is too long: 200001 tokens > 200000',
  ],
  [
    'a heavy image',
    chat(user(picture('A'.repeat(10_485_764)))),
    'image exceeds 10 MB maximum: 10485764 bytes',
  ],
  ['a huge image', answered(result('a', [await png(1, 8001)])), 'exceed max allowed size: 8000 pixels'],
  ['a wide image among many', chat(user(wide, ...times(20, dot))), 'for many-image requests: 2000 pixels'],
  [
    'too many images',
    { ...haiku, ...chat(user(...times(101, dot))) },
    'too many images and documents: 101 + 0 > 100',
  ],
  ['a mislabelled image', chat(user(await png(1, 1, 'image/gif'))), 'does not match the provided media type'],
  ['an unsupported image type', chat(user(await png(1, 1, 'image/bmp'))), 'image.source.base64.media_type:'],
  ['a corrupt image', chat(user(picture('AAAA'))), 'Could not process image'],
])('refuses %s', async (_name, fields, message) => {
  const { verdict, model } = await start();
  const answer = await verdict(fields, { timeout: 30_000 });
  expect(answer).toContain(message);
  expect(model.refused.map((refusal) => `400 ${refusal.message}`)).toEqual([answer]);
  expect(model.requests).toEqual([]);
});

test.each([
  [
    'results split over two messages',
    chat(user('Hi'), assistant(use('a'), use('b')), user(result('b')), user(result('a', ''), 'Go')),
  ],
  ['text that spells a surrogate escape', chat(user('\\ud83d 😀'))],
  ['a paused server call sent back', chat(user('Hi'), assistant(search))],
  ['a system message after the user', chat(user('Hi'), note)],
  ['prefill on Haiku 4.5', { ...haiku, ...chat(user('Hi'), assistant('Well')) }],
  ['a prompt that just fits', { ...haiku, ...chat(user(tokens(200_000))) }],
  ['a wide image among twenty', chat(user(wide, ...times(19, dot)))],
  ['a schema that names an older draft', schema({ $schema: 'http://json-schema.org/draft-07/schema#' })],
  ['a server tool', { tools: [{ type: 'web_search_20260318', name: 'web_search', max_uses: 3 }] }],
])('accepts %s', async (_name, fields) => {
  expect(await (await start()).verdict(fields)).toBe('accepted');
});

test('refuses a wrong key and an oversized body', async () => {
  const { verdict } = await start(() => 'ok', { apiKey: 'right' });
  expect(await verdict({}, { headers: { authorization: 'Bearer wrong' } })).toBe('401 invalid x-api-key');
  expect(await verdict(chat(user('x'.repeat(32 * 1024 * 1024))))).toBe(
    '413 Request exceeds the maximum size',
  );
});

test('a refused image is named by a code and a path', async () => {
  const { create } = await start();
  await expect(create(answered(result('a', [await png(8001)])))).rejects.toMatchObject({
    details: {
      error_code: 'image_dimensions_too_large',
      paths: ['messages.2.content.0.tool_result.content.0'],
    },
  });
});

test('an image costs tokens by its pixels', async () => {
  const { create } = await start();
  expect((await create(chat(user(await png(750, 100))))).usage.input_tokens).toBe(100);
});

test('a model that reserves its output refuses a prompt that leaves too little room', async () => {
  const { verdict } = await start(() => 'ok', {
    models: { old: { contextWindow: 2000, reservesOutput: true } },
  });
  expect(await verdict({ model: 'old' })).toContain('exceed context limit: 1 + 2000 > 2000');
});

test('with strict off, unknown fields and blocks pass', async () => {
  const { verdict } = await start(() => 'ok', { strict: false });
  expect(await verdict({ mood: 1, ...chat(user({ type: 'novel' })) })).toBe('accepted');
});
