import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import type { Answer } from '../protocol/requests.js';
import { type Handover, MAX_QUEUED_PROMPTS } from '../protocol/session.js';
import {
  Approval,
  MAX_ANSWER_CHARS,
  Prompt,
  SIGNALS,
  StopVerdict,
  ToolReady,
  Withdraw,
} from '../protocol/signals.js';
import { clip } from '../protocol/text.js';
import { interrupt } from './signals.js';

const MAX_SEEN_PROMPTS = 2 * MAX_QUEUED_PROMPTS;
/** Clients refuse long before this. It bounds what bare signals can add. */
const MAX_HELD_PROMPTS = 10 * MAX_QUEUED_PROMPTS;

type AnswerSignal = 'approval' | 'stopVerdict';

/** Everything that signals bring. A signal that is malformed, unexpected or repeated changes nothing. */
export class Mailbox {
  prompts: Prompt[];
  /** An interrupt came for a prompt whose turn has not begun. */
  interruptPending = false;
  onToolReady: ((ready: ToolReady) => void) | undefined;
  #onInterrupt: (() => void) | undefined;
  #seen: string[];
  readonly #expected = new Map<string, { signal: AnswerSignal; answer?: Answer }>();

  constructor(handover: Handover | undefined) {
    this.prompts = handover?.prompts ?? [];
    this.#seen = handover?.seen ?? [];
  }

  /**
   * Signals that came earlier are taken in this order, so an interrupt finds the prompt that it was meant for.
   * There is no default handler: with one, the SDK fails the workflow task on a signal whose name it reserves.
   */
  listen(): void {
    whenValid(SIGNALS.prompt, Prompt, (prompt) => this.enqueue(prompt));
    whenValid(SIGNALS.withdraw, Withdraw, ({ id }) => this.drop([id]));
    whenValid(SIGNALS.toolReady, ToolReady, (ready) => this.onToolReady?.(ready));
    whenValid(SIGNALS.approval, Approval, ({ id, message, ...rest }) =>
      this.#answer('approval', id, rest, message),
    );
    whenValid(SIGNALS.stopVerdict, StopVerdict, ({ id, reason, ...rest }) =>
      this.#answer('stopVerdict', id, rest, reason),
    );
    setHandler(interrupt, () => this.interrupt());
  }

  enqueue(prompt: Prompt): void {
    if (this.#seen.includes(prompt.id) || this.prompts.length >= MAX_HELD_PROMPTS) return;
    this.#seen = [...this.#seen, prompt.id].slice(-MAX_SEEN_PROMPTS);
    this.prompts.push(prompt);
  }

  drop(ids: string[]): void {
    this.prompts = this.prompts.filter((prompt) => !ids.includes(prompt.id));
  }

  /** The prompts that may join the running turn: none overtakes one that waits for a turn of its own. */
  steers(): Prompt[] {
    const end = this.prompts.findIndex((prompt) => prompt.delivery === 'turn');
    return this.prompts.slice(0, end < 0 ? undefined : end);
  }

  interrupt(): void {
    if (this.#onInterrupt) this.#onInterrupt();
    else this.interruptPending = this.prompts.length > 0;
  }

  /** Sends interrupts to `handler` until the returned function is called. */
  routeInterrupts(handler: () => void): () => void {
    this.#onInterrupt = handler;
    if (this.interruptPending) handler();
    this.interruptPending = false;
    return () => {
      this.#onInterrupt = undefined;
      this.#expected.clear();
    };
  }

  /** Call this before anyone can learn the ids, so that the quickest answer is kept too. */
  expect(signal: AnswerSignal, ids: string[]): void {
    for (const id of ids) if (!this.#expected.has(id)) this.#expected.set(id, { signal });
  }

  forget(ids: string[]): void {
    for (const id of ids) this.#expected.delete(id);
  }

  answerTo(id: string): Answer | undefined {
    return this.#expected.get(id)?.answer;
  }

  async waitForAnswer(id: string, timeout?: { ms: number; summary: string }): Promise<Answer> {
    const answered = () => this.answerTo(id) !== undefined;
    await (timeout ? condition(answered, timeout.ms, { summary: timeout.summary }) : condition(answered));
    const answer = this.answerTo(id) ?? { decision: 'timeout' };
    this.forget([id]);
    return answer;
  }

  handover(): Pick<Handover, 'prompts' | 'seen'> {
    return { prompts: this.prompts, seen: this.#seen };
  }

  #answer(signal: AnswerSignal, id: string, answer: Answer, words: string | null | undefined): void {
    const slot = this.#expected.get(id);
    if (slot?.signal !== signal || JSON.stringify(answer.answers ?? {}).length > MAX_ANSWER_CHARS) return;
    slot.answer ??= { ...answer, message: words ? clip(words, MAX_ANSWER_CHARS) : undefined };
  }
}

function whenValid<T>(
  name: string,
  schema: { safeParse(value: unknown): { data?: T } },
  take: (value: T) => void,
) {
  setHandler(defineSignal<[unknown]>(name), (payload) => {
    const { data } = schema.safeParse(payload);
    if (data !== undefined) take(data);
  });
}
