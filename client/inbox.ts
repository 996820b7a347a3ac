import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Answer, type Grant, type Request, grantKeyOf } from '../protocol/requests.js';
import { type Approval, MAX_ANSWER_CHARS, SIGNALS, type StopVerdict } from '../protocol/signals.js';
import { oneLine } from '../protocol/text.js';
import { UsageError, UserError } from '../protocol/user-error.js';
import { settle } from '../store/journal.js';
import { readRequest } from '../store/requests.js';
import { markCutOff } from './health.js';
import { type Link, signalIfRunning } from './link.js';
import { findSession } from './session.js';

const CONFIRM_TIMEOUT_MS = 30_000;
const CONFIRM_PACE_MS = 15;

export type Reply =
  | ({ decision: 'allow'; answers?: Record<string, string>; message?: string } & Grant)
  | { decision: 'deny'; message?: string }
  | { decision: 'accept' }
  | { decision: 'veto'; reason: string };

const SETTLED: Record<Answer['decision'], string> = {
  allow: 'approved',
  deny: 'denied',
  accept: 'accepted',
  veto: 'vetoed',
  timeout: 'denied by its timeout',
  withdrawn: 'withdrawn',
};

function alreadySettled(id: string, { decision }: Answer): UserError {
  return new UserError(
    `The request ${id} has been ${SETTLED[decision]} already, so this answer changed nothing.`,
  );
}

/** A request that still waits. */
export async function findRequest({ store }: Link, id: string): Promise<Request> {
  const stored = await readRequest(store.db, id);
  if (!stored)
    throw new UserError(`There is no request ${oneLine(id, 100)}. \`queryloop inbox\` lists what waits.`);
  if (stored.answer) throw alreadySettled(id, stored.answer);
  return stored.request;
}

function signalFor(request: Request, reply: Reply, nonce: string): [string, Approval | StopVerdict] {
  const { id, kind } = request;
  const isVerdict = reply.decision === 'accept' || reply.decision === 'veto';
  if (isVerdict !== (kind === 'stop_gate')) {
    const commands = {
      approval: 'an approval. Use approve or deny',
      question: 'a question. Use answer or deny',
      stop_gate: 'a stop gate. Use accept or veto',
    };
    throw new UsageError(`The request ${id} is ${commands[kind]}.`);
  }
  const said = 'reason' in reply ? reply.reason : 'message' in reply ? reply.message : undefined;
  const answers = 'answers' in reply ? reply.answers : undefined;
  if (Math.max(said?.length ?? 0, JSON.stringify(answers ?? {}).length) > MAX_ANSWER_CHARS) {
    throw new UsageError(
      `An answer can be at most ${MAX_ANSWER_CHARS} characters. Save the rest to a file, and name the file.`,
    );
  }
  if (isVerdict) return [SIGNALS.stopVerdict, { id, decision: reply.decision, reason: said, nonce }];
  return [SIGNALS.approval, { id, decision: reply.decision, message: said, answers, nonce }];
}

/** Answers a request, and resolves once this very answer has taken effect. */
export async function answerRequest(link: Link, id: string, reply: Reply): Promise<Request> {
  const request = await findRequest(link, id);
  const nonce = randomBytes(8).toString('hex');
  const [signal, payload] = signalFor(request, reply, nonce);
  if (reply.decision === 'allow' && (reply.always || reply.updatedInput)) {
    const grant: Grant = { always: reply.always, updatedInput: reply.updatedInput };
    await link.store.write((tx) =>
      settle(tx, { rootId: request.session_id, key: grantKeyOf(id, nonce) }, grant),
    );
  }
  if (!(await signalIfRunning(link, request.workflow_id, signal, payload))) {
    await findRequest(link, id);
    await markCutOff(link, await findSession(link, request.workflow_id));
    throw new UserError(
      `The workflow that asked ${id} is no longer running, so nothing was done. Resume the session ${request.session_id} to go on.`,
    );
  }
  for (
    const deadline = Date.now() + CONFIRM_TIMEOUT_MS;
    Date.now() < deadline;
    await sleep(CONFIRM_PACE_MS)
  ) {
    const answer = (await readRequest(link.store.db, id))?.answer;
    if (answer?.nonce === nonce) return request;
    if (answer) throw alreadySettled(id, answer);
  }
  throw new UserError(
    'Temporal has recorded the answer, but no worker has acted on it yet. It takes effect when one runs.',
  );
}
