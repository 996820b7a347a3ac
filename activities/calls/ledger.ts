import { textOf } from '../../protocol/content.js';
import { callIdOf } from '../../protocol/steps.js';
import { abandonHooks } from '../hooks/run-hooks.js';
import { recorded } from '../journal.js';
import { type ToolOutput, failure } from '../tools/tool.js';
import type { Work } from '../work.js';
import { type LoadedCall, claimCall, contextOf, loadCall } from './call.js';
import { OUTCOME_UNKNOWN, savedOutput } from './execute.js';
import { recordResult } from './record.js';
import { validate } from './screen.js';

/** Ends a call that has no result, keeps it from ever starting, and says how far it got. */
async function endCall(work: Work, call: LoadedCall, why: string): Promise<ToolOutput> {
  const notRun = failure(`${why} before this call finished. It changed nothing.`);
  const [{ intent }, saved] = await Promise.all([
    claimCall(work, { never: true }),
    savedOutput(work),
    abandonHooks(work.turn.sessionDir, `${work.key}.`),
  ]);
  if (saved) return saved;
  if (intent.never) return notRun;
  const valid = validate(work, call, intent.input);
  if ('type' in valid || !valid.tool.abandon) return failure(`${why}. ${OUTCOME_UNKNOWN}`);
  const output = await valid.tool.abandon(valid.input, contextOf(work, call, intent));
  if (!output) return notRun;
  return output.isError ? { ...output, content: `${why}. ${textOf(output.content)}` } : output;
}

/** Gives each call of the last reply a result if it has none, and returns the head that follows them. */
export async function closeLedger(work: Work, head: string, why: string): Promise<string> {
  const { items } = await work.conversations.at(work.owner.sessionId, head);
  const reply = items.at(-1);
  if (reply?.kind !== 'assistant' || reply.id !== head) return head;
  const ids = reply.labels.map((_, index) => callIdOf(reply.id, index));
  await Promise.all(
    ids.map(async (key) => {
      const own = { ...work, key };
      if (await recorded(own)) return;
      const call = { ...(await loadCall(own, head)), isLast: false };
      await recordResult(own, call, { output: await endCall(own, call, why) });
    }),
  );
  return ids.at(-1) ?? head;
}

/** Ends a call that started for a reply that was never stored. It gets no result, as no message holds it. */
export async function abandonEarly(work: Work, head: string): Promise<void> {
  if (await recorded(work)) return;
  const call = await loadCall(work, head, 'early').catch(() => undefined);
  if (call) await endCall(work, call, 'The reply was discarded');
}
