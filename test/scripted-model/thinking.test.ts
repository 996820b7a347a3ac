import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { result, start, tool, user } from './harness.js';

const BOUND = 'Invalid `signature` in `thinking` block. The block is bound to a different conversation.';
const BETA = { headers: { 'anthropic-beta': 'thinking-binding-controls-2026-08-01' } };
const DROP = { type: 'adaptive', block_binding: { prefix_mismatch_behavior: 'drop_block' } };

/** Three steps, each a thinking block and a call, in messages 1, 3 and 5. */
async function conversation(fields = {}) {
  const server = await start(() => call('Read', { a: 1, b: 2 }), { thinking: true });
  const body = {
    system: 'Be brief.',
    tools: [tool('Read')],
    messages: [user('Task', 'Reminder')],
    ...fields,
  };
  const step = async () => {
    const { content } = await server.create(body);
    body.messages.push({ role: 'assistant', content }, user(result(content.at(-1).id)));
  };
  for (let count = 0; count < 3; count++) await step();
  return { ...server, body, step };
}

const strip = (body, ...indexes) => indexes.map((index) => body.messages[index].content.shift());

test.each([
  ['appending', (body) => body.messages.push(user('More'))],
  ['moving a cache mark', (body) => (body.messages[0].content[0].cache_control = { type: 'ephemeral' })],
  ['changing effort', (body) => (body.output_config = { effort: 'max' })],
  ['changing tool_choice', (body) => (body.tool_choice = { type: 'none' })],
  ['reordering keys', (body) => (body.messages[1].content[1].input = { b: 2, a: 1 })],
  ['splitting a message', (body) => body.messages.splice(0, 1, user('Task'), user('Reminder'))],
  ['adding a deferred tool', (body) => body.tools.push(tool('Later', { defer_loading: true }))],
  ['removing the first thinking', (body) => strip(body, 1)],
  ['removing the last thinking', (body) => strip(body, 5)],
  ['removing all thinking and editing', (body) => (strip(body, 1, 3, 5), (body.system = 'New'))],
  ['editing after the last thinking', (body) => (body.messages[6].content[0].content = 'cleared')],
  ['switching model', (body) => Object.assign(body, { model: 'claude-sonnet-5-6', system: 'New' })],
])('thinking survives %s, and the conversation goes on', async (_name, change) => {
  const { body, step, verdict } = await conversation();
  change(body);
  await step();
  expect(await verdict(body)).toBe('accepted');
});

test.each([
  ['clearing a result', 3, (body) => (body.messages[2].content[0].content = 'cleared')],
  ['editing an input', 3, (body) => (body.messages[1].content[1].input.a = 9)],
  ['changing the system prompt', 1, (body) => (body.system = 'Be terse.')],
  ['changing tools', 1, (body) => body.tools.push(tool('Write'))],
  ['removing a reminder', 1, (body) => body.messages[0].content.pop()],
  ['a summary before kept turns', 1, (body) => body.messages.splice(0, 5, user('Summary'))],
  ['removing thinking from the middle', 5, (body) => strip(body, 3)],
])('thinking is refused after %s', async (_name, message, change) => {
  const { body, verdict } = await conversation();
  change(body);
  expect(await verdict(body)).toContain(`400 messages.${message}.content.0: ${BOUND}`);
});

test.each([1, 5])('thinking is refused when the block removed from message %i comes back', async (index) => {
  const { body, step, verdict } = await conversation();
  const removed = strip(body, index);
  await step();
  body.messages[index].content.unshift(...removed);
  expect(await verdict(body)).toContain(`messages.7.content.0: ${BOUND}`);
});

test('drop_block needs its beta, reports what it drops, and does not excuse a corrupt signature', async () => {
  const { body, create, verdict } = await conversation();
  body.messages[2].content[0].content = 'cleared';
  body.thinking = DROP;
  expect(await verdict(body)).toBe('400 thinking.adaptive.block_binding: Extra inputs are not permitted');
  expect((await create(body, BETA)).input_transformations).toEqual([
    { type: 'thinking_dropped', path: 'messages.3.content.0', reason: 'prefix_binding_mismatch' },
    { type: 'thinking_dropped', path: 'messages.5.content.0', reason: 'prefix_binding_mismatch' },
  ]);
  body.messages[1].content[0].signature = 'corrupt';
  expect(await verdict(body, BETA)).toBe('400 messages.1.content.0: Invalid `signature` in `thinking` block');
});

test('edited thinking is refused even by a model that does not bind it', async () => {
  const { body, verdict } = await conversation({ model: 'claude-opus-5' });
  body.system = 'New';
  expect(await verdict(body)).toBe('accepted');
  body.messages[5].content[0].thinking = 'Edited';
  expect(await verdict(body)).toContain('blocks in the latest assistant message cannot be modified');
});

test('another server accepts the signatures, and checks them when counting tokens', async () => {
  const { body } = await conversation();
  const { client, verdict } = await start();
  expect(await verdict(body)).toBe('accepted');
  const counting = client.messages.countTokens({ ...body, model: 'claude-opus-5-6', system: 'New' });
  await expect(counting).rejects.toThrow(BOUND);
});

test('redacted thinking is part of the chain', async () => {
  const blocks = [{ thinking: 'a' }, { redactedThinking: true }, { thinking: 'b' }, 'Done'];
  const { create, verdict } = await start(() => ({ blocks }));
  const { content } = await create();
  const replay = (kept) =>
    verdict({ messages: [user('Hi'), { role: 'assistant', content: kept }, user('Go')] });
  expect(await replay(content)).toBe('accepted');
  expect(await replay(content.toSpliced(1, 1))).toContain(BOUND);
});

test('thinking is added only where the request has it on, and its text only where it is asked for', async () => {
  const { create } = await start(() => 'ok', { thinking: true });
  const thought = async (fields) => (await create(fields)).content[0].thinking;
  expect(await thought({})).toBe('');
  expect(await thought({ thinking: { type: 'adaptive', display: 'summarized' } })).toBe(
    'Working out the next step.',
  );
  expect(await thought({ model: 'claude-haiku-4-5' })).toBeUndefined();
});
