import type { Db } from './schema.js';

export interface Store {
  /** For reads. */
  db: Db;
  /** Runs a transaction, which is on disk when this resolves. `run` may be called again, so it only queries `tx`. */
  write: <T>(run: (tx: Db) => Promise<T>) => Promise<T>;
  /** Clears the copies of deleted rows that are ours to clear. */
  scrub: () => Promise<unknown>;
  close: () => Promise<void>;
}

/** Whose work a row records. */
export interface Owner {
  rootId: string;
  sessionId: string;
  /** The main agent's turn. */
  rootTurnId: string;
  /** For a subagent: the model's id of the call that started it. */
  parentToolUseId?: string;
}
