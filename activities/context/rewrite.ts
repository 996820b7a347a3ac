import { textOf } from '../../protocol/content.js';
import type { Item, ResultItem, RewriteCause, Snapshot } from '../../protocol/log.js';
import { minus } from '../../protocol/pressure.js';
import type { Messages, Refused } from '../../protocol/state.js';
import type { Db } from '../../store/schema.js';
import { append, commit } from '../journal.js';
import type { Work } from '../work.js';
import type { Conversation } from './conversation.js';
import { sizeOf } from './size.js';

/** What every activity that governs the context is given. */
export interface ContextInput {
  messages: Messages;
  usableTokens: number;
}

/** A signature binds thinking to all that came before it, so no thinking survives a change to the past. */
export function withoutThinking(items: readonly Item[]): Item[] {
  return items.map((item) => {
    if (item.kind !== 'assistant') return item;
    const content = item.content.filter(
      (block) => block.type !== 'thinking' && block.type !== 'redacted_thinking',
    );
    return content.length === item.content.length ? item : { ...item, content };
  });
}

export function withoutImages(result: ResultItem, why: string): ResultItem {
  if (typeof result.content === 'string' || !result.content.some((block) => block.type === 'image'))
    return result;
  return {
    ...result,
    content: [textOf(result.content), `[An image was removed: ${why}.]`].filter(Boolean).join('\n'),
  };
}

export function snapshotOf(
  id: string,
  cause: RewriteCause,
  { system, tools, items }: Conversation,
): Snapshot {
  return { kind: 'snapshot', id, cause, system, tools, items: withoutThinking(items) };
}

/** The handle after a change to part of a conversation. The measured size is kept, less the estimate of what went. */
export function resized(messages: Messages, before: Conversation, after: Snapshot): Messages {
  const estimate = sizeOf(before);
  const freed = minus(estimate, sizeOf(after));
  const tokens = Math.ceil(messages.tokens - freed.tokens * Math.min(1, messages.tokens / estimate.tokens));
  return { ...sizeOf(after), tokens, head: after.id };
}

/** Makes the snapshot the head of the log. */
export function appendSnapshot(
  tx: Db,
  work: Work,
  snapshot: Snapshot,
  change: { before: Messages; after: Messages; how: string[] },
) {
  const { before, after, how } = change;
  const event = {
    type: 'rewritten',
    cause: snapshot.cause,
    how,
    tokensBefore: before.tokens,
    tokensAfter: after.tokens,
  } as const;
  return append(tx, work, { parent: before.head, entries: [snapshot], events: [event] });
}

/** Takes out what the API refused, so that it does not fail every later request too. */
export async function dropRefused(
  work: Work,
  { messages, drop }: ContextInput & { drop: Refused },
): Promise<{ messages: Messages }> {
  const conversation = await work.conversations.at(work.owner.sessionId, messages.head);
  const items = conversation.items.map((item) =>
    drop === 'images' && item.kind === 'result'
      ? withoutImages(item, 'the API refused an image in this conversation')
      : item,
  );
  const snapshot = snapshotOf(work.key, drop, { ...conversation, items });
  const after = resized(messages, conversation, snapshot);
  return commit(work, { messages: after }, (tx) =>
    appendSnapshot(tx, work, snapshot, { before: messages, after, how: [] }),
  );
}
