import { textOf } from '../../protocol/content.js';
import { callIdOf } from '../../protocol/steps.js';
import { clip, oneLine } from '../../protocol/text.js';
import { readEntry } from '../../store/entries.js';
import { publish } from '../../store/events.js';
import { callsOf } from '../../protocol/projection.js';
import { commit } from '../journal.js';
import type { Work } from '../work.js';
import { askAside } from './aside.js';
import { budgetStop } from './meter.js';

const MAX_CALLS = 20;
const MAX_RESULT_CHARS = 300;
const MAX_LABEL_CHARS = 100;
const MAX_TOKENS = 200;
const SYSTEM =
  "You label a coding agent's tool calls for someone who is skimming its progress. Reply with one line of at most eight words, in the past tense, that says what the calls did.";

/** Has the small model label a reply's calls. Nothing in the conversation depends on the label. */
export async function summarizeTools(
  work: Work,
  { replyId }: { replyId: string },
): Promise<{ label: string }> {
  const { db } = work.store;
  const reply = await readEntry(db, replyId);
  if (reply?.kind !== 'assistant' || (await budgetStop(work))) return { label: '' };
  const lines = await Promise.all(
    reply.labels.slice(0, MAX_CALLS).map(async (label, index) => {
      const result = await readEntry(db, callIdOf(replyId, index));
      return `${label}\n${result?.kind === 'result' ? clip(textOf(result.content), MAX_RESULT_CHARS) : ''}`;
    }),
  );
  const items = [{ kind: 'user', id: 'calls', origin: 'note', text: lines.join('\n\n') } as const];
  const answer = await askAside(
    work,
    { conversation: { system: SYSTEM, tools: [], items }, maxTokens: MAX_TOKENS },
    { name: work.turn.config.smallModel, retries: 0 },
  );
  const label = answer.type === 'text' ? oneLine(answer.text, MAX_LABEL_CHARS) : '';
  const event = {
    type: 'tool_summary',
    summary: label,
    toolUseIds: callsOf(reply).map((call) => call.id),
  } as const;
  return commit(work, { label }, (tx) => publish(tx, work.owner, label ? [event] : []));
}
