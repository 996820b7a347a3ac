import { ApplicationFailure } from '@temporalio/common';

/**
 * This process's attempts, by turn. Temporal delivers a cancellation with the next heartbeat, up to a second
 * later; through this, the end of a turn stops the work here at once.
 */
export class Running {
  readonly #turns = new Map<string, Set<AbortController>>();

  /** Returns the function that takes the attempt off the list. */
  add(turnId: string, controller: AbortController): () => void {
    const attempts = this.#turns.get(turnId) ?? new Set();
    this.#turns.set(turnId, attempts.add(controller));
    return () => {
      attempts.delete(controller);
      if (attempts.size === 0) this.#turns.delete(turnId);
    };
  }

  abortOthers(turnId: string, own: AbortSignal): void {
    for (const controller of this.#turns.get(turnId) ?? []) {
      if (controller.signal === own) continue;
      controller.abort(
        ApplicationFailure.create({ message: 'The turn has ended.', nonRetryable: true, category: 'BENIGN' }),
      );
    }
  }
}
