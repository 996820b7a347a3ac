import { type Answer, type Request, type Waiting } from '../../protocol/requests.js';
import { grantRules } from '../../store/grants.js';
import { openRequests, readRequest, settleRequests } from '../../store/requests.js';
import { readSession } from '../../store/sessions.js';
import { type LoadedCall, contextOf, loadCall } from '../calls/call.js';
import { labelOf } from '../calls/plan.js';
import { refusal } from '../calls/run-tool.js';
import { type Screened, asCall, grantOf, screen } from '../calls/screen.js';
import { noteTargets } from '../calls/targets.js';
import { fireHooks } from '../hooks/fire.js';
import { commit, part, recorded } from '../journal.js';
import { answerOf } from '../turn/result.js';
import type { Work } from '../work.js';

type Asked = Omit<Request, 'session_id' | 'workflow_id' | 'created_at'>;

/** Opens the requests in one transaction, so that they reach the inbox together. The worker then keeps nothing for them. */
async function open(work: Work, asked: Asked[]): Promise<Waiting[]> {
  const { rootId, sessionId } = work.owner;
  const requests = asked.map((request) => ({
    ...request,
    session_id: rootId,
    workflow_id: sessionId,
    created_at: new Date().toISOString(),
  }));
  work.conversations.forget(sessionId);
  work.turns.delete(work.turn.id);
  const waiting = requests.map(({ id, kind, label }) => ({ id, kind, label }));
  return commit(work, waiting, (tx) => openRequests(tx, work.owner, requests));
}

async function requestFor(
  work: Work,
  call: LoadedCall,
  { tool, raw, input, kind, reason, always, path }: Extract<Screened, { type: 'ask' }>,
): Promise<Asked> {
  // An edit that follows another in the same reply cannot be shown as a diff yet.
  const preview =
    (await tool.preview?.(input, contextOf(work, call)).catch(() => undefined)) ??
    JSON.stringify(raw, null, 2);
  const label = labelOf(work.turn, tool, input);
  return {
    id: work.key,
    kind,
    label,
    preview,
    reason,
    always,
    path,
    cwd: call.cwd,
    tool_name: tool.name,
    tool_input: raw,
    tool_use_id: call.block.id,
  };
}

/** Screens a call that must wait and all that follow it in its reply, and asks all their questions at once. */
export async function askPeople(
  work: Work,
  { head, calls }: { head: string; calls: string[] },
): Promise<Waiting[]> {
  const asked: Asked[] = [];
  for (const key of calls) {
    const own = { ...work, key };
    // After a reset in Temporal, the answer may be in already.
    if ((await recorded(own)) || (await readRequest(work.store.db, key))?.answer) continue;
    const call = await loadCall(own, head);
    // No advice here: whether a later call will fail depends on those before it.
    const screened = await screen(own, call, async () => undefined).catch(refusal);
    if (screened.type !== 'ask') continue;
    await noteTargets(own, asCall(screened, call));
    asked.push(await requestFor(own, call, screened));
  }
  return open(work, asked);
}

export async function openGates(
  work: Work,
  { gates, answer }: { gates: { id: string; name: string }[]; answer: string[] },
): Promise<Waiting[]> {
  const { text: preview } = await answerOf(work.store.db, answer);
  const cwd = work.turn.config.policy.root;
  return open(
    work,
    gates.map(({ id, name }) => ({
      id,
      kind: 'stop_gate',
      gate: name,
      label: `Stop gate: ${name}`,
      preview,
      cwd,
    })),
  );
}

/** Records the answer to the request that the attempt's key names, and returns the decision that stands. */
export async function settleRequest(work: Work, { answer }: { answer: Answer }): Promise<Answer> {
  const grant = answer.decision === 'allow' ? await grantOf(work, answer) : undefined;
  return work.store.write(async (tx) => {
    const settled = await settleRequests(tx, work.owner, [work.key], answer);
    const stored = await readRequest(tx, work.key);
    if (settled.length > 0 && grant?.always)
      await grantRules(tx, work.owner.rootId, stored?.request.always ?? []);
    return stored?.answer ?? answer;
  });
}

const ANSWER_COMMANDS = { approval: 'approve', question: 'answer', stop_gate: 'accept' };

/** Fires the Notification hooks for requests that wait, with the commands that answer them. */
export async function notify(work: Work, { requests: ids }: { requests: string[] }): Promise<void> {
  const head = (await readSession(work.store.db, work.owner.sessionId))?.head ?? undefined;
  for (const id of ids) {
    const { request, answer } = (await readRequest(work.store.db, id)) ?? {};
    if (!request || answer) continue;
    const type = request.kind === 'question' ? 'elicitation_dialog' : 'permission_prompt';
    const message = `${request.label} is waiting for you in ${request.cwd}. Answer with: queryloop ${ANSWER_COMMANDS[request.kind]} ${id}`;
    const fields = { message, title: 'queryloop needs you', notification_type: type, request_id: id };
    await fireHooks(part(work, id), 'Notification', fields, { subject: type, head });
  }
}
