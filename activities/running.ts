import { ApplicationFailure } from '@temporalio/common';
import { unlessAborted } from './mcp/abort.js';

/**
 * This process's attempts, by turn. Temporal delivers a cancellation with the next heartbeat, up to a second
 * later; through this, the end of a turn stops the work here at once.
 */
export class Running {
  readonly #turns = new Map<string, Set<AbortController>>();
  readonly #busy = new Map<string, Promise<unknown>>();

  /** Returns the function that takes the attempt off the list. */
  add(turnId: string, controller: AbortController): () => void {
    const attempts = this.#turns.get(turnId) ?? new Set();
    this.#turns.set(turnId, attempts.add(controller));
    return () => {
      attempts.delete(controller);
      if (attempts.size === 0) this.#turns.delete(turnId);
    };
  }

  /**
   * Runs one attempt at a key at a time. A worker that wakes from a freeze has both the attempt that Temporal gave
   * up on and its retry, and each would find the journal empty and ask the model.
   */
  async alone<T>({ key, signal }: { key: string; signal: AbortSignal }, run: () => Promise<T>): Promise<T> {
    for (let other; (other = this.#busy.get(key));) await unlessAborted(Promise.allSettled([other]), signal);
    const own = run().finally(() => this.#busy.delete(key));
    this.#busy.set(key, own);
    return own;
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
