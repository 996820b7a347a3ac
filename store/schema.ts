import type { Generated, Kysely } from 'kysely';
import type { SessionEvent } from '../protocol/events.js';
import type { Entry } from '../protocol/log.js';
import type { TerminalReason } from '../protocol/terminal.js';

/** JSON text. Both databases hold it as it is, and it carries any string, NUL included. */
type Json = string;
/** Milliseconds since the epoch. */
type Time = number;

export interface Tables {
  meta: { key: string; value: string };
  /** A conversation. A subagent has a row of its own, with its main agent's id as `root_id`. */
  sessions: {
    id: string;
    root_id: string;
    title: string;
    cwd: string;
    task_queue: string;
    head: string | null;
    /** The newest turn that has begun. */
    turn_id: string | null;
    /** Null while a turn runs. */
    terminal_reason: TerminalReason | null;
    /** The number of the newest event; counted on root sessions. */
    seq: Generated<number>;
    /** What the next turn takes over from the last. */
    kept: Json | null;
    forked_from: string | null;
    /** The entry that the fork grew from. */
    forked_at: string | null;
    /** Removed, but for what its forks still need. */
    removed: Generated<number>;
    created_at: Time;
    updated_at: Time;
  };
  /** A prompt, and the turn that it starts unless it joins another. */
  turns: {
    id: string;
    session_id: string;
    root_id: string;
    /** Its place among the session's prompts. */
    ordinal: number;
    state: 'queued' | 'begun' | 'steered' | 'done' | 'template';
    /** Null for a prompt from a client or a parent agent. */
    origin: 'schedule' | 'inline' | null;
    prompt: Json;
    options: Json;
    env: Json | null;
    /** For a subagent: who delegated, and to what kind of agent. */
    delegation: Json | null;
    /** All that was resolved when the turn began. */
    config: Json | null;
    /** The first run of the workflow that took the prompt, or the turn that it joined. */
    claimed_by: string | null;
    /** The root's `seq` when the prompt was stored. */
    first_seq: number;
    result: Json | null;
    created_at: Time;
  };
  entries: {
    id: string;
    session_id: string;
    root_id: string;
    parent: string | null;
    kind: Entry['kind'];
    body: Json;
  };
  journal: { key: string; root_id: string; intent: Json | null; outcome: Json | null };
  events: {
    root_id: string;
    seq: number;
    session_id: string;
    /** The main agent's turn. */
    turn_id: string;
    parent_tool_use_id: string | null;
    type: SessionEvent['type'];
    entry_id: string | null;
    body: Json;
    at: Time;
  };
  requests: {
    id: string;
    root_id: string;
    session_id: string;
    ordinal: number;
    body: Json;
    answer: Json | null;
    created_at: Time;
  };
  /** Allow rules added for the rest of a session. */
  grants: { root_id: string; rule: string };
  spend: {
    root_id: string;
    /** The main agent's turn. */
    turn_id: string;
    session_id: string;
    model: string;
    input_tokens: number;
    output_tokens: number;
    cache_creation_input_tokens: number;
    cache_read_input_tokens: number;
    cost_usd: number;
    api_ms: number;
  };
  trust: { project: string; fingerprint: string };
}

/** The store itself, or a transaction on it. */
export type Db = Kysely<Tables>;
