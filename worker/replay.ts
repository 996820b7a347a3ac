import { EventEmitter, on } from 'node:events';
import type { WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { Worker } from '@temporalio/worker';
import { WORKFLOW_BUNDLE } from './build.js';
import { installRuntime } from './runtime.js';

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type HistoryEvent = NonNullable<History['events']>[number];
type Replay = (events: HistoryEvent[]) => Promise<Error | undefined>;

export interface Recorded {
  workflowId: string;
  history: History;
}

/** Where today's code first does something else than the history records. */
export interface Divergence {
  /** The event that completed the workflow task in question. */
  event_id: number;
  /** The summaries of what that task started. */
  recorded: string[];
  cause: string;
}

/** Replays histories one after another against the built workflow code. No activity runs. */
export async function* replayAll<T extends Recorded>(
  runs: AsyncIterable<T> | Iterable<T>,
): AsyncGenerator<T & { divergence?: Divergence }> {
  installRuntime('silent', undefined);
  // One replay worker takes seconds to make, so it is fed each history when the last has been judged.
  const feed = new EventEmitter();
  const fed = on(feed, 'run', { close: ['close'] });
  const histories = (async function* () {
    for await (const [run] of fed) yield run as Recorded;
  })();
  const results = Worker.runReplayHistories({ workflowBundle: { codePath: WORKFLOW_BUNDLE } }, histories);
  try {
    for await (const run of runs) {
      const replay: Replay = async (events) => {
        feed.emit('run', { workflowId: run.workflowId, history: { events } });
        const next = await results.next();
        if (next.done) throw new Error('The replay worker has stopped.');
        return next.value.error;
      };
      const events = run.history.events ?? [];
      const error = await replay(events);
      yield { ...run, divergence: error && (await locate(events, error, replay)) };
    }
  } finally {
    feed.emit('close');
    await results.return?.();
  }
}

/** Temporal's error says what differs but not where. This finds the shortest part of the history that fails. */
async function locate(events: HistoryEvent[], error: Error, replay: Replay): Promise<Divergence> {
  // Each task is checked once the next has started.
  const completions = events.flatMap((event, index) =>
    event.workflowTaskCompletedEventAttributes ? [index] : [],
  );
  let [low, high] = [0, completions.length - 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await replay(events.slice(0, completions[middle + 1]))) high = middle;
    else low = middle + 1;
  }
  const task = events.slice(completions[low], completions[low + 1]);
  const summaries = task.flatMap((event) => event.userMetadata?.summary ?? []);
  return {
    event_id: Number(task[0]?.eventId),
    recorded: summaries.map((summary) => defaultPayloadConverter.fromPayload<string>(summary)),
    cause: error.message,
  };
}
