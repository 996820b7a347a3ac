import type { Item, UserItem } from '../../protocol/log.js';
import { NO_SIZE, plus, pressureOf } from '../../protocol/pressure.js';
import { saveOutput } from './offload.js';
import { sizeOfItem } from './size.js';
import { workingMemoryOf } from './working-memory.js';

/** The share of the context that the user's earlier messages may keep, word for word. */
const PROMPTS_SHARE = 0.3;

function isPrompt(item: Item): item is UserItem {
  return item.kind === 'user' && item.origin === 'prompt';
}

/** A conversation can be cut anywhere but between a call and its result. */
function cutsOf(items: readonly Item[]): number[] {
  return [...items.entries()].flatMap(([index, item]) => (item.kind === 'result' ? [] : [index]));
}

/** The latest cut: the newest prompt stays if the model has yet to answer it. */
export function lastCut(items: readonly Item[]): number {
  const lastReply = items.findLastIndex((item) => item.kind === 'assistant');
  const lastPrompt = items.findLastIndex(isPrompt);
  return lastPrompt > lastReply ? lastPrompt : items.length;
}

/** The cut that keeps the longest tail within `share` of the context, and at least one reply before it. */
export function cutKeeping(items: readonly Item[], share: number, usableTokens: number): number {
  const firstReply = items.findIndex((item) => item.kind === 'assistant');
  const cuts = new Set(cutsOf(items));
  let cut = lastCut(items);
  let tail = NO_SIZE;
  for (const [index, item] of [...items.entries()].toReversed()) {
    tail = plus(tail, sizeOfItem(item));
    if (firstReply < 0 || index <= firstReply || pressureOf(tail, usableTokens) > share) break;
    if (cuts.has(index)) cut = Math.min(cut, index);
  }
  return cut;
}

export interface Replacing {
  /** Names the new items and files. */
  id: string;
  items: readonly Item[];
  cut: number;
  usableTokens: number;
  sessionDir: string;
}

/** The newest prompt always fits; then the first, which is usually the task; then the newer before the older. */
function promptsThatFit({ items, cut, usableTokens }: Replacing): Set<Item> {
  const newest = items.findLast(isPrompt);
  const [first, ...later] = items.slice(0, cut).filter(isPrompt);
  const kept = new Set<Item>(newest ? [newest] : []);
  let size = NO_SIZE;
  for (const prompt of first ? [first, ...later.toReversed()] : []) {
    const grown = plus(size, sizeOfItem(prompt));
    if (prompt === newest || pressureOf(grown, usableTokens) > PROMPTS_SHARE) continue;
    kept.add(prompt);
    size = grown;
  }
  return kept;
}

/** What outlives the span before the cut, word for word: standing instructions and the user's own messages. */
export async function survivorsOf(replacing: Replacing): Promise<Item[]> {
  const { id, items, cut, sessionDir } = replacing;
  const span = items.slice(0, cut);
  const standing = new Map(
    items.flatMap((item) => (item.kind === 'user' && item.origin === 'standing' ? [[item.topic, item]] : [])),
  );
  const kept = new Set([...standing.values(), ...promptsThatFit(replacing)]);
  const survivors = span.filter((item) => kept.has(item));
  const lost = span.filter(isPrompt).filter((prompt) => !kept.has(prompt));
  if (lost.length === 0) return survivors;
  const earlier = standing.get('earlier-prompts');
  const texts = [...(earlier ? [earlier] : []), ...lost].map((item) => item.text);
  const path = await saveOutput(sessionDir, `${id}-prompts`, texts.join('\n\n---\n\n'));
  const text = `Earlier messages from the user, which no longer fit here, are in ${path} .`;
  const pointer: UserItem = {
    kind: 'user',
    id: `${id}-prompts`,
    origin: 'standing',
    topic: 'earlier-prompts',
    text,
  };
  return [pointer, ...survivors.filter((item) => item !== earlier)];
}

/** The item that stands for the span. It carries on the todo list, the shell's folder and the running commands. */
export function summaryItem({ id, items, cut }: Replacing, summary: string): UserItem {
  const { cwd, todos, tasks } = workingMemoryOf(items.slice(0, cut));
  const list = (title: string, lines: string[]) =>
    lines.length > 0 && `${title}\n${lines.map((line) => `- ${line}`).join('\n')}`;
  const text = [
    "The earlier part of this conversation was replaced by the summary below; the user's own messages above are unchanged. Carry on from here without repeating finished work. Read a file again before you edit it.",
    summary && `<summary>\n${summary}\n</summary>`,
    list(
      'Your todo list at that point:',
      todos.map((todo) => `[${todo.status}] ${todo.content}`),
    ),
    list(
      'Background commands that were running:',
      [...tasks].map(([task, label]) => `${task}: ${label}`),
    ),
    cwd && `The shell was in ${cwd}`,
  ];
  const carried = { cwd, todos, tasks: Object.fromEntries(tasks) };
  return {
    kind: 'user',
    id: `${id}-summary`,
    origin: 'summary',
    text: text.filter(Boolean).join('\n\n').toWellFormed(),
    carried,
  };
}
