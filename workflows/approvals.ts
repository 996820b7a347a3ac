import type { Answer, Waiting } from '../protocol/requests.js';
import type { State } from '../protocol/state.js';
import type { Call } from '../protocol/steps.js';
import { runQuickly, summaryOf } from './activity-calls.js';
import type { Turn } from './turn.js';

/** Records the answer, which takes the request out of the inbox, and returns the answer that stands. */
export async function settle(turn: Turn, request: Waiting, answer: Answer): Promise<Answer> {
  turn.mailbox.forget([request.id]);
  const input = { turnId: turn.id, key: request.id, answer };
  const settled = await runQuickly('settleRequest', `${answer.decision}: ${request.label}`, input);
  turn.board.showSettled(request.id);
  return settled;
}

/** The questions of one reply. They are asked together, and each is settled as soon as its own answer comes. */
export class Approvals {
  readonly #asked = new Map<string, Promise<void>>();
  #asking: Promise<void> = Promise.resolve();

  constructor(
    private readonly turn: Turn,
    private readonly state: State,
    private readonly calls: Call[],
  ) {}

  async answered(call: Call, head: string): Promise<void> {
    this.#asking = this.#asking.then(() =>
      this.#asked.has(call.id) ? undefined : this.#askFrom(call, head),
    );
    await this.#asking;
    await this.#asked.get(call.id);
  }

  has(call: Call): boolean {
    return this.#asked.has(call.id);
  }

  async #askFrom(first: Call, head: string): Promise<void> {
    const { turn } = this;
    const rest = this.calls.slice(this.calls.indexOf(first)).filter((call) => !this.#asked.has(call.id));
    const ids = rest.map((call) => call.id);
    turn.mailbox.expect('approval', ids);
    // A regular activity: its place in the history is certain before anyone can see a request and answer it.
    const summary = `Ask a person (see User Metadata): ${first.label}`;
    const requests = await turn.run('askPeople', summary, { head, calls: ids });
    turn.mailbox.forget(ids.filter((id) => !requests.some((request) => request.id === id)));
    turn.announce(requests);
    for (const request of requests) {
      const settled = this.#collect(request);
      // An interrupt can come before its call gets to wait for it.
      settled.catch(() => {});
      this.#asked.set(request.id, settled);
    }
  }

  async #collect(request: Waiting): Promise<void> {
    const ms = this.state.toolUseContext.limits.approvalTimeoutMs;
    const timeout =
      ms === undefined ? undefined : { ms, summary: summaryOf(`Deny unless answered: ${request.label}`) };
    await settle(this.turn, request, await this.turn.mailbox.waitForAnswer(request.id, timeout));
  }
}
