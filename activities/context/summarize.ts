import { textOf } from '../../protocol/content.js';
import type { Item, UserItem } from '../../protocol/log.js';
import { pressureOf } from '../../protocol/pressure.js';
import type { Terminal } from '../../protocol/terminal.js';
import { clip } from '../../protocol/text.js';
import { askAside } from '../model/aside.js';
import { budgetStop } from '../model/meter.js';
import type { Work } from '../work.js';
import type { Conversation } from './conversation.js';
import { withoutImages, withoutThinking } from './rewrite.js';
import { sizeOf } from './size.js';

const MAX_SUMMARY_TOKENS = 16_000;
/** Each shrinking of the request: the longest text that it keeps, and the share of the rounds, newest first. */
const SHRINKINGS = [
  { maxChars: Infinity, rounds: 1 },
  { maxChars: 4_000, rounds: 1 },
  { maxChars: 1_000, rounds: 1 / 2 },
  { maxChars: 500, rounds: 1 / 8 },
  { maxChars: 200, rounds: 1 / 64 },
];

const INSTRUCTION = `Stop working for a moment, and call no tool. Summarize the conversation so far: your summary will replace it, and you will go on from the summary and the user's own messages alone.
Cover what was asked and every constraint given; what is done, with exact paths, names and commands; what you learned, including errors and dead ends; and what remains, with the very next step. Be complete on facts and sparing with words. Reply with the summary only.`;

function clipped(item: Item, maxChars: number): Item {
  if (item.kind === 'user')
    return { ...item, text: clip(item.text, maxChars * (item.origin === 'note' ? 1 : 8)) };
  if (item.kind === 'result') {
    const text = textOf(withoutImages(item, 'a summary does not need it').content);
    return { ...item, content: clip(text, maxChars), notes: item.notes?.map((note) => clip(note, maxChars)) };
  }
  const content = item.content.map((block) => {
    if (block.type === 'text') return { ...block, text: clip(block.text.trimStart(), maxChars) };
    const json = block.type === 'tool_use' ? JSON.stringify(block.input) : '';
    return json.length > maxChars ? { ...block, input: { shortened: clip(json, maxChars) } } : block;
  });
  return { ...item, content };
}

/** Rounds go whole, oldest first. What the user said, and an earlier summary, stay. */
function shrunk(span: readonly Item[], { maxChars, rounds }: (typeof SHRINKINGS)[number]): Item[] {
  const replies = [...span.entries()].filter(([, item]) => item.kind === 'assistant');
  const [start = 0] = replies.at(-Math.ceil(replies.length * rounds)) ?? [];
  const isSaid = (item: Item) =>
    item.kind === 'user' && (rounds === 1 || item.origin === 'prompt' || item.origin === 'summary');
  return withoutThinking(span.filter((item, index) => index >= start || isSaid(item))).map((item) =>
    clipped(item, maxChars),
  );
}

/** Has the model summarise a span, and shrinks the request for as long as it is too long. */
export async function summarize(
  work: Work,
  span: Conversation,
  usableTokens: number,
  retries?: number,
): Promise<{ type: 'summary'; text: string } | { type: 'stop'; terminal: Terminal }> {
  const instruction: UserItem = { kind: 'user', id: 'instruction', origin: 'note', text: INSTRUCTION };
  let terminal: Terminal = {
    reason: 'prompt_too_long',
    cause: 'Even a much shortened request for a summary is too long.',
  };
  for (const shrinking of SHRINKINGS) {
    const request = { ...span, items: [...shrunk(span.items, shrinking), instruction] };
    if (shrinking !== SHRINKINGS.at(-1) && pressureOf(sizeOf(request), usableTokens) > 1) continue;
    const overBudget = await budgetStop(work);
    if (overBudget) return overBudget;
    const maxTokens = Math.min(MAX_SUMMARY_TOKENS, Math.ceil(usableTokens / 5));
    const reply = await askAside(work, { conversation: request, maxTokens }, { retries });
    if (reply.type === 'stop') return reply;
    if (reply.type === 'text' && reply.text !== '') return { type: 'summary', text: reply.text };
    if (reply.type !== 'too_long')
      terminal = { reason: 'model_error', cause: 'The model gave no summary of the conversation.' };
  }
  return { type: 'stop', terminal };
}
