export type { InlinePrompt, LoopInput, LoopResult } from '../protocol/session.js';
export type { Approval, StopVerdict } from '../protocol/signals.js';
export { queryLoop } from './query-loop.js';
export { approval, interrupt, stopVerdict } from './signals.js';
