import type { Message } from '../../protocol/content.js';
import type { Item } from '../../protocol/log.js';
import { project } from '../../protocol/projection.js';

/** Enough for the last two user messages, which a request may change. */
const OPEN_ROUNDS = 3;

/** By a round's first item. Each is the JSON of its messages, with a comma after each. */
const encoded = new WeakMap<Item, { items: Item[]; json: Buffer }>();

/** A round is a reply and all that follows it. Its messages depend on no other item. */
function roundsOf(items: readonly Item[]): [Item, ...Item[]][] {
  const rounds: [Item, ...Item[]][] = [];
  for (const item of items) {
    if (item.kind === 'assistant' || rounds.length === 0) rounds.push([item]);
    else rounds.at(-1)?.push(item);
  }
  return rounds;
}

function jsonOf(items: [Item, ...Item[]]): Buffer {
  const known = encoded.get(items[0]);
  if (known?.items.length === items.length && known.items.every((item, index) => item === items[index]))
    return known.json;
  const json = Buffer.from(
    project(items)
      .map((message) => `${JSON.stringify(message)},`)
      .join(''),
  );
  encoded.set(items[0], { items, json });
  return json;
}

/**
 * The pieces of the JSON array of the items' messages, after `amend` has seen the last few. Each step sends the whole
 * conversation again, so what is older is encoded only once.
 */
export function messagesJson(items: readonly Item[], amend: (last: Message[]) => Message[]): Buffer[] {
  const rounds = roundsOf(items);
  const last = JSON.stringify(amend(project(rounds.splice(-OPEN_ROUNDS).flat())));
  return [Buffer.from('['), ...rounds.map(jsonOf), Buffer.from(last.slice(1))];
}
