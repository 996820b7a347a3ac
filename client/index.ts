import type { Request } from '../protocol/requests.js';
import type { SessionFilter } from '../store/listing.js';
import { listOpenRequests } from '../store/requests.js';
import { type Reply, answerRequest } from './inbox.js';
import { type LinkOptions, openLink } from './link.js';
import { type SessionSummary, readSummaries } from './list-sessions.js';
import { type SessionDetails, detailsOf, readStory } from './show-session.js';

export type { Request } from '../protocol/requests.js';
export type { TransitionReason } from '../protocol/state.js';
export type { TerminalReason } from '../protocol/terminal.js';
export { UsageError, UserError } from '../protocol/user-error.js';
export type { Reply } from './inbox.js';
export type { SDKMessage, SDKResultMessage } from './messages.js';
export type { CanUseTool, Options, PermissionResult } from './options.js';
export { QueryEngine, type TurnOverrides } from './query-engine.js';
export { type Query, type SDKUserMessage, query } from './query.js';
export type { SessionDetails, SessionFilter, SessionSummary };

/** Everything that waits for a person, oldest first. */
export async function inbox(options?: LinkOptions): Promise<Request[]> {
  return listOpenRequests((await openLink(options)).store.db);
}

/** Answers an approval, a question or a stop gate. Rejects if the id is unknown or another answer came first. */
export async function answer(requestId: string, reply: Reply, options?: LinkOptions): Promise<Request> {
  return answerRequest(await openLink(options), requestId, reply);
}

/** Sessions as `ls --json` prints them, the last active first. */
export async function listSessions(options: SessionFilter & LinkOptions = {}): Promise<SessionSummary[]> {
  return readSummaries(await openLink(options), options);
}

/** A session or a subagent as `show --json` prints it. */
export async function showSession(id: string, options?: LinkOptions): Promise<SessionDetails> {
  return detailsOf(await readStory(await openLink(options), id));
}
