import { CancellationScope } from '@temporalio/workflow';
import type { Waiting } from '../protocol/requests.js';
import type { Messages, State, TransitionTaken } from '../protocol/state.js';
import { type ActivityName, type InputOf, type OutputOf, runActivity } from './activity-calls.js';
import type { Board } from './board.js';
import type { Mailbox } from './mailbox.js';

const KEY_CHARS = 12;

/** Unique, and the same on replay. A reset reseeds the generator, so what follows it has keys of its own. */
export function newKey(): string {
  return Array.from({ length: KEY_CHARS }, () => Math.floor(Math.random() * 36).toString(36)).join('');
}

/** The work in flight for a turn. None of it is State: all of it ends before continue-as-new. */
export class Turn {
  /** An interrupt cancels it. */
  readonly scope = new CancellationScope();
  /** Keys of work that has started and not reported. The end of the turn closes them in the journal. */
  readonly open = new Set<string>();
  /** The same for calls that started before their reply was stored. */
  readonly early = new Set<string>();
  /** Transitions that the store has not been told of. They travel with the next model call. */
  untold: TransitionTaken[] = [];
  /** The newest State, and the newest entry that an activity has reported, for an end that comes mid-step. */
  state: State | undefined;
  head: string | undefined;
  /** A reply's calls are being run. */
  inTools = false;
  /** A collapse being summarised beside the turn, and its key once it is ready. */
  staging: Promise<void> | undefined;
  staged: string | undefined;
  /** Labels and notifications, which no step waits for and whose failure changes nothing. */
  asides: Promise<unknown> | undefined;

  constructor(
    readonly id: string,
    readonly mailbox: Mailbox,
    readonly board: Board,
  ) {}

  async run<Name extends ActivityName>(
    name: Name,
    summary: string,
    input: Omit<InputOf<Name>, 'turnId' | 'key'>,
    key = newKey(),
  ): Promise<OutputOf<Name>> {
    this.open.add(key);
    const outcome = await runActivity(name, summary, { turnId: this.id, key, ...input } as InputOf<Name>);
    this.open.delete(key);
    this.head = (outcome as { messages?: Messages } | undefined)?.messages?.head ?? this.head;
    return outcome;
  }

  aside(work: Promise<unknown>): void {
    this.asides = Promise.allSettled([this.asides, work]).then(() => undefined);
  }

  /** Shows what now waits for a person, and lets the Notification hooks tell someone. */
  announce(requests: Waiting[]): void {
    this.board.showWaiting(requests);
    if (requests.length === 0 || !this.state?.toolUseContext.limits.notificationHooks) return;
    this.aside(this.run('notify', 'Notification hooks', { requests: requests.map((request) => request.id) }));
  }

  reach(state: State): State {
    this.state = state;
    this.board.showState(state);
    return state;
  }

  /** Records the transition that led to this State. */
  take(state: State): void {
    const { transition, turnCount } = this.reach(state);
    if (transition)
      this.untold.push({ reason: transition.reason, detail: transition.detail, step: turnCount + 1 });
  }
}
