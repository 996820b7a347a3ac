import type { Client } from '@temporalio/client';
import type { LRUCache } from 'lru-cache';
import type { Environment, TurnOptions } from '../protocol/options.js';
import type { Store } from '../store/index.js';
import type { Owner } from '../store/store.js';
import type { Conversations } from './context/conversation.js';
import type { HookFunctions } from './hooks/types.js';
import type { McpPool } from './mcp/index.js';
import type { Running } from './running.js';
import type { Tool } from './tools/tool.js';
import type { Turn } from './turn/config.js';

/** What the worker gives its activities. */
export interface Dependencies {
  store: Store;
  client: Client;
  home: string;
  /** The worker's own environment, for turns that bring none. */
  env: Environment;
  tools: Tool[];
  hooks: HookFunctions;
  /** The namespace has our search attributes. */
  searchable: boolean;
  /** Where, and under what options, a prompt in a workflow's input may run. */
  inline?: { roots: string[]; options: TurnOptions };
}

/** Caches and connections. Losing any of them costs only time. */
export interface Services extends Dependencies {
  conversations: Conversations;
  turns: LRUCache<string, Turn>;
  mcp: McpPool;
  running: Running;
}

/** One attempt at one activity. */
export interface Attempt extends Services {
  key: string;
  /** Counted from 1. */
  number: number;
  local: boolean;
  workflowId: string;
  taskQueue: string;
  /** Fires on an interrupt, when the worker shuts down, and when a local activity has had its time. */
  signal: AbortSignal;
}

/** An attempt whose session is known. */
export interface Owned extends Attempt {
  owner: Owner;
}

/** An attempt within a turn that has begun. */
export interface Work extends Owned {
  turn: Turn;
}

export class NeedsRegularActivity extends Error {}

/** Call this before anything slow or with an effect: a local activity has no heartbeat, and can run twice. */
export function requireRegular({ local }: Attempt): void {
  if (local) throw new NeedsRegularActivity();
}
