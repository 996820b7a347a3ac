/** News for the model between steps. The workflow names it; an activity words and stores it. */
export type Note =
  | { type: 'prompt'; id: string }
  | { type: 'cut'; call: boolean }
  | { type: 'empty' }
  | { type: 'malformed' }
  | { type: 'paused' }
  | { type: 'structured_output' }
  | { type: 'token_budget'; spent: number; budget: number }
  /** A hook's whole reason is in the journal under `id`; `reason` may be clipped. */
  | { type: 'veto'; id: string; gate?: string; reason: string }
  | { type: 'tasks' };
