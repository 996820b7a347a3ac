import { CancellationScope, CancelledFailure, executeChild, isCancellation } from '@temporalio/workflow';
import {
  type LoopInput,
  MAX_TITLE_CHARS,
  WORKFLOW_TASK_TIMEOUT_MS,
  WORKFLOW_TYPE,
} from '../protocol/session.js';
import { type Call, LOCAL_TOOL_NAMES, type ToolOutcome } from '../protocol/steps.js';
import { asSummary, oneLine } from '../protocol/text.js';
import { type InputOf, runActivity, runQuickly } from './activity-calls.js';
import type { Turn } from './turn.js';

export const MAX_CONCURRENT_CALLS = 20;

/** Runs a call as far as it can go without a person or a subagent. */
export async function attemptCall(
  turn: Turn,
  call: Call,
  where: Pick<InputOf<'runTool'>, 'head' | 'phase'>,
): Promise<ToolOutcome> {
  // Neither a local activity nor a cancelled child, which completes as usual, lets an interrupt be felt.
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('Interrupted');
  const input = { turnId: turn.id, key: call.id, ...where };
  if (where.phase === 'early') turn.early.add(call.id);
  const summary = where.phase === 'report' ? `Report of ${call.label}` : call.label;
  const localName = LOCAL_TOOL_NAMES.find((name) => name === call.label.split(':')[0]);
  const outcome = await (call.quick
    ? runQuickly('runTool', summary, input, localName)
    : runActivity('runTool', summary, input));
  turn.early.delete(call.id);
  return outcome;
}

/** Runs a subagent: this same workflow, as a child. Its report, or the lack of one, is then in the store. */
export async function delegate(call: Call, child: Extract<ToolOutcome, { type: 'delegate' }>): Promise<void> {
  const input: LoopInput = { title: call.label, promptId: child.id };
  try {
    await executeChild(WORKFLOW_TYPE, {
      workflowId: child.id,
      args: [input],
      staticSummary: asSummary(oneLine(call.label, MAX_TITLE_CHARS)),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
      // A child takes cancellation as an interrupt: it ends its commands and closes its ledger.
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      parentClosePolicy: 'REQUEST_CANCEL',
    });
  } catch (error) {
    if (isCancellation(error)) throw error;
  }
}
