import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes } from '@temporalio/workflow';
import type { Waiting } from '../protocol/requests.js';
import { MAX_TITLE_CHARS } from '../protocol/session.js';
import { SIGNALS } from '../protocol/signals.js';
import type { State } from '../protocol/state.js';
import { type Terminal, explain } from '../protocol/terminal.js';
import { asCode, asSummary, oneLine, plural } from '../protocol/text.js';

const STATUS = defineSearchAttributeKey('QueryloopStatus', 'KEYWORD');
const TERMINAL_REASON = defineSearchAttributeKey('QueryloopTerminalReason', 'KEYWORD');
/** Temporal allows the details 20,000 bytes. */
const MAX_REQUESTS_SHOWN = 15;
const MAX_CAUSE_CHARS = 600;

/** What Temporal UI shows of the session: its current details, and the attributes that it is filtered by. */
export class Board {
  #state: State | undefined;
  #terminal: Terminal | undefined;
  #status = '';
  readonly #waiting = new Map<string, Waiting>();

  constructor(
    /** An upsert of attributes that the namespace lacks would stall the workflow, so the worker says if it has them. */
    public searchable: boolean,
    /** For a run that has continued as new, since Temporal gives it no summary. */
    private readonly title: string | undefined,
  ) {}

  showState(state: State): void {
    this.#state = state;
    this.#terminal = undefined;
    this.#paint();
  }

  showWaiting(requests: Waiting[]): void {
    for (const request of requests) this.#waiting.set(request.id, request);
    this.#paint();
  }

  showSettled(id: string): void {
    this.#waiting.delete(id);
    this.#paint();
  }

  showEnd(terminal: Terminal): void {
    this.#terminal = terminal;
    this.#waiting.clear();
    this.#paint();
  }

  #paint(): void {
    const waiting = [...this.#waiting.values()];
    const parts = [
      headline(this.#terminal, waiting),
      this.title && asSummary(oneLine(this.title, MAX_TITLE_CHARS)),
      this.#state && progress(this.#state),
      ...waiting.slice(0, MAX_REQUESTS_SHOWN).map(howToAnswer),
    ];
    setCurrentDetails(parts.filter(Boolean).join('\n\n'));
    const status = this.#terminal ? 'ended' : waiting.length > 0 ? 'waiting' : 'running';
    if (!this.searchable || status === this.#status) return;
    this.#status = status;
    upsertSearchAttributes([
      { key: STATUS, value: status },
      { key: TERMINAL_REASON, value: this.#terminal?.reason ?? null },
    ]);
  }
}

function headline(terminal: Terminal | undefined, waiting: Waiting[]): string {
  if (!terminal)
    return waiting.length > 0 ? `**Waiting for ${plural(waiting.length, 'answer')}**` : '**Running**';
  const why = oneLine(explain(terminal), MAX_CAUSE_CHARS);
  return `**Ended: ${terminal.reason}** ${why && asCode(why)}`;
}

function progress({ turnCount, transition, messages, counters }: State): string {
  const last = transition ? `, last transition ${asCode(transition.reason)}` : '';
  return `${plural(turnCount, 'step')}${last}, ${messages.tokens} tokens in context, $${counters.costUsd.toFixed(4)} in this turn's replies`;
}

function howToAnswer({ id, kind, label }: Waiting): string {
  const signal = (name: string, ...payloads: object[]) =>
    `${asCode(label)}\n\nSee all of it with ${asCode(`queryloop inbox ${id}`)}. Under More Actions, send the signal ${asCode(name)} with ${payloads.map((rest) => asCode(JSON.stringify({ id, ...rest }))).join(' or ')}`;
  switch (kind) {
    case 'approval':
      return signal(SIGNALS.approval, { decision: 'allow' }, { decision: 'deny', message: 'why' });
    case 'question':
      return signal(SIGNALS.approval, { decision: 'allow', message: 'your answer' });
    case 'stop_gate':
      return signal(SIGNALS.stopVerdict, { decision: 'accept' }, { decision: 'veto', reason: 'why' });
  }
}
