const RESUME = 'Resume the session';

/** Every way in which a turn ends, and what the user can do about it. */
const NEXT_STEPS = {
  completed: '',
  max_turns: `${RESUME} to go on, or raise --max-turns.`,
  aborted_streaming: `${RESUME} to go on.`,
  aborted_tools: `${RESUME} to go on.`,
  hook_stopped: `${RESUME} once the hook's objection is dealt with.`,
  stop_hook_prevented: `The work is not done. Fix the cause or the hook, then resume the session.`,
  blocking_limit:
    'Shorten the prompt or the instruction files, offer fewer tools, or resume with a larger --context-window or model.',
  prompt_too_long: `${RESUME} with a shorter prompt or a larger model. If the server's window is smaller than it claims, set --context-window.`,
  image_error: `${RESUME} without the image, or with a model that accepts images.`,
  model_error: `Nothing is lost: resume the session to try again.`,
  budget_exhausted: `${RESUME} with a higher --max-budget-usd to go on.`,
  rapid_refill_breaker: `${RESUME} and ask for smaller reads and shorter output, or use a larger context window.`,
  refusal: `Rephrase the request, or resume with another --model.`,
  structured_output_retry_exhausted: `Check that the task can meet the --json-schema, then resume the session.`,
  turn_setup_failed: '',
} as const;

export type TerminalReason = keyof typeof NEXT_STEPS;

export interface Terminal {
  reason: TerminalReason;
  /** Why, in a sentence or two. */
  cause?: string;
}

/** Why the turn ended and what to do next. */
export function explain({ reason, cause }: Terminal): string {
  return [cause, NEXT_STEPS[reason]].filter(Boolean).join(' ');
}
