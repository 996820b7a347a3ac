import type { ToolDone, ToolOutcome } from '../../protocol/steps.js';
import { UserError } from '../../protocol/user-error.js';
import { readJournal } from '../../store/journal.js';
import { readRequest } from '../../store/requests.js';
import { journalKey } from '../journal.js';
import { AGENT, storeSubagent, subagentIdOf } from '../tools/agent.js';
import { failure } from '../tools/tool.js';
import type { Work } from '../work.js';
import { type Intent, type LoadedCall, claimCall, contextOf, loadCall } from './call.js';
import { execute } from './execute.js';
import { recordResult } from './record.js';
import { type Screened, type Valid, screen, screenAnswered, validate } from './screen.js';

export interface ToolInput {
  /** The conversation before the call: its reply, and the results of earlier batches. */
  head: string;
  /** `early`: the reply is still streaming. `answered`: a person has been asked. `report`: its subagent has ended. */
  phase?: 'early' | 'answered' | 'report';
}

/** Advice for a call that is bound to fail. A check that itself fails leaves the matter to the call. */
function adviceOn(work: Work, call: LoadedCall, { tool, input }: Valid): Promise<string | undefined> {
  return tool.check?.(input, contextOf(work, call)).catch(() => undefined) ?? Promise.resolve(undefined);
}

function resumed(work: Work, call: LoadedCall, { input, notes = [] }: Intent): Screened {
  const valid = validate(work, call, input);
  return 'type' in valid ? valid : { type: 'run', notes, ...valid };
}

async function screenFor(work: Work, call: LoadedCall, phase: ToolInput['phase']): Promise<Screened> {
  const { request, answer } = (phase === 'answered' && (await readRequest(work.store.db, work.key))) || {};
  if (request && answer) return screenAnswered(work, call, { request, answer });
  const screened = await screen(work, call, (valid) => adviceOn(work, call, valid));
  if (screened.type !== 'ask' || phase !== 'answered') return screened;
  return {
    type: 'ended',
    output: failure(
      'What the call touches changed while it was being checked, so it did not run. Make it again.',
    ),
  };
}

/**
 * Takes one call as far as it can go: to its result, to a question for a person, or to a subagent. The policy is
 * enforced here, whatever the workflow asks for. A retry returns the result, or resumes the call that was let through.
 */
export async function runTool(work: Work, { head, phase }: ToolInput): Promise<ToolOutcome> {
  const { intent: earlier, outcome } = await readJournal<ToolDone, Intent>(work.store.db, journalKey(work));
  if (outcome) return outcome;
  if (earlier?.never) throw new UserError('The turn ended before this call started.');
  const call = await loadCall(work, head, phase);
  const screened = earlier ? resumed(work, call, earlier) : await screenFor(work, call, phase).catch(refusal);
  if (screened.type === 'ask') return { type: 'ask' };
  if (screened.type === 'ended') return recordResult(work, call, screened);
  const intent = {
    input: screened.raw === call.block.input ? undefined : screened.raw,
    notes: screened.notes,
  };

  if (screened.tool.name === AGENT && phase !== 'report') {
    const advice = earlier ? undefined : await adviceOn(work, call, screened);
    if (advice !== undefined) return recordResult(work, call, { output: failure(advice) });
    await claimCall(work, intent, (tx) => storeSubagent(tx, work, screened.raw, call.block.id));
    return { type: 'delegate', id: subagentIdOf(work.key) };
  }
  return recordResult(work, call, await execute(work, call, screened, intent));
}

/** A call that cannot be judged, say for a hook's malformed rule, does not run. */
export function refusal(error: unknown): Screened {
  if (!(error instanceof UserError)) throw error;
  return {
    type: 'ended',
    output: failure(`The call could not be checked, so it did not run: ${error.message}`),
  };
}
