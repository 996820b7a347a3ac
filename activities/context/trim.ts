import { textOf } from '../../protocol/content.js';
import type { Item, ResultItem } from '../../protocol/log.js';
import { PRESSURE, minus, plus, pressureOf } from '../../protocol/pressure.js';
import type { Messages, Size } from '../../protocol/state.js';
import { callIdOf } from '../../protocol/steps.js';
import { commit } from '../journal.js';
import type { Work } from '../work.js';
import { offload } from './offload.js';
import { callsOf } from '../../protocol/projection.js';
import {
  type ContextInput,
  appendSnapshot,
  resized,
  snapshotOf,
  withoutImages,
  withoutThinking,
} from './rewrite.js';
import { sizeOfItem, sizeOfItems } from './size.js';

/** The share of the context that one old result may take, and that the newest round's results may take together. */
const RESULT_SHARE = 0.2;
const ROUND_SHARE = 0.5;
/** Below this, a stub would be no shorter. */
const MIN_CLEARED_BYTES = 300;
/** Their results are instructions or reports, and cannot be had again by calling again. */
const NEVER_CLEARED = ['Agent', 'AskUserQuestion', 'Skill'];

/** A conversation whose results are being replaced. */
export class Draft {
  readonly items: Item[];
  #size: Size;

  constructor(
    items: readonly Item[],
    private readonly usableTokens: number,
    /** What the request holds besides the items. */
    rest: Size,
  ) {
    this.items = withoutThinking(items);
    this.#size = plus(rest, sizeOfItems(this.items));
  }

  get relieved(): boolean {
    return this.share(this.#size) <= PRESSURE.relieved;
  }

  /** Trimming removes no message, so their count is no reason to go on with it. */
  share(size: Size): number {
    return pressureOf({ ...size, count: 0 }, this.usableTokens);
  }

  /** Oldest first. The model has not yet seen the `newest`. */
  results(which: 'older' | 'newest'): [number, ResultItem][] {
    const lastReply = this.items.findLastIndex((item) => item.kind === 'assistant');
    return [...this.items.entries()].flatMap(([index, item]) =>
      item.kind === 'result' && index > lastReply === (which === 'newest') ? [[index, item]] : [],
    );
  }

  replace([index, result]: [number, ResultItem], content: ResultItem['content']): void {
    const replacement = { ...result, content, trimmed: true };
    this.items[index] = replacement;
    this.#size = plus(minus(this.#size, sizeOfItem(result)), sizeOfItem(replacement));
  }
}

/** Moves results that are too large for the context into files. */
export async function applyBudget(draft: Draft, sessionDir: string, roundShare = ROUND_SHARE): Promise<void> {
  const save = async (entry: [number, ResultItem]) => {
    const [, result] = entry;
    const text = textOf(withoutImages(result, 'there was no room for it; Read fewer at a time').content);
    draft.replace(entry, await offload(sessionDir, `${result.id}-whole`, text));
  };
  const share = ([, result]: [number, ResultItem]) => draft.share(sizeOfItem(result));
  for (const entry of draft.results('older'))
    if (share(entry) > RESULT_SHARE && !entry[1].trimmed) await save(entry);
  const newest = draft.results('newest').toSorted((a, b) => share(b) - share(a));
  let round = sizeOfItems(newest.map(([, result]) => result));
  for (const entry of newest) {
    if (draft.share(round) <= roundShare) return;
    if (!entry[1].trimmed) await save(entry);
    round = minus(round, sizeOfItem(entry[1]));
  }
}

function clearable([, result]: [number, ResultItem]): boolean {
  return sizeOfItem(result).bytes > MIN_CLEARED_BYTES;
}

/** Drops the reads that a later read of the same lines has superseded. */
function snip(draft: Draft): void {
  const seen = new Set<string>();
  const newest = draft.results('newest');
  for (const entry of [...draft.results('older'), ...newest].toReversed()) {
    const file = entry[1].effects?.find((effects) => effects.file?.view !== undefined)?.file;
    if (!file || entry[1].trimmed) continue;
    const view = `${file.view}:${file.path}`;
    if (seen.has(view) && clearable(entry))
      draft.replace(entry, '[Superseded by a later Read of this file.]');
    seen.add(view);
  }
}

/** Clears old results, oldest first, until there is room. */
function microcompact(draft: Draft): void {
  const kept = new Set(
    draft.items.flatMap((item) =>
      item.kind === 'assistant'
        ? callsOf(item).flatMap((call, index) =>
            NEVER_CLEARED.includes(call.name) ? [callIdOf(item.id, index)] : [],
          )
        : [],
    ),
  );
  for (const entry of draft.results('older')) {
    if (draft.relieved) return;
    if (clearable(entry) && !kept.has(entry[1].id))
      draft.replace(entry, '[Old result cleared to make room.]');
  }
}

/** The stages that need no model, cheapest first. A gain too small to pay for the lost cache is not taken. */
export async function trimContext(
  work: Work,
  { messages, usableTokens }: ContextInput,
): Promise<{ messages: Messages }> {
  const conversation = await work.conversations.at(work.owner.sessionId, messages.head);
  const draft = new Draft(conversation.items, usableTokens, minus(messages, sizeOfItems(conversation.items)));
  const stages = {
    budget: () => applyBudget(draft, work.turn.sessionDir),
    snip: () => snip(draft),
    microcompact: () => microcompact(draft),
  };
  const how: string[] = [];
  for (const [name, stage] of Object.entries(stages)) {
    const before = [...draft.items];
    if (!draft.relieved) await stage();
    if (draft.items.some((item, index) => item !== before[index])) how.push(name);
  }
  const snapshot = snapshotOf(work.key, 'trim', { ...conversation, items: draft.items });
  const after = resized(messages, conversation, snapshot);
  if (pressureOf(messages, usableTokens) - pressureOf(after, usableTokens) < PRESSURE.worthwhile)
    return { messages };
  return commit(work, { messages: after }, (tx) =>
    appendSnapshot(tx, work, snapshot, { before: messages, after, how }),
  );
}
