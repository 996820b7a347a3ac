import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  TemporalFailure,
  continueAsNew,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import type { Handover, LoopInput, LoopResult } from '../protocol/session.js';
import type { State } from '../protocol/state.js';
import type { Terminal } from '../protocol/terminal.js';
import { runActivity, runQuickly } from './activity-calls.js';
import { Board } from './board.js';
import { type Ending, firstState } from './decide/next.js';
import { Mailbox } from './mailbox.js';
import { Turn, newKey } from './turn.js';

type RunTurn = (session: Session, turn: Turn, state: State) => Promise<Ending>;

/** What surrounds the loop: admitting prompts, beginning and finishing turns, and continuing as new. */
export class Session {
  readonly #handover: Handover | undefined;
  readonly #mailbox: Mailbox;
  readonly #board: Board;
  #rounds = 0;

  constructor(private readonly input: LoopInput) {
    // Anyone who reaches Temporal can choose a first run's input, which a retry or a cron run is given again.
    const { continuedFromExecutionRunId, attempt, cronSchedule } = workflowInfo();
    const isContinued = continuedFromExecutionRunId && attempt === 1 && !cronSchedule;
    this.#handover = isContinued ? input.handover : undefined;
    this.#mailbox = new Mailbox(this.#handover);
    const title = this.#handover && typeof input.title === 'string' ? input.title : undefined;
    this.#board = new Board(this.#handover?.searchable ?? false, title);
  }

  serve(runTurn: RunTurn): Promise<LoopResult> {
    CancellationScope.current().cancelRequested.catch(() => this.#mailbox.interrupt());
    return CancellationScope.nonCancellable(async () => {
      await this.#admit();
      const { turn } = this.#handover ?? {};
      let result = turn
        ? await this.#serveTurn(turn.state.toolUseContext.turnId, runTurn, turn)
        : this.#handover?.result;
      if (!turn) this.#mailbox.listen();
      for (let prompt; (prompt = this.#mailbox.prompts[0]);) {
        if (result && workflowInfo().continueAsNewSuggested && !this.#mailbox.interruptPending)
          await this.#continueAsNew({ result });
        result = (await this.#serveTurn(prompt.id, runTurn)) ?? result;
      }
      if (result) return result;
      throw ApplicationFailure.nonRetryable(
        "The worker's store has no prompt for this workflow. Start sessions with queryloop, and give clients and workers the same QUERYLOOP_DATABASE_URL (or, on SQLite, the same QUERYLOOP_HOME). A reset cannot go back to the start of a turn that a later one has followed: fork the session instead.",
      );
    });
  }

  /** Between steps nothing is in flight but background work, so State and the mailbox are all there is to carry. */
  async continueAsNewIfDue(turn: Turn, state: State): Promise<void> {
    this.#rounds += 1;
    const due =
      this.#rounds >= state.toolUseContext.limits.stepsPerRun || workflowInfo().continueAsNewSuggested;
    if (!due || turn.staging) return;
    await turn.asides;
    if (!turn.scope.consideredCancelled) await this.#continueAsNew({ turn: { state, untold: turn.untold } });
  }

  #continueAsNew(carried: Pick<Handover, 'turn' | 'result'>): Promise<never> {
    const input: LoopInput = {
      title: this.input.title,
      handover: { ...this.#mailbox.handover(), searchable: this.#board.searchable, ...carried },
    };
    return continueAsNew(input);
  }

  /** Queues the prompt that the input names or holds. */
  async #admit(): Promise<void> {
    const { promptId, templateId, prompt, cwd, options } = this.input;
    if (typeof promptId === 'string') this.#mailbox.enqueue({ id: promptId, delivery: 'turn' });
    if (templateId === undefined && prompt === undefined) return;
    // The same after a reset, which so finds the session that it has made.
    const id = `p${workflowInfo().firstExecutionRunId}`;
    this.#mailbox.enqueue({ id, delivery: 'turn' });
    await runActivity('admitPrompt', 'Admit the prompt', {
      turnId: id,
      key: id,
      templateId,
      inline: { prompt, cwd, options },
    });
  }

  /** Undefined if the store has no such prompt for this workflow. */
  async #serveTurn(
    id: string,
    runTurn: RunTurn,
    resumed?: Handover['turn'],
  ): Promise<LoopResult | undefined> {
    const turn = new Turn(id, this.#mailbox, this.#board);
    const release = this.#mailbox.routeInterrupts(() => turn.scope.cancel());
    if (resumed) this.#mailbox.listen();
    else this.#mailbox.prompts.shift();
    const terminal = await turn.scope
      .run(async () => {
        const begun = resumed ?? (await this.#begin(turn));
        if (!begun || 'reason' in begun) return begun;
        turn.untold = begun.untold;
        turn.head = begun.state.messages.head;
        const ending = await runTurn(this, turn, turn.reach(begun.state));
        turn.reach(ending.state);
        await turn.asides;
        return ending.terminal;
      })
      .catch((error: unknown) => terminalOf(error, turn));
    release();
    turn.scope.cancel();
    return terminal && this.#finish(turn, terminal);
  }

  async #begin(turn: Turn): Promise<Handover['turn'] | Terminal> {
    const key = `${turn.id}-begin`;
    turn.open.add(key);
    const input = { turnId: turn.id, key, firstRunId: workflowInfo().firstExecutionRunId };
    const begun = await runQuickly('beginTurn', 'Begin the turn', input);
    turn.open.delete(key);
    if (begun.type === 'skipped') return undefined;
    this.#board.searchable = begun.searchable;
    if (begun.type === 'stop') return begun.terminal;
    return { state: firstState(begun.messages, begun.toolUseContext, begun.staged), untold: [] };
  }

  /** A regular activity, so that the decision to end is in the history before anyone hears of it. */
  async #finish(turn: Turn, terminal: Terminal): Promise<LoopResult> {
    const { state } = turn;
    const { result } = await runActivity('finishTurn', `End the turn: ${terminal.reason}`, {
      turnId: turn.id,
      key: newKey(),
      terminal,
      head: turn.head,
      open: [...turn.open],
      early: [...turn.early],
      steps: state?.turnCount ?? 0,
      answer: state?.counters.answer ?? [],
      staged: turn.staged ?? state?.autoCompactTracking.staged,
      transitions: turn.untold,
    });
    this.#board.showEnd(terminal);
    return { reason: terminal.reason, result };
  }
}

/** An interrupt, or an activity that failed for good. Anything else is not the turn's to handle. */
function terminalOf(error: unknown, turn: Turn): Terminal {
  if (isCancellation(error)) {
    return turn.inTools
      ? { reason: 'aborted_tools', cause: 'Interrupted while tools were running or waiting.' }
      : { reason: 'aborted_streaming', cause: 'Interrupted before the model had finished.' };
  }
  if (!(error instanceof TemporalFailure)) throw error;
  const cause = (error instanceof ActivityFailure && error.cause?.message) || error.message;
  return { reason: turn.state ? 'model_error' : 'turn_setup_failed', cause };
}
