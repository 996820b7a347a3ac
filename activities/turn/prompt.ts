import type { UserItem } from '../../protocol/log.js';
import type { StoredTurn } from '../../store/turns.js';
import { fireHooks } from '../hooks/fire.js';
import { part } from '../journal.js';
import type { Work } from '../work.js';
import { reminder } from './system-prompt.js';

export function noteItem(id: string, text: string): UserItem {
  return { kind: 'user', id, origin: 'note', text: reminder(text) };
}

/** A prompt and what the UserPromptSubmit hooks add to it, or their objection. */
export async function submitPrompt(
  work: Work,
  { id, prompt, delegation }: StoredTurn,
  head: string | undefined,
): Promise<{ items: UserItem[]; objection?: string }> {
  const item: UserItem = { kind: 'user', id: `${work.key}-${id}`, origin: 'prompt', text: prompt };
  if (delegation) return { items: [item] };
  const hooks = await fireHooks(part(work, id), 'UserPromptSubmit', { prompt }, { head });
  const objection = hooks.stop ?? (hooks.blocks.join('\n') || undefined);
  if (objection !== undefined)
    return { items: [], objection: `A UserPromptSubmit hook blocked the prompt: ${objection}` };
  return { items: [...hooks.context.map((text, index) => noteItem(`${item.id}-${index}`, text)), item] };
}
