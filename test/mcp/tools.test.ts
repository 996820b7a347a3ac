import { expect, test } from 'vitest';
import { z } from 'zod';
import { acceptableSchema } from '../../activities/mcp/schema.js';
import { tool } from '../../activities/tools/custom.js';
import { UserError } from '../../protocol/user-error.js';

test('choices at the root of a schema become one object', async () => {
  const $defs = {
    byId: { properties: { kind: { const: 'id' }, id: { type: 'number' } }, required: ['kind', 'id'] },
  };
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    $defs,
    allOf: [{ properties: { all: { type: 'boolean' } }, required: ['all'] }],
    oneOf: [{ $ref: '#/$defs/byId' }, { properties: { kind: { const: 'any' } }, required: ['kind'] }],
  };
  expect(await acceptableSchema(schema)).toEqual({
    type: 'object',
    $defs,
    properties: {
      all: { type: 'boolean' },
      kind: { anyOf: [{ const: 'id' }, { const: 'any' }] },
      id: { type: 'number' },
    },
    required: ['all', 'kind'],
  });
});

test.each([
  [{ properties: { a: { type: 'text' } } }, /not JSON Schema 2020-12/],
  [{ properties: { 'a[]': {} } }, /"a\[\]" is not named/],
  [{ anyOf: [{ $ref: '#' }] }, /refers to itself/],
  [{ $ref: '#/nowhere' }, /does not hold/],
  [{ description: 'x'.repeat(100_000) }, /longer than/],
])('a schema that cannot be adapted is refused: %#', async (schema, reason) => {
  await expect(acceptableSchema(schema)).rejects.toThrow(reason);
});

const context = { signal: new AbortController().signal, key: 'k', sessionId: 's', cwd: '/w' };

test.each([{ n: z.number().default(1) }, z.object({ n: z.number().default(1) })])(
  'a custom tool gets parsed input and its idempotency key: %#',
  async (inputs) => {
    const calls = [];
    const made = tool('count', 'Counts.', inputs, (...args) => String(calls.push(args)));
    expect((await made.run(made.schema.parse({}), context)).content).toEqual([{ type: 'text', text: '1' }]);
    expect(calls).toEqual([
      [{ n: 1 }, { signal: context.signal, idempotencyKey: 'k', sessionId: 's', cwd: '/w' }],
    ]);
    expect(made.jsonSchema).toEqual({ type: 'object', properties: { n: { type: 'number', default: 1 } } });
    expect([made.name, made.afterCrash, made.isConcurrencySafe({})]).toEqual(['count', 'report', false]);
  },
);

test('every kind of MCP content reaches the model as text or an image', async () => {
  const run = (reply) => tool('t', 'd', {}, () => reply).run({}, context);
  const content = [
    { type: 'text', text: '' },
    { type: 'image', mimeType: 'image/png', data: 'AAAA' },
    { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
    { type: 'resource', resource: { uri: 'a:b', text: 'body' } },
    { type: 'resource_link', uri: 'a:c', name: 'c' },
  ];
  expect(await run({ content, isError: true })).toMatchObject({
    isError: true,
    content: [
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
      { text: '[3 bytes of audio/wav content, which cannot be shown]' },
      { text: 'Resource a:b:\nbody' },
      { text: 'Resource c: a:c' },
    ],
  });
  expect((await run({ content: [], structuredContent: { a: 1 } })).content).toEqual([
    { type: 'text', text: '{"a":1}' },
  ]);
  expect((await run('')).content).toBe('(no output)');
  expect(await run(undefined)).toEqual({ isError: true, content: expect.stringContaining('t ran, but') });
});

test.each([
  ['two words', {}],
  ['mcp__a__b', {}],
  ['t', z.string()],
  ['t', { type: 'object' }],
  ['t', { when: z.date() }],
  ['t', { 'a b': z.string() }],
])('a custom tool with a bad name or schema is refused at once: %#', (name, inputs) => {
  expect(() => tool(name, 'd', inputs, () => '')).toThrow(UserError);
});
