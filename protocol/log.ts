import type { AssistantBlock, Effects, Todo, ToolResultBlock, ToolSpec, Usage } from './content.js';

/** What outlives the messages that a summary replaces. */
export interface Carried {
  cwd?: string;
  todos: Todo[];
  tasks: Record<string, string>;
}

export interface UserItem {
  kind: 'user';
  id: string;
  text: string;
  /** A `prompt` is the user's own words. The newest `standing` item of each topic survives compaction. */
  origin: 'prompt' | 'standing' | 'note' | 'summary';
  topic?: string;
  carried?: Carried;
  effects?: Effects[];
}

export interface AssistantItem {
  kind: 'assistant';
  id: string;
  content: AssistantBlock[];
  messageId: string;
  model: string;
  stopReason: string;
  usage: Usage;
  /** One for each tool call. */
  labels: string[];
  /** Positions of calls whose input was not valid JSON. */
  malformed?: number[];
  structuredOutput?: { value: unknown };
}

/** Its id is the id of the call that it answers. */
export interface ResultItem {
  kind: 'result';
  id: string;
  content: ToolResultBlock['content'];
  isError?: boolean;
  /** News that came with the result. It follows the last result of the reply. */
  notes?: string[];
  effects?: Effects[];
  /** The body has been replaced by a pointer or a stub. */
  trimmed?: boolean;
}

export type Item = UserItem | AssistantItem | ResultItem;

export type RewriteCause = 'start' | 'prefix' | 'trim' | 'collapse' | 'compact' | 'thinking' | 'images';

/** All that the model sees up to this point. The entries before it stay readable, but are not sent. */
export interface Snapshot {
  kind: 'snapshot';
  id: string;
  cause: RewriteCause;
  system: string;
  tools: ToolSpec[];
  items: Item[];
}

/** One element of the append-only log. It never changes. */
export type Entry = Item | Snapshot;
