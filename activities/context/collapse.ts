import { PRESSURE, minus, pressureOf } from '../../protocol/pressure.js';
import type { Messages } from '../../protocol/state.js';
import { hasHooks } from '../hooks/fire.js';
import { commit, part, recorded } from '../journal.js';
import type { Work } from '../work.js';
import { type ContextInput, appendSnapshot, snapshotOf } from './rewrite.js';
import { sizeOf, sizeOfItems } from './size.js';
import { cutKeeping, summaryItem, survivorsOf } from './span.js';
import { summarize } from './summarize.js';

/** The share of the context that stays as it is when a collapse is staged. It grows until the commit. */
const TAIL_SHARE = 0.15;
/** Compaction takes the place of a collapse that fails, and the turn may be waiting to learn which it will be. */
const RETRIES = 1;

/** A summary of the conversation up to and including one item. */
interface Staged {
  through: string;
  summary: string;
}

/** Summarises the older rounds beside the turn. It changes nothing that the model sees. */
export async function stageCollapse(
  work: Work,
  { messages, usableTokens }: ContextInput,
): Promise<{ staged: boolean }> {
  if (await recorded(part(work, 'staged'))) return { staged: true };
  // People rely on PreCompact to save or protect what a summary replaces, so only compaction may replace it.
  if (hasHooks(work, 'PreCompact', 'auto')) return { staged: false };
  const conversation = await work.conversations.at(work.owner.sessionId, messages.head);
  const { items } = conversation;
  const cut = cutKeeping(items, TAIL_SHARE, usableTokens);
  const span = items.slice(0, cut);
  const survivors = await survivorsOf({
    id: work.key,
    items,
    cut,
    usableTokens,
    sessionDir: work.turn.sessionDir,
  });
  const gain = pressureOf(minus(sizeOfItems(span), sizeOfItems(survivors)), usableTokens);
  const through = span.at(-1)?.id;
  if (through === undefined || gain < 2 * PRESSURE.worthwhile) return { staged: false };
  const summary = await summarize(work, { ...conversation, items: span }, usableTokens, RETRIES);
  if (summary.type === 'stop') return { staged: false };
  await commit<Staged>(part(work, 'staged'), { through, summary: summary.text });
  return { staged: true };
}

/** Puts a staged summary in the place of its span. */
export async function commitCollapse(
  work: Work,
  { messages, usableTokens, staged: key }: ContextInput & { staged: string },
): Promise<{ messages: Messages }> {
  const conversation = await work.conversations.at(work.owner.sessionId, messages.head);
  const { items } = conversation;
  const staged = await recorded<Staged>(part({ ...work, key }, 'staged'));
  const cut = items.findIndex((item) => item.id === staged?.through) + 1;
  // A compaction or a reset has taken the span away.
  if (!staged || cut === 0) return { messages };
  const replacing = { id: work.key, items, cut, usableTokens, sessionDir: work.turn.sessionDir };
  const kept = [
    ...(await survivorsOf(replacing)),
    summaryItem(replacing, staged.summary),
    ...items.slice(cut),
  ];
  const snapshot = snapshotOf(work.key, 'collapse', { ...conversation, items: kept });
  const after = { ...sizeOf(snapshot), head: snapshot.id };
  return commit(work, { messages: after }, (tx) =>
    appendSnapshot(tx, work, snapshot, { before: messages, after, how: [] }),
  );
}
