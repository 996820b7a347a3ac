import type { Item } from '../../protocol/log.js';
import { NO_SIZE, PRESSURE, pressureOf } from '../../protocol/pressure.js';
import type { Compacted } from '../../protocol/steps.js';
import { fireHooks } from '../hooks/fire.js';
import { commit, part, recorded, tell } from '../journal.js';
import type { Work } from '../work.js';
import type { Conversation } from './conversation.js';
import { type ContextInput, appendSnapshot, snapshotOf } from './rewrite.js';
import { sizeOf, sizeOfItems } from './size.js';
import { type Replacing, cutKeeping, lastCut, summaryItem, survivorsOf } from './span.js';
import { summarize } from './summarize.js';
import { Draft, applyBudget } from './trim.js';

/** The share of the context, and of the conversation, that the newest rounds may keep. */
const TAIL_SHARE = 0.2;
const TAIL_SHARE_OF_CONVERSATION = 0.25;

interface Plan {
  replacing: Replacing;
  survivors: Item[];
  /** What is left without any summary. */
  floor: Conversation;
}

/** The newest rounds stay, with their results moved to files if need be, unless even that is too much. */
async function planOf(work: Work, conversation: Conversation, usableTokens: number): Promise<Plan> {
  const { sessionDir } = work.turn;
  const draft = new Draft(conversation.items, usableTokens, NO_SIZE);
  await applyBudget(draft, sessionDir, TAIL_SHARE / 2);
  const { items } = draft;
  const share = Math.min(
    TAIL_SHARE,
    TAIL_SHARE_OF_CONVERSATION * pressureOf(sizeOfItems(conversation.items), usableTokens),
  );
  const planAt = async (cut: number): Promise<Plan> => {
    // What is summarised is summarised from the results themselves, not from their previews.
    const replacing = {
      id: work.key,
      items: [...conversation.items.slice(0, cut), ...items.slice(cut)],
      cut,
      usableTokens,
      sessionDir,
    };
    const survivors = await survivorsOf(replacing);
    return { replacing, survivors, floor: { ...conversation, items: [...survivors, ...items.slice(cut)] } };
  };
  const plan = await planAt(cutKeeping(items, share, usableTokens));
  return pressureOf(sizeOf(plan.floor), usableTokens) < PRESSURE.high ? plan : planAt(lastCut(items));
}

function stuck(left: Conversation, usableTokens: number): Compacted {
  const tokens = (origin: string) =>
    sizeOfItems(left.items.filter((item) => item.kind === 'user' && item.origin === origin)).tokens;
  const parts = `${sizeOf({ ...left, items: [] }).tokens} for the system prompt and tools, ${tokens('standing')} for instruction files, ${tokens('prompt')} for your messages`;
  const cause = `Compaction cannot make room: of ${usableTokens} usable tokens, about ${sizeOf(left).tokens} must stay (${parts}).`;
  return { type: 'stop', terminal: { reason: 'blocking_limit', cause } };
}

/** The last resort: one summary in place of all but the newest rounds. It is not paid for unless it can help. */
export async function compactContext(
  work: Work,
  { messages, usableTokens, trigger }: ContextInput & { trigger: 'auto' | 'reactive' },
): Promise<Compacted> {
  const conversation = await work.conversations.at(work.owner.sessionId, messages.head);
  const { replacing, survivors, floor } = await planOf(work, conversation, usableTokens);
  const span = replacing.items.slice(0, replacing.cut);
  const hasRounds = span.some(
    (item) => item.kind === 'assistant' || (item.kind === 'user' && item.origin === 'summary'),
  );
  const floorPressure = pressureOf(sizeOf(floor), usableTokens);
  if (floorPressure >= (hasRounds ? PRESSURE.critical : 1)) return stuck(floor, usableTokens);
  if (!hasRounds && span.every((item) => survivors.includes(item))) return { type: 'skipped' };

  const hooks = await fireHooks(
    part(work, 'pre'),
    'PreCompact',
    { trigger: 'auto', custom_instructions: null },
    { subject: 'auto', head: messages.head },
  );
  const objection = hooks.stop ?? hooks.blocks[0];
  if (objection !== undefined) {
    return {
      type: 'stop',
      terminal: {
        reason: 'hook_stopped',
        cause: `The context is full, and a PreCompact hook blocked compaction: ${objection}`,
      },
    };
  }
  const summary = hasRounds
    ? await summaryOnce(part(work, 'summary'), { ...conversation, items: span }, usableTokens)
    : undefined;
  if (summary?.type === 'stop') return summary;
  const restarted = await fireHooks(
    part(work, 'start'),
    'SessionStart',
    { source: 'compact' },
    { subject: 'compact', head: messages.head },
  );

  const text = [summary?.text, ...restarted.context].filter(Boolean).join('\n\n');
  const items = [
    ...survivors,
    ...(text ? [summaryItem(replacing, text)] : []),
    ...replacing.items.slice(replacing.cut),
  ];
  const snapshot = snapshotOf(work.key, 'compact', { ...conversation, items });
  const after = { ...sizeOf(snapshot), head: snapshot.id };
  if (pressureOf(after, usableTokens) >= 1) return stuck(snapshot, usableTokens);
  return commit<Compacted>(work, { type: 'compacted', messages: after }, (tx) =>
    appendSnapshot(tx, work, snapshot, { before: messages, after, how: [trigger] }),
  );
}

async function summaryOnce(
  work: Work,
  span: Conversation,
  usableTokens: number,
): ReturnType<typeof summarize> {
  const earlier = await recorded<Awaited<ReturnType<typeof summarize>>>(work);
  if (earlier) return earlier;
  if (work.number === 1)
    await tell(work, [{ type: 'notice', text: 'Summarising the conversation to make room.' }]);
  return commit(work, await summarize(work, span, usableTokens));
}
