import { UserError, messageOf } from '../protocol/user-error.js';
import { withdrawRequests } from '../store/requests.js';
import { type SessionRow, readSession, updateSession } from '../store/sessions.js';
import { DEFAULT_TASK_QUEUE, up, wasStopped } from '../worker/launch.js';
import { type Link, callTemporal, isNotFound } from './link.js';

const WORKFLOW_TASK_QUEUE = 1;
/** A worker's long poll is renewed at least once a minute. */
const POLLER_FRESH_MS = 75_000;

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

/** How the session's workflow ended, if it is not running. */
export async function workflowEnd(link: Link, sessionId: string): Promise<string | undefined> {
  return callTemporal(link, async ({ client }) => {
    const handle = client.workflow.getHandle(sessionId);
    const { name } = (await handle.describe()).status;
    if (name === 'RUNNING' || name === 'CONTINUED_AS_NEW') return undefined;
    const failure = await handle.result().then(
      () => undefined,
      (error: unknown) => messageOf((error instanceof Error && error.cause) || error),
    );
    return `is ${name.toLowerCase().replace('_', ' ')}${failure ? ` (${failure})` : ''}`;
  }).catch((error: unknown) => {
    if (isNotFound(error)) return 'is not known to Temporal';
    throw error;
  });
}

/** Records in the store that a workflow ended without ending its turn, as a terminated one does. */
export async function markCutOff({ store }: Link, sessionId: string): Promise<void> {
  await store.write(async (tx) => {
    const session = await readSession(tx, sessionId);
    if (session?.terminal_reason !== null) return;
    await withdrawRequests(tx, { rootId: session.root_id, sessionId, rootTurnId: session.turn_id ?? '' });
    await updateSession(tx, sessionId, { terminal_reason: 'aborted_tools' });
  });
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
