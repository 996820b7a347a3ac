import type { Request } from '../../../protocol/requests.js';
import { UsageError } from '../../../protocol/user-error.js';
import { listOpenRequests } from '../../../store/requests.js';
import { type Reply, answerRequest, findRequest } from '../../inbox.js';
import { openLink } from '../../link.js';
import { answersFrom } from '../questions.js';
import { describeRequest, howToAnswer } from '../request-view.js';
import { formatDuration, paint, print, printJson, say } from '../terminal.js';

const LINK = { onProgress: say };

function entryOf(request: Request): string {
  const age = formatDuration(Date.now() - Date.parse(request.created_at));
  const heading = paint(
    'yellow',
    `${request.id} · ${request.kind} · waiting ${age} · session ${request.session_id}`,
    process.stdout,
  );
  return `${heading}\n${describeRequest(request, process.stdout)}\n${howToAnswer(request)}`;
}

export async function inbox(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const link = await openLink(LINK);
  const requests = id === undefined ? await listOpenRequests(link.store.db) : [await findRequest(link, id)];
  if (json) printJson(requests);
  else print(requests.map(entryOf).join('\n\n') || 'Nothing is waiting.');
}

async function respond(id: string, reply: Reply, done: string): Promise<Request> {
  const request = await answerRequest(await openLink(LINK), id, reply);
  say(`${done}: ${request.label}`);
  return request;
}

export async function approve(id: string, { always }: { always?: boolean }): Promise<void> {
  if ((await findRequest(await openLink(LINK), id)).kind === 'question')
    throw new UsageError(`The request ${id} is a question. Use answer or deny.`);
  const { always: rules = [] } = await respond(id, { decision: 'allow', always }, 'Approved');
  if (always)
    say(
      rules.length > 0
        ? `Allowed for this session: ${rules.join(', ')}`
        : 'No narrow rule would admit such a call, so it is approved only this once.',
    );
}

export async function deny(id: string, { message }: { message?: string }): Promise<void> {
  await respond(id, { decision: 'deny', message }, 'Denied');
}

export async function answer(id: string, words: string[]): Promise<void> {
  const request = await findRequest(await openLink(LINK), id);
  if (request.kind !== 'question')
    throw new UsageError(`The request ${id} is not a question. Answer it with:\n${howToAnswer(request)}`);
  await respond(id, { decision: 'allow', answers: answersFrom(request, words) }, 'Answered');
}

export async function accept(id: string): Promise<void> {
  await respond(id, { decision: 'accept' }, 'Accepted');
}

export async function veto(id: string, { reason }: { reason: string }): Promise<void> {
  await respond(id, { decision: 'veto', reason }, 'Vetoed');
}
