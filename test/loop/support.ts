import { expect } from 'vitest';
import { call } from '../../client/testing/index.js';
import { latch } from '../support/agent.js';

export const read = (name) => call('Read', { file_path: name });
export const apiError = (status, message, more = {}) => ({ error: { status, message, ...more } });
export const TOO_LONG = apiError(400, 'prompt is too long: 1000001 tokens > 1000000 maximum');
export const capped = (text) => ({ text, stopReason: 'max_tokens' });
export const hook = (event, command) => ({
  settings: { hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } },
});

/** About `tokens` tokens of short lines. */
export const prose = (tokens, word = 'word') => `${`${word} `.repeat(20).slice(0, 79)}\n`.repeat(tokens / 20);

/** A reply that stops after its first words until `release` is called. `reached` resolves there. */
export function held(...rest) {
  const [reached, gate] = [latch(), latch()];
  const wait = () => {
    reached.open();
    return gate.opened;
  };
  return {
    reply: { blocks: [{ chunks: ['Working', { wait }] }, ...rest] },
    reached: reached.opened,
    release: gate.open,
  };
}

const isSummary = (request) => request.body.tool_choice?.type === 'none';
export const summaries = (a) => a.model.requests.filter(isSummary);
export const lastRequest = (a) => JSON.stringify(a.sent());

/** The words of `pattern` that the last request holds, in order. */
export const heard = (a, pattern) => lastRequest(a).match(pattern) ?? [];

/** Each call that a caller was shown has exactly one result. */
export function expectClosedLedger(messages) {
  const ids = (type, field) =>
    messages
      .flatMap(({ message }) => message?.content ?? [])
      .filter((block) => block.type === type)
      .map((block) => block[field])
      .toSorted();
  expect(ids('tool_result', 'tool_use_id')).toEqual(ids('tool_use', 'id'));
}
