import { SIGNALS, type StopVerdict } from '../../protocol/signals.js';
import { clip, redact } from '../../protocol/text.js';
import { fireHooks } from '../hooks/fire.js';
import { transcriptPathOf } from '../hooks/transcript.js';
import { commit, part } from '../journal.js';
import { answerOf } from '../turn/result.js';
import type { Work } from '../work.js';

/** The history gets a preview. The model gets the whole reason, from the journal. */
const MAX_REASON_CHARS = 300;

export interface StopHooksOutcome {
  veto?: string;
}

export interface StopHooksInput {
  head: string;
  answer: string[];
  stopHookActive: boolean;
}

/** Runs the Stop hooks and sends their verdict as a signal. A retry sends it again, and the repeat changes nothing. */
export async function runStopHooks(
  work: Work,
  { head, answer, stopHookActive }: StopHooksInput,
): Promise<{ stop?: string }> {
  const { turn, owner } = work;
  const { agentType } = turn.config;
  const fields = {
    stop_hook_active: stopHookActive,
    last_assistant_message: (await answerOf(work.store.db, answer)).text,
  };
  const own = part(work, 'hooks');
  const agent = {
    agent_id: owner.sessionId,
    agent_transcript_path: transcriptPathOf(turn.sessionDir, owner.sessionId),
  };
  const hooks = await (agentType === undefined
    ? fireHooks(own, 'Stop', fields, { head })
    : fireHooks(
        own,
        'SubagentStop',
        { ...fields, ...agent, agent_type: agentType },
        { subject: agentType, head },
      ));
  const { veto } = await commit<StopHooksOutcome>(work, { veto: hooks.blocks.join('\n\n') || undefined });
  const brief = (text: string) => clip(redact(text, turn.modelEnv), MAX_REASON_CHARS);
  const verdict: StopVerdict =
    veto === undefined
      ? { id: work.key, decision: 'accept' }
      : { id: work.key, decision: 'veto', reason: brief(veto) };
  await work.client.workflow.getHandle(work.workflowId).signal(SIGNALS.stopVerdict, verdict);
  return { stop: hooks.stop && brief(hooks.stop) };
}
