import { defineSignal } from '@temporalio/workflow';
import { type Approval, SIGNALS, type StopVerdict } from '../protocol/signals.js';

/** Answers an approval or a question. */
export const approval = defineSignal<[Approval]>(SIGNALS.approval);
/** Answers a stop gate. Stop hooks use it too. */
export const stopVerdict = defineSignal<[StopVerdict]>(SIGNALS.stopVerdict);
/** Ends the running turn. */
export const interrupt = defineSignal(SIGNALS.interrupt);
