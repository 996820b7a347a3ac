import type { SessionStatus } from '../protocol/session.js';
import type { TerminalReason } from '../protocol/terminal.js';
import { type Overview, type SessionFilter, listOverviews } from '../store/listing.js';
import { markAllCutOff } from './health.js';
import type { Link } from './link.js';
import { realFolder } from './options.js';

/** A session as `ls --json` prints it. */
export interface SessionSummary {
  session_id: string;
  status: SessionStatus;
  /** How the last turn ended, unless another is under way. */
  terminal_reason?: TerminalReason;
  /** The start of its first prompt. */
  title: string;
  cwd: string;
  /** With its subagents. */
  total_cost_usd: number;
  forked_from?: string;
  created_at: string;
  updated_at: string;
}

export function summaryOf(row: Overview): SessionSummary {
  const hasEnded = row.status === 'completed' || row.status === 'stopped';
  return {
    session_id: row.id,
    status: row.status,
    terminal_reason: (hasEnded && row.terminal_reason) || undefined,
    title: row.title,
    cwd: row.cwd,
    total_cost_usd: row.cost_usd,
    forked_from: row.forked_from ?? undefined,
    created_at: new Date(row.created_at).toISOString(),
    updated_at: new Date(row.updated_at).toISOString(),
  };
}

/** Reads sessions from the store, and again if Temporal knows that some of them no longer run. */
export async function upToDate(link: Link, read: () => Promise<Overview[]>): Promise<Overview[]> {
  const rows = await read();
  const open = rows.filter((row) => row.terminal_reason === null || row.status === 'running');
  return (await markAllCutOff(link, open)) ? read() : rows;
}

export async function readSummaries(link: Link, filter: SessionFilter): Promise<SessionSummary[]> {
  const cwd = filter.cwd === undefined ? undefined : await realFolder(filter.cwd);
  return (await upToDate(link, () => listOverviews(link.store.db, { ...filter, cwd }))).map(summaryOf);
}
