import type { Message, Usage } from '../protocol/content.js';
import type { TurnResult } from '../protocol/events.js';
import type { Item } from '../protocol/log.js';
import { NO_RESULT, project } from '../protocol/projection.js';
import type { Request } from '../protocol/requests.js';
import type { TransitionReason } from '../protocol/state.js';
import { readTranscript, tipOf } from '../store/entries.js';
import { type TimedEvent, readLastingEvents } from '../store/events.js';
import { listFamily } from '../store/listing.js';
import { listOpenRequests } from '../store/requests.js';
import { readSpend, totalOf } from '../store/spend.js';
import type { Link } from './link.js';
import { type SessionSummary, summaryOf, upToDate } from './list-sessions.js';
import { findSession, noSuchSession } from './session.js';

/** A session as `show --json` prints it. */
export interface SessionDetails extends SessionSummary {
  /** Of the last turn, unless another is under way. */
  result?: TurnResult['result'];
  /** With its subagents. */
  usage: Usage;
  waiting: Request[];
  subagents: SessionSummary[];
  transitions: TransitionReason[];
  /** The whole conversation in the API's shape, also from before compactions. */
  messages: Message[];
}

/** All that the store knows of a session. */
export interface Story {
  details: Omit<SessionDetails, 'messages'>;
  items: Item[];
  events: TimedEvent[];
}

export async function readStory(link: Link, id: string): Promise<Story> {
  const { db } = link.store;
  const { root_id: rootId } = await findSession(link, id);
  const family = (await upToDate(link, () => listFamily(db, rootId))).map(summaryOf);
  const summary = family.find((member) => member.session_id === id);
  if (!summary) throw noSuchSession(id);
  // Events first: each entry that they name is then in the transcript, unless a reset has undone it.
  const events = await readLastingEvents(db, rootId, id);
  const { head } = await findSession(link, id);
  const items = head === null ? [] : (await readTranscript(db, await tipOf(db, head))).items;
  const isOwn = (sessionId: string) => id === rootId || id === sessionId;
  const spend = (await readSpend(db, rootId)).filter((row) => isOwn(row.session_id));
  const { cost_usd: _cost, api_ms: _ms, ...usage } = totalOf(spend);
  const last = events.findLast(({ event }) => event.type === 'result' || event.type === 'started')?.event;
  const details = {
    ...summary,
    result: summary.terminal_reason && last?.type === 'result' ? last.result.result : undefined,
    usage,
    waiting: (await listOpenRequests(db, rootId)).filter((request) => isOwn(request.workflow_id)),
    subagents: family.filter((member) => member !== summary && id === rootId),
    transitions: events.flatMap(({ event }) =>
      event.type === 'transition' ? [event.transition.reason] : [],
    ),
  };
  return { details, items, events };
}

export function detailsOf({ details, items }: Story): SessionDetails {
  const messages = project(items);
  const last = messages.at(-1);
  // A request needs a result for every call. A reader must not be told that one under way has failed.
  if (last?.role === 'user')
    last.content = last.content.filter(
      (block) => block.type !== 'tool_result' || block.content !== NO_RESULT,
    );
  return { ...details, messages: last?.content.length === 0 ? messages.slice(0, -1) : messages };
}
