import type { Effects } from '../../protocol/content.js';
import { plural } from '../../protocol/text.js';
import { workingMemoryOf } from '../context/working-memory.js';
import { taskReport, waitForTasks } from '../jobs/tasks.js';
import { notices, tell } from '../journal.js';
import type { Work } from '../work.js';

export async function runningTasks(work: Work, head: string): Promise<Map<string, string>> {
  return workingMemoryOf((await work.conversations.at(work.owner.sessionId, head)).items).tasks;
}

/** What the model has yet to hear of background commands that have ended. */
export async function taskNews(
  { turn }: Work,
  ids: Iterable<string>,
): Promise<{ text: string; effects: Effects }[]> {
  const reports = await Promise.all(
    [...ids].map(async (id) => ({ id, text: await taskReport(turn.sessionDir, id) })),
  );
  return reports.flatMap(({ id, text }) =>
    text === undefined ? [] : [{ text, effects: { taskEnded: id } }],
  );
}

/** Waits, with no model call, until one of the agent's background commands has ended. */
export async function awaitTasks(work: Work, { head }: { head: string }): Promise<void> {
  const tasks = await runningTasks(work, head);
  const text = `Waiting for ${plural(tasks.size, 'background command')}: ${[...tasks.values()].join('; ')}`;
  if (work.number === 1) await tell(work, notices([text]));
  await waitForTasks(work.turn.sessionDir, [...tasks.keys()], work.signal);
}
