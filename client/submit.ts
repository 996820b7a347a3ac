import { randomBytes } from 'node:crypto';
import type { TurnOptions } from '../protocol/options.js';
import {
  type LoopInput,
  MAX_QUEUED_PROMPTS,
  WORKFLOW_TASK_TIMEOUT_MS,
  WORKFLOW_TYPE,
  checkPrompt,
  titleOf,
} from '../protocol/session.js';
import { type Prompt, SIGNALS } from '../protocol/signals.js';
import { asSummary } from '../protocol/text.js';
import { UserError } from '../protocol/user-error.js';
import { createSession, readSession } from '../store/sessions.js';
import { type StoredTurn, countQueued, createTurn, latestTurn, withdrawTurn } from '../store/turns.js';
import { taskQueueOf } from '../worker/launch.js';
import { type Link, callTemporal, reach, signalIfRunning } from './link.js';
import { type Options, realFolder, resumedOptions, turnOptionsOf } from './options.js';
import { type Target, targetOf } from './session.js';

const GO_ON = 'Continue from where you stopped.';

export interface Submitted {
  sessionId: string;
  promptId: string;
}

export interface Draft {
  target: Target;
  prompt: string;
  options: TurnOptions & { cwd: string };
  taskQueue: string;
  delivery: Prompt['delivery'];
}

/** A prompt that never reached the conversation is sent again as it was. */
function goOnFrom(last: StoredTurn | undefined): string {
  return last && last.config === undefined && last.state === 'done' ? last.prompt : GO_ON;
}

/**
 * Works out where a prompt goes and under what options, and changes nothing. A steer, and a resumption with no
 * prompt, carry on the last turn's work, so they keep all its options.
 */
export async function draft(
  link: Link,
  prompt: string | undefined,
  options: Options,
  delivery: Prompt['delivery'],
): Promise<Draft> {
  const given = turnOptionsOf(options);
  if (prompt !== undefined || (options.resume === undefined && !options.continue)) checkPrompt(prompt ?? '');
  const here = given.cwd === undefined ? undefined : await realFolder(given.cwd);
  const target = await targetOf(link, options, here ?? process.cwd());
  const last = target.source && (await latestTurn(link.store.db, target.source.id));
  const cwd = here ?? last?.options.cwd ?? process.cwd();
  const taskQueue = options.taskQueue ?? target.source?.task_queue ?? taskQueueOf(link.env);
  return {
    target,
    prompt: prompt ?? goOnFrom(last),
    options: {
      ...(last
        ? resumedOptions(last, given, delivery === 'steer' || prompt === undefined ? 'same work' : 'new work')
        : given),
      cwd,
    },
    taskQueue,
    delivery,
  };
}

/** Stores the prompt and signals its workflow, starting it if need be. Once this resolves, the prompt cannot be lost. */
export async function submit(
  link: Link,
  { target, prompt, options, taskQueue, delivery }: Draft,
): Promise<Submitted> {
  const { id: sessionId, isNew, fork } = target;
  const { service } = await reach(link);
  const id = `p${randomBytes(9).toString('hex')}`;
  const title = titleOf(prompt, link.env);
  await link.store.write(async (tx) => {
    if (
      isNew &&
      !(await createSession(tx, {
        id: sessionId,
        rootId: sessionId,
        title,
        cwd: options.cwd,
        taskQueue,
        fork,
      }))
    ) {
      throw new UserError(
        (await readSession(tx, sessionId))
          ? `The session ${sessionId} exists already. Go on with it through --resume, or choose another id.`
          : `The id ${sessionId} belongs to a removed session that still has forks. Choose another.`,
      );
    }
    if (!isNew && (await countQueued(tx, sessionId)) >= MAX_QUEUED_PROMPTS) {
      throw new UserError(
        `The session has ${MAX_QUEUED_PROMPTS} prompts waiting already. Send this one when it has taken some.`,
      );
    }
    // On a cluster the worker's own environment applies, and this shell's secrets stay here.
    await createTurn(tx, {
      id,
      sessionId,
      rootId: sessionId,
      prompt,
      options,
      env: service.embedded ? link.env : undefined,
    });
  });
  try {
    await callTemporal(link, ({ client }) =>
      client.workflow.signalWithStart(WORKFLOW_TYPE, {
        workflowId: sessionId,
        taskQueue,
        args: [{ title } satisfies LoopInput],
        signal: SIGNALS.prompt,
        signalArgs: [{ id, delivery } satisfies Prompt],
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
        staticSummary: asSummary(title),
      }),
    );
  } catch (error) {
    await link.store.write((tx) => withdrawTurn(tx, id));
    throw error;
  }
  return { sessionId, promptId: id };
}

/** Takes back a prompt that waits behind other work, which an interrupt would end in its place. */
export async function withdrawIfBehind(link: Link, sessionId: string, id: string): Promise<boolean> {
  const isWithdrawn = await link.store.write(async (tx) => {
    const session = await readSession(tx, sessionId);
    const isBusy = session?.turn_id !== null && session?.terminal_reason === null;
    return (isBusy || (await countQueued(tx, sessionId)) > 1) && withdrawTurn(tx, id);
  });
  if (!isWithdrawn) return false;
  // Its place in the workflow's queue would hold back the steers that follow.
  await signalIfRunning(link, sessionId, SIGNALS.withdraw, { id });
  return true;
}
