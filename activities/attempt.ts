import { Context } from '@temporalio/activity';
import { ApplicationFailure, TemporalFailure } from '@temporalio/common';
import type { Deferred, Keyed } from '../protocol/steps.js';
import { UserError, messageOf } from '../protocol/user-error.js';
import { tell } from './journal.js';
import { loadTurn } from './turn/load.js';
import { type Attempt, NeedsRegularActivity, type Services, type Work } from './work.js';

const HEARTBEAT_MS = 800;
/** A local activity holds up its workflow, and with it any interrupt. */
const LOCAL_BUDGET_MS = 400;
/** About a second of retries: past a blip, and soon enough for a person who is watching. */
const NOTICE_AT_ATTEMPT = 5;

type Activity<In, Out> = (input: Keyed & In) => Promise<Out | Deferred>;

/** Makes an activity of `run`, with its heartbeat, its cancellation and its failures in Temporal's terms. */
export function activity<In, Out>(
  services: Services,
  run: (attempt: Attempt, input: Keyed & In) => Promise<Out>,
): Activity<In, Out> {
  return async (input) => {
    const context = Context.current();
    const { attempt: number, isLocal: local, taskQueue, workflowExecution } = context.info;
    const controller = new AbortController();
    const { signal } = controller;
    context.cancelled.catch((reason: unknown) => controller.abort(reason));
    // From a timer, because a model or a command can be silent for minutes.
    const timer = local
      ? setTimeout(() => controller.abort(new NeedsRegularActivity()), LOCAL_BUDGET_MS)
      : setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    const done = services.running.add(input.turnId, controller);
    try {
      const workflowId = workflowExecution?.workflowId ?? '';
      return await run({ ...services, key: input.key, number, local, workflowId, taskQueue, signal }, input);
    } catch (caught) {
      const error: unknown = signal.aborted ? signal.reason : caught;
      if (error instanceof NeedsRegularActivity) return { type: 'deferred' };
      throw error instanceof UserError ? ApplicationFailure.nonRetryable(error.message, error.name) : error;
    } finally {
      clearInterval(timer);
      done();
    }
  };
}

/** The same, within a turn that has begun. Followers hear of a fault that retries do not mend. */
export function turnActivity<In, Out>(
  services: Services,
  run: (work: Work, input: In) => Promise<Out>,
): Activity<In, Out> {
  return activity<In, Out>(services, async (attempt, input) => {
    const turn = await loadTurn(attempt, input.turnId);
    if (turn.owner.sessionId !== attempt.workflowId)
      throw new UserError('That turn belongs to another session.');
    const work = { ...attempt, turn, owner: turn.owner };
    try {
      return await run(work, input);
    } catch (error) {
      if (
        attempt.number === NOTICE_AT_ATTEMPT &&
        !(error instanceof TemporalFailure) &&
        !attempt.signal.aborted
      ) {
        const text = `The worker keeps failing, and will keep trying: ${messageOf(error)}`;
        await tell(work, [{ type: 'notice', text }]).catch(() => {});
      }
      throw error;
    }
  });
}
