import type { TurnResult } from '../protocol/events.js';
import { UserError, messageOf } from '../protocol/user-error.js';
import { type StoredEvent, isFullPage, readEvents } from '../store/events.js';
import { listOpenRequests, readRequest } from '../store/requests.js';
import type { SessionRow } from '../store/sessions.js';
import { latestTurn, readTurn } from '../store/turns.js';
import { COMPLETED, type Health, checkHealth, markCutOff } from './health.js';
import type { Link } from './link.js';
import type { MessageBody, SDKMessage } from './messages.js';
import { moreEvents } from './poller.js';
import { findSession } from './session.js';
import { Translator } from './translator.js';

const RUNNING_PACE_MS = 20;
const WAITING_PACE_MS = 250;
/** A quiet session is checked on after the first, and then half as often each time up to the second. */
const FIRST_CHECK_MS = 1_500;
const MAX_CHECK_MS = 120_000;

export interface Following {
  includePartialMessages?: boolean;
  /** Stops following. The session goes on. */
  signal: AbortSignal;
}

class WorkflowEnded extends UserError {
  constructor(
    sessionId: string,
    readonly how: string,
  ) {
    super(`The workflow of session ${sessionId} ${how}`);
  }
}

function own(sessionId: string, body: MessageBody, uuid: string = crypto.randomUUID()): SDKMessage {
  return { ...body, uuid, session_id: sessionId, parent_tool_use_id: null };
}

/** A session's events after a cursor, without end. Between them come notices of why it is quiet. */
async function* tail(
  link: Link,
  session: SessionRow,
  from: number,
  translator: Translator,
  signal: AbortSignal,
): AsyncGenerator<StoredEvent | SDKMessage> {
  let cursor = from;
  let checkMs = FIRST_CHECK_MS;
  let told = '';
  let health: Health = { type: 'well' };
  while (!signal.aborted) {
    const events = await readEvents(link.store.db, session.id, cursor).catch((error: unknown) => {
      health = { type: 'notice', text: `The store is not answering (${messageOf(error)}). Still trying.` };
      return [];
    });
    yield* events;
    const last = events.at(-1);
    if (last) [cursor, checkMs, told, health] = [last.seq, FIRST_CHECK_MS, '', { type: 'well' }];
    // The events were read after the workflow was seen to have ended, so no result is still to come.
    if (health.type === 'ended') {
      await markCutOff(link, await findSession(link, session.id));
      throw new WorkflowEnded(session.id, health.how);
    }
    if (health.type === 'notice' && health.text !== told)
      yield own(session.id, { type: 'system', subtype: 'notice', text: (told = health.text) });
    const paceMs = translator.waiting.size > 0 ? WAITING_PACE_MS : RUNNING_PACE_MS;
    if (
      isFullPage(events) ||
      (await moreEvents(link.store, { rootId: session.id, cursor, paceMs }, { maxMs: checkMs, signal })) ||
      signal.aborted
    )
      continue;
    checkMs = Math.min(MAX_CHECK_MS, checkMs * 2);
    health = await checkHealth(link, session);
  }
}

/** A request that has been answered since is history, and nobody should be asked again. */
async function isStale({ store }: Link, { event }: StoredEvent): Promise<boolean> {
  return event.type === 'request' && (await readRequest(store.db, event.request.id))?.answer !== undefined;
}

/** The messages of the turn that takes this prompt, up to its result. */
export async function* followPrompt(
  link: Link,
  promptId: string,
  options: Following,
): AsyncGenerator<SDKMessage> {
  const turn = await readTurn(link.store.db, promptId);
  const session = await findSession(link, turn?.sessionId ?? promptId);
  const translator = new Translator(session.id, options);
  if (turn?.state === 'queued' && session.turn_id !== null && session.terminal_reason === null) {
    yield own(session.id, {
      type: 'system',
      subtype: 'notice',
      text: `A turn is running, and this prompt waits behind it. See it with: queryloop attach ${session.id}`,
    });
  }
  let target = promptId;
  for await (const stored of tail(link, session, turn?.firstSeq ?? 0, translator, options.signal)) {
    if (!('seq' in stored)) {
      yield stored;
      continue;
    }
    const { event } = stored;
    if (event.type === 'steered' && event.promptId === target) target = stored.turnId;
    if (stored.turnId !== target || (await isStale(link, stored))) continue;
    yield* translator.translate(stored);
    if (event.type === 'result' && stored.sessionId === session.id) return;
  }
}

/** The result of the newest turn that has begun, if it has ended. */
async function lastResult(
  link: Link,
  sessionId: string,
): Promise<{ id: string; result: TurnResult } | undefined> {
  const { db } = link.store;
  const { turn_id: id, terminal_reason: reason } = await findSession(link, sessionId);
  const turn = id !== null && reason !== null ? await readTurn(db, id) : undefined;
  return turn?.result ? { id: turn.id, result: turn.result } : undefined;
}

/** The result that ends the session's work, if none is left. */
async function finalResult(link: Link, sessionId: string) {
  const isQueued = (await latestTurn(link.store.db, sessionId))?.state === 'queued';
  return isQueued ? undefined : lastResult(link, sessionId);
}

/** A session's messages until it has no prompt left: from the start of its current turn, or only what is new. */
export async function* followSession(
  link: Link,
  sessionId: string,
  from: 'turn' | 'now',
  options: Following,
): AsyncGenerator<SDKMessage> {
  let hasResult = false;
  try {
    for await (const message of untilNoneQueued(link, sessionId, from, options)) {
      hasResult = message.type === 'result';
      yield message;
    }
  } catch (error) {
    // A prompt that a completed workflow has not taken was never sent: its client died after storing it.
    const last =
      error instanceof WorkflowEnded && error.how === COMPLETED && (await lastResult(link, sessionId));
    if (!last) throw error;
    if (!hasResult) yield own(sessionId, { type: 'result', ...last.result }, `${last.id}-result`);
  }
}

async function* untilNoneQueued(
  link: Link,
  sessionId: string,
  from: 'turn' | 'now',
  options: Following,
): AsyncGenerator<SDKMessage> {
  const session = await findSession(link, sessionId);
  const translator = new Translator(sessionId, options);
  const current = session.turn_id === null ? undefined : await readTurn(link.store.db, session.turn_id);
  if (from === 'now') {
    const final = await finalResult(link, sessionId);
    if (final) return yield own(sessionId, { type: 'result', ...final.result }, `${final.id}-result`);
    for (const request of await listOpenRequests(link.store.db, sessionId)) {
      translator.waiting.add(request.id);
      yield own(sessionId, { type: 'system', subtype: 'request', request });
    }
  }
  const start = from === 'now' ? session.seq : (current?.firstSeq ?? 0);
  let hasBegun = from === 'now' || !current;
  for await (const stored of tail(link, session, start, translator, options.signal)) {
    if (!('seq' in stored)) {
      yield stored;
      continue;
    }
    const { event } = stored;
    hasBegun ||= stored.turnId === current?.id;
    if (
      !hasBegun ||
      (await isStale(link, stored)) ||
      (event.type === 'request' && translator.waiting.has(event.request.id))
    )
      continue;
    yield* translator.translate(stored);
    if (event.type !== 'result' || stored.sessionId !== sessionId) continue;
    const final = await finalResult(link, sessionId);
    if (final?.id === stored.turnId && final.result.duration_ms === event.result.duration_ms) return;
  }
}
