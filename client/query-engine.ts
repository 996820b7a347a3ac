import { type Prompt, SIGNALS } from '../protocol/signals.js';
import { UsageError, UserError, messageOf } from '../protocol/user-error.js';
import { Asker } from './can-use-tool.js';
import { type Following, followPrompt, followSession } from './follow.js';
import { type Link, openLink, signalIfRunning } from './link.js';
import type { SDKMessage } from './messages.js';
import type { Options } from './options.js';
import { findMainSession, findSession } from './session.js';
import { type Submitted, draft, submit, withdrawIfBehind } from './submit.js';
import { trust, trustNeeded } from './trust.js';

/** What can change from one turn of a conversation to the next. */
export type TurnOverrides = Omit<
  Options,
  'resume' | 'continue' | 'sessionId' | 'forkSession' | 'resumeSessionAt' | 'env'
>;

/**
 * One conversation. The session lives in Temporal and the store, not in this object: leaving a loop early, or
 * exiting, stops only the watching.
 */
export class QueryEngine {
  #sessionId: string | undefined;
  /** Prompts are sent one after another, so that the first names the session for the rest. */
  #sending: Promise<unknown> = Promise.resolve();
  readonly #followers = new Set<AbortController>();

  constructor(private readonly options: Options = {}) {}

  /** Known from the start when resuming, and otherwise once a prompt has been sent. */
  get sessionId(): string | undefined {
    const { resume, forkSession, resumeSessionAt } = this.options;
    return this.#sessionId ?? (forkSession || resumeSessionAt !== undefined ? undefined : resume);
  }

  /** Runs a turn, and yields its messages up to the `result`. Without a prompt, a resumed session just goes on. */
  async *submitMessage(prompt?: string, overrides: TurnOverrides = {}): AsyncGenerator<SDKMessage, void> {
    const { promptId } = await this.start(prompt, overrides);
    yield* this.follow(promptId, overrides);
  }

  /** Starts a turn without following it. */
  start(prompt?: string, overrides: TurnOverrides = {}): Promise<Submitted> {
    return this.#send(prompt, overrides, 'turn');
  }

  /** The messages of a turn that `start` or `send` began. */
  follow(promptId: string, overrides: TurnOverrides = {}): AsyncGenerator<SDKMessage, void> {
    return this.#watch(overrides, (link, following) => followPrompt(link, promptId, following), promptId);
  }

  /** Steers the running turn at its next step. If none runs, starts one with the last turn's options. */
  send(text: string): Promise<Submitted> {
    return this.#send(text, {}, 'steer');
  }

  /** The current turn from its start, and on until the session has no prompt left. */
  attach(): AsyncGenerator<SDKMessage, void> {
    return this.#followSession('turn');
  }

  /** Like `attach`, but only what is new. The last message is the session's result. */
  wait(): AsyncGenerator<SDKMessage, void> {
    return this.#followSession('now');
  }

  /** Ends the running turn and its commands. Resolves with false if nothing was running. */
  async interrupt(): Promise<boolean> {
    await this.#sending;
    const link = await openLink(this.options);
    const { id } = await findSession(link, this.#requireSession());
    return signalIfRunning(link, id, SIGNALS.interrupt);
  }

  /** Ends every generator of this engine. The session goes on. */
  close(): void {
    for (const follower of this.#followers) follower.abort();
  }

  async #abort(promptId: string | undefined): Promise<void> {
    const link = await openLink(this.options);
    if (promptId !== undefined && (await withdrawIfBehind(link, this.#requireSession(), promptId)))
      throw new UserError('The prompt was withdrawn before its turn began. The work ahead of it goes on.');
    await this.interrupt().catch((error: unknown) => {
      throw new UserError(`The turn was not interrupted: ${messageOf(error)}`);
    });
  }

  #requireSession(): string {
    if (this.sessionId === undefined)
      throw new UsageError('This engine has no session yet. Send a prompt, or pass `resume`.');
    return this.sessionId;
  }

  #followSession(from: 'turn' | 'now'): AsyncGenerator<SDKMessage, void> {
    const id = this.#requireSession();
    return this.#watch({}, async function* (link, following) {
      yield* followSession(link, (await findMainSession(link, id)).id, from, following);
    });
  }

  #send(
    prompt: string | undefined,
    overrides: TurnOverrides,
    delivery: Prompt['delivery'],
  ): Promise<Submitted> {
    const sent = this.#sending.then(async () => {
      const later = {
        resume: this.#sessionId,
        continue: false,
        sessionId: undefined,
        forkSession: false,
        resumeSessionAt: undefined,
        trust: false,
      };
      const options = { ...this.options, ...(this.#sessionId !== undefined && later), ...overrides };
      options.abortController?.signal.throwIfAborted();
      const link = await openLink(options);
      const drafted = await draft(link, prompt, options, delivery);
      const needed = options.trust && (await trustNeeded(link, drafted.options));
      if (needed) await trust(link, needed.request);
      const submitted = await submit(link, drafted);
      this.#sessionId = submitted.sessionId;
      return submitted;
    });
    this.#sending = sent.catch(() => {});
    return sent;
  }

  async *#watch(
    overrides: TurnOverrides,
    follow: (link: Link, following: Following) => AsyncGenerator<SDKMessage>,
    promptId?: string,
  ): AsyncGenerator<SDKMessage, void> {
    const { includePartialMessages, canUseTool, abortController } = { ...this.options, ...overrides };
    const follower = new AbortController();
    const failures: unknown[] = [];
    const fail = (error: unknown) => follower.abort(failures.push(error));
    const interrupt = () => void this.#abort(promptId).catch(fail);
    this.#followers.add(follower);
    if (abortController?.signal.aborted) interrupt();
    abortController?.signal.addEventListener('abort', interrupt);
    try {
      const link = await openLink(this.options);
      const asker = canUseTool && new Asker(link, canUseTool, { interrupt: () => this.interrupt(), fail });
      for await (const message of follow(link, { includePartialMessages, signal: follower.signal })) {
        asker?.see(message);
        yield message;
      }
      if (failures.length > 0) throw failures[0];
    } finally {
      abortController?.signal.removeEventListener('abort', interrupt);
      this.#followers.delete(follower);
    }
  }
}
