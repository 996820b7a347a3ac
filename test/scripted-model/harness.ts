import Anthropic from '@anthropic-ai/sdk';
import { onTestFinished } from 'vitest';
import { scriptedModel } from '../../client/testing/index.js';

export const user = (...content) => ({ role: 'user', content: content.map(block) });
export const assistant = (...content) => ({ role: 'assistant', content: content.map(block) });
export const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'Read', input });
export const result = (id, content = 'ok', more = {}) => ({
  type: 'tool_result',
  tool_use_id: id,
  content,
  ...more,
});
export const tool = (name, more = {}) => ({ name, input_schema: { type: 'object' }, ...more });
export const marked = (text, ttl = '5m') => ({
  type: 'text',
  text,
  cache_control: { type: 'ephemeral', ttl },
});
export const tokens = (count, letter = 'x') => letter.repeat(count * 4);

function block(content) {
  return typeof content === 'string' ? { type: 'text', text: content } : content;
}

/** A scripted model with the real SDK in front of it. */
export async function start(script = () => 'ok', options = {}) {
  const model = await scriptedModel(script, options);
  onTestFinished(() => model.close());
  const client = new Anthropic({ baseURL: model.url, apiKey: model.env.ANTHROPIC_API_KEY, maxRetries: 0 });
  const body = (fields) => ({
    model: 'claude-opus-5-6',
    max_tokens: 2000,
    messages: [user('Hi')],
    ...fields,
  });
  const create = (fields = {}, init = {}) => client.messages.create(body(fields), init);
  return {
    model,
    client,
    create,
    stream: (fields = {}) => client.messages.stream(body(fields)),
    /** The API's message for a refused request, else "accepted". */
    verdict: (fields, init = {}) =>
      create(fields, init).then(
        () => 'accepted',
        (error) => `${error.status} ${error.apiMessage}`,
      ),
  };
}
