import { WORKFLOW_TYPE } from '../protocol/session.js';
import { UserError, messageOf } from '../protocol/user-error.js';
import type { Overview } from '../store/listing.js';
import { withdrawRequests } from '../store/requests.js';
import { type SessionRow, readSession, updateSession } from '../store/sessions.js';
import { latestTurn } from '../store/turns.js';
import { DEFAULT_TASK_QUEUE, stackStatus, up, wasStopped } from '../worker/launch.js';
import { type Link, callTemporal, isNotFound } from './link.js';

const WORKFLOW_TASK_QUEUE = 1;
/** A worker's long poll is renewed at least once a minute. */
const POLLER_FRESH_MS = 75_000;
/** Far longer than a client takes from storing a prompt to starting its workflow. */
const START_GRACE_MS = 60_000;
const CUT_OFF = `WorkflowType = '${WORKFLOW_TYPE}' AND ExecutionStatus IN ('Terminated', 'Failed', 'TimedOut')`;
const NO_RESULT = 'and left no result. Resume the session to go on.';

/** How `workflowEnd` words the end of a workflow that did all that it had been sent. */
export const COMPLETED = `is completed, ${NO_RESULT}`;

/** What to tell the user if no worker polls the queue. */
export async function missingWorker(link: Link, taskQueue: string): Promise<string | undefined> {
  const isServed = await callTemporal(link, async ({ client, service }) => {
    if (service.embedded && taskQueue === DEFAULT_TASK_QUEUE) return true;
    const request = {
      namespace: service.namespace,
      taskQueue: { name: taskQueue },
      taskQueueType: WORKFLOW_TASK_QUEUE,
    };
    const { pollers } = await client.workflowService.describeTaskQueue(request);
    return pollers.some(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLLER_FRESH_MS,
    );
  });
  return isServed
    ? undefined
    : `No worker is polling the task queue "${taskQueue}". The session waits until one does: start it with \`queryloop worker\`.`;
}

/** Undefined while the session's workflow runs. Otherwise how it ended, in words that follow its name. */
export async function workflowEnd(link: Link, sessionId: string): Promise<string | undefined> {
  return callTemporal(link, async ({ client }) => {
    const handle = client.workflow.getHandle(sessionId);
    const { name } = (await handle.describe()).status;
    if (name === 'RUNNING' || name === 'CONTINUED_AS_NEW') return undefined;
    const failure = await handle.result().then(
      () => undefined,
      (error: unknown) => messageOf((error instanceof Error && error.cause) || error),
    );
    // Our own failures say what to do, and resuming would not mend them.
    if (name === 'FAILED') return `failed. ${failure}`;
    return `is ${name.toLowerCase().replace('_', ' ')}${failure ? ` (${failure})` : ''}, ${NO_RESULT}`;
  }).catch((error: unknown) => {
    if (isNotFound(error)) return `is not known to Temporal, ${NO_RESULT}`;
    throw error;
  });
}

/** Records in the store that a workflow ended without ending its turn, as a terminated one does, or taking a prompt. */
export async function markCutOff(
  { store }: Link,
  { id: sessionId, turn_id: seen }: Pick<SessionRow, 'id' | 'turn_id'>,
): Promise<void> {
  await store.write(async (tx) => {
    const session = await readSession(tx, sessionId);
    // A turn that has begun since belongs to a new workflow.
    if (session?.turn_id !== seen) return;
    if (session.terminal_reason === null)
      await withdrawRequests(tx, { rootId: session.root_id, sessionId, rootTurnId: session.turn_id ?? '' });
    // Past its queued prompts, which no longer count as work to come, and no further: it has not been active.
    const lastActive = Math.max(session.updated_at, ((await latestTurn(tx, sessionId))?.createdAt ?? 0) + 1);
    await updateSession(tx, sessionId, {
      terminal_reason: session.terminal_reason ?? 'aborted_tools',
      updated_at: lastActive,
    });
  });
}

/**
 * Does that for each of these open sessions whose workflow has ended, and returns whether there was one. It starts
 * no stack, and while Temporal is away the store's word stands.
 */
export async function markAllCutOff(link: Link, sessions: Overview[]): Promise<boolean> {
  if (sessions.length === 0 || (await stackStatus(link.env)).address === null) return false;
  let found = false;
  try {
    const ended = new Set<string>();
    await callTemporal(link, async ({ client }) => {
      for await (const run of client.workflow.list({ query: CUT_OFF })) ended.add(run.workflowId);
    });
    for (const { id, turn_id: turn, terminal_reason: reason, created_at: since } of sessions) {
      // A client can die between storing a prompt and sending it.
      const isUntaken = turn === null ? Date.now() - since > START_GRACE_MS : reason !== null;
      const isSuspect = ended.has(id) || isUntaken;
      if (!isSuspect || (await workflowEnd(link, id)) === undefined) continue;
      await markCutOff(link, { id, turn_id: turn });
      found = true;
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  return found;
}

export type Health = { type: 'well' } | { type: 'notice'; text: string } | { type: 'ended'; how: string };

/** Why a session is quiet. It brings back a stack that has died, but not one that was stopped on purpose. */
export async function checkHealth(
  link: Link,
  session: Pick<SessionRow, 'id' | 'task_queue'>,
): Promise<Health> {
  if (!link.env.TEMPORAL_ADDRESS) {
    if (wasStopped(link.env))
      return {
        type: 'notice',
        text: 'The stack has been stopped. The session goes on after `queryloop up`.',
      };
    // Throws if the worker cannot start, which no waiting would mend.
    await up(link.env, link.onProgress);
  }
  try {
    const how = await workflowEnd(link, session.id);
    if (how !== undefined) return { type: 'ended', how };
    const text = await missingWorker(link, session.task_queue);
    return text === undefined ? { type: 'well' } : { type: 'notice', text };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      type: 'notice',
      text: 'Temporal is not answering. The session is safe, and goes on when it does.',
    };
  }
}
