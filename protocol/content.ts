export interface TextBlock {
  type: 'text';
  text: string;
}

export interface ImageBlock {
  type: 'image';
  source: {
    type: 'base64';
    media_type: 'image/jpeg' | 'image/png' | 'image/gif' | 'image/webp';
    data: string;
  };
}

export interface ToolUseBlock {
  type: 'tool_use';
  id: string;
  name: string;
  input: Record<string, unknown>;
}

export interface ToolResultBlock {
  type: 'tool_result';
  tool_use_id: string;
  content: string | (TextBlock | ImageBlock)[];
  is_error?: boolean;
}

export type ThinkingBlock =
  | { type: 'thinking'; thinking: string; signature: string }
  | { type: 'redacted_thinking'; data: string };

/** A block that the API's own tools produced. It is replayed as it came. */
export interface ServerBlock {
  type: 'server_tool_use' | 'web_search_tool_result' | 'web_fetch_tool_result' | 'compaction';
}

export type AssistantBlock = TextBlock | ToolUseBlock | ThinkingBlock | ServerBlock;
export type UserBlock = TextBlock | ImageBlock | ToolResultBlock;

export type Message =
  | { role: 'user'; content: UserBlock[] }
  | { role: 'assistant'; content: AssistantBlock[] };

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

/** A tool as the model is told of it. */
export interface ToolSpec {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
}

export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
  activeForm: string;
}

/** What a tool call changes in the conversation's working memory. It is stored with the call's result. */
export interface Effects {
  /** The model has now seen this version of the file. `path` is the real path; `view` names the part read. */
  file?: { path: string; version: string; view?: string };
  /** The shell's folder for later commands. */
  cwd?: string;
  todos?: Todo[];
  /** A background command that is now running. */
  taskStarted?: { id: string; label: string };
  taskEnded?: string;
  /** Instruction files that the model has now been given. */
  instructions?: string[];
  structuredOutput?: { value: unknown };
}

export function textOf(content: string | readonly (AssistantBlock | UserBlock)[]): string {
  if (typeof content === 'string') return content;
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

export function promptTokensOf(usage: Usage): number {
  return usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
}
