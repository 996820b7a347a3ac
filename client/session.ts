import { randomUUID } from 'node:crypto';
import { checkSessionId } from '../protocol/session.js';
import { oneLine } from '../protocol/text.js';
import { UsageError, UserError } from '../protocol/user-error.js';
import { readTranscript, tipOf } from '../store/entries.js';
import { type NewSession, type SessionRow, latestSessionIn, readSession } from '../store/sessions.js';
import type { Link } from './link.js';
import type { SessionOptions } from './options.js';

export function noSuchSession(id: string): UserError {
  return new UserError(
    `There is no session ${oneLine(id, 200)}. \`queryloop ls\` lists them; check QUERYLOOP_HOME too.`,
  );
}

export async function findSession({ store }: Link, id: string): Promise<SessionRow> {
  const session = await readSession(store.db, id);
  if (!session) throw noSuchSession(id);
  return session;
}

/** A session that takes prompts: a subagent takes only its parent's. */
export async function findMainSession(link: Link, id: string): Promise<SessionRow> {
  const session = await findSession(link, id);
  if (session.id !== session.root_id)
    throw new UserError(`${id} is a subagent of the session ${session.root_id}. Use that id.`);
  return session;
}

/** Where a prompt goes: to a session that exists, or to one that is made with it. */
export interface Target {
  id: string;
  /** The session that it resumes or forks. */
  source?: SessionRow;
  isNew: boolean;
  fork?: NewSession['fork'];
}

async function sourceOf(link: Link, options: SessionOptions, cwd: string): Promise<SessionRow | undefined> {
  if (options.resume !== undefined && options.continue)
    throw new UsageError('Give --resume or --continue, not both.');
  if (options.resume !== undefined) return findMainSession(link, options.resume);
  if (!options.continue) return undefined;
  const latest = await latestSessionIn(link.store.db, cwd);
  if (!latest)
    throw new UserError(
      `No session has run in ${cwd}. Start one without --continue, or name one with --resume.`,
    );
  return latest;
}

/** A step is a reply with its results, so a fork never starts between a call and its result. */
async function forkPointOf(
  { store }: Link,
  source: SessionRow,
  at: number | string | undefined,
): Promise<string | null> {
  const tip = source.head && (await tipOf(store.db, source.head));
  if (at === undefined) return tip;
  const items = tip ? (await readTranscript(store.db, tip)).items : [];
  const replies = items.filter((item) => item.kind === 'assistant');
  const from = typeof at === 'number' ? replies[at - 1] : items.find((item) => item.id === at);
  if (!from)
    throw new UserError(
      `The session has ${replies.length} steps, and no step or message ${at}. \`queryloop show ${source.id}\` lists them.`,
    );
  const after = items.slice(items.indexOf(from) + 1);
  const end = after.findIndex((item) => item.kind !== 'result');
  return (after.slice(0, end < 0 ? undefined : end).at(-1) ?? from).id;
}

export async function targetOf(link: Link, options: SessionOptions, cwd: string): Promise<Target> {
  const source = await sourceOf(link, options, cwd);
  const forks = options.forkSession || options.resumeSessionAt !== undefined;
  if (forks && !source)
    throw new UsageError('A fork needs a session to start from. Add --resume ID or --continue.');
  if (source && !forks) {
    if ((options.sessionId ?? source.id) !== source.id)
      throw new UsageError(
        '--session-id names a new session. With --resume or --continue, add --fork-session.',
      );
    return { id: source.id, source, isNew: false };
  }
  const id = options.sessionId ?? randomUUID();
  checkSessionId(id);
  return {
    id,
    source,
    isNew: true,
    fork: source && { from: source.id, at: await forkPointOf(link, source, options.resumeSessionAt) },
  };
}
