import { setTimeout as sleep } from 'node:timers/promises';
import type { Request } from '../../protocol/requests.js';
import { printable } from '../../protocol/text.js';
import { messageOf } from '../../protocol/user-error.js';
import { answerRequest } from '../inbox.js';
import type { Link } from '../link.js';
import { describeRequest, howToAnswer } from './request-view.js';
import { paint } from './terminal.js';

const TYPE_AHEAD_MS = 50;

/** Owns standard error while a run is followed: progress is held back while a person is being asked. */
export class Desk {
  readonly #open = new Map<string, AbortController>();
  #queue: Promise<void> = Promise.resolve();
  #held: string[] | undefined;

  constructor(
    private readonly link: Link,
    /** Given when there is a person to ask, and called when they press Ctrl-C. */
    private readonly onCancel: (() => void) | undefined,
  ) {}

  write(text: string): void {
    if (this.#held) this.#held.push(text);
    else process.stderr.write(text);
  }

  raise(request: Request): void {
    if (!this.onCancel)
      return this.write(
        `${paint('yellow', 'Waiting:')} ${describeRequest(request, process.stderr)}\n${howToAnswer(request)}\n`,
      );
    const controller = new AbortController();
    this.#open.set(request.id, controller);
    this.#queue = this.#queue.then(() => this.#ask(request, controller.signal));
  }

  settle(id: string): void {
    this.#open.get(id)?.abort();
    this.#open.delete(id);
  }

  async close(): Promise<void> {
    for (const id of this.#open.keys()) this.settle(id);
    await this.#queue;
  }

  async #ask(request: Request, signal: AbortSignal): Promise<void> {
    const { Cancelled, askInPlace } = await import('./ask-in-place.js');
    if (signal.aborted) return;
    process.stderr.write(`\n${describeRequest(request, process.stderr)}\n`);
    this.#held = [];
    try {
      await dropTypeAhead();
      const reply = await askInPlace(request, signal).finally(() => this.#release());
      if (reply) await answerRequest(this.link, request.id, reply);
      else this.write(`${howToAnswer(request)}\n`);
    } catch (error) {
      if (!(error instanceof Cancelled)) this.write(`${printable(messageOf(error))}\n`);
      else if (!signal.aborted) {
        for (const id of this.#open.keys()) this.settle(id);
        this.onCancel?.();
      }
    }
  }

  #release(): void {
    process.stderr.write(this.#held?.join('') ?? '');
    this.#held = undefined;
  }
}

/** An Enter pressed while the agent worked must not approve what it asks next. */
async function dropTypeAhead(): Promise<void> {
  process.stdin.resume();
  await sleep(TYPE_AHEAD_MS);
  process.stdin.pause();
}
