import type { SessionEvent } from '../../protocol/events.js';
import type { UserItem } from '../../protocol/log.js';
import type { Note } from '../../protocol/notes.js';
import { plus } from '../../protocol/pressure.js';
import type { Messages } from '../../protocol/state.js';
import { readTurn, updateTurn } from '../../store/turns.js';
import { sizeOfItems } from '../context/size.js';
import { append, commit, notices, recorded } from '../journal.js';
import type { StopHooksOutcome } from '../people/stop-hooks.js';
import { STRUCTURED_OUTPUT } from '../tools/structured-output.js';
import type { Work } from '../work.js';
import { noteItem, submitPrompt } from './prompt.js';
import { runningTasks, taskNews } from './tasks.js';

async function wordingOf(work: Work, note: Exclude<Note, { type: 'prompt' | 'tasks' }>): Promise<string> {
  switch (note.type) {
    case 'cut':
      return note.call
        ? 'Your reply hit the output limit in the middle of a tool call, so none of its calls ran. Make them again in smaller pieces, such as a short Write followed by Edits. Do not apologize or recap.'
        : 'Your reply hit the output limit. Continue from exactly where it was cut, even mid-word. Do not apologize, recap or repeat.';
    case 'empty':
      return 'Your last reply was empty. Continue the work, or give your final answer.';
    case 'malformed':
      return 'Your last reply did not fit the required format and was discarded; no tool ran. Try again.';
    case 'paused':
      return 'Continue.';
    case 'structured_output':
      return `Give your final answer by calling the ${STRUCTURED_OUTPUT} tool.`;
    case 'token_budget':
      return `You have used ${note.spent} of the ${note.budget} output tokens set aside for this task. Keep working on it: go deeper, check more, and do not sum up yet.`;
    case 'veto': {
      const hooks =
        note.gate === undefined ? await recorded<StopHooksOutcome>({ ...work, key: note.id }) : undefined;
      const who = note.gate === undefined ? 'A Stop hook' : `The reviewer "${note.gate}"`;
      return `${who} does not accept that the work is done. Deal with this, then answer again:\n${hooks?.veto ?? (note.reason || 'No reason was given.')}`;
    }
  }
}

/** Notes on the background commands whose end the model has not heard of, and how many still run. */
export async function taskNotes(
  work: Work,
  head: string | undefined,
): Promise<{ items: UserItem[]; tasks: number }> {
  const running = head === undefined ? [] : [...(await runningTasks(work, head)).keys()];
  const items = (await taskNews(work, running)).map(({ text, effects }, index) => ({
    ...noteItem(`${work.key}-task-${index}`, text),
    effects: [effects],
  }));
  return { items, tasks: running.length - items.length };
}

/** Appends news for the model: a transition's note, prompts that join the turn, and commands that have ended. */
export async function addNotes(
  work: Work,
  { messages, notes }: { messages: Messages; notes: Note[] },
): Promise<{ messages: Messages; tasks: number }> {
  const { items, tasks } = await taskNotes(work, messages.head);
  const { items: before } = await work.conversations.at(work.owner.sessionId, messages.head);
  const events: SessionEvent[] = [];
  const joined: string[] = [];
  for (const note of notes) {
    if (note.type === 'tasks') continue;
    if (note.type !== 'prompt') {
      items.push(noteItem(`${work.key}-${note.type}`, await wordingOf(work, note)));
      continue;
    }
    const stored = await readTurn(work.store.db, note.id);
    if (stored?.sessionId !== work.owner.sessionId) continue;
    // A reset brings back the signal of a prompt that had joined this turn, and takes its entry away.
    const isUndone =
      stored.state === 'steered' &&
      stored.claimedBy === work.turn.id &&
      !before.some((item) => item.id.endsWith(`-${note.id}`));
    if (stored.state !== 'queued' && !isUndone) continue;
    const { items: added, objection } = await submitPrompt(work, stored, messages.head);
    items.push(...added);
    events.push(
      { type: 'steered', promptId: note.id },
      ...notices(objection === undefined ? [] : [objection]),
    );
    joined.push(note.id);
  }
  // A request must end with a user message, even when the commands' news has come to nothing.
  if (
    items.length === 0 &&
    before.at(-1)?.kind === 'assistant' &&
    notes.some((note) => note.type === 'tasks')
  )
    items.push(noteItem(`${work.key}-none`, 'There is nothing new. Give your final answer again.'));
  const after = { ...plus(messages, sizeOfItems(items)), head: items.at(-1)?.id ?? messages.head };
  return commit(work, { messages: after, tasks }, async (tx) => {
    for (const id of joined) await updateTurn(tx, id, { state: 'steered', claimed_by: work.turn.id });
    await append(tx, work, { parent: messages.head, entries: items, events });
  });
}
