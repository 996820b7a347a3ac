import type { PermissionMode } from './options.js';

export const HOOK_EVENTS = [
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'UserPromptSubmit',
  'Stop',
  'SubagentStop',
  'PreCompact',
  'SessionStart',
  'SessionEnd',
  'Notification',
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export const TOOL_EVENTS: readonly HookEvent[] = [
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
];

/** The names that a matcher lists. Undefined when it is a regular expression. */
export function namesIn(matcher: string): string[] | undefined {
  return /^[\w\s,|-]+$/.test(matcher) ? matcher.split(/[,|]/).map((name) => name.trim()) : undefined;
}

/** One configured hook, with the event and matcher that it was listed under. */
export type HookHandler = {
  event: HookEvent;
  matcher?: string;
  /** Seconds. */
  timeout?: number;
  /** A permission rule that the tool call must match. */
  if?: string;
  once?: boolean;
  onFailure?: 'continue' | 'block';
  /** Its `CLAUDE_PROJECT_DIR` and working folder, when it comes from a folder above the workspace. */
  projectDir?: string;
} & (
  | { type: 'command'; command: string; args?: string[]; shell?: string; async?: boolean }
  | { type: 'http'; url: string; headers?: Record<string, string>; allowedEnvVars?: string[] }
);

/** As written in the file: `${VAR}` is expanded only when connecting, so that no secret is stored. */
export type McpServerConfig = {
  timeout?: number;
  /** Its working folder, when it comes from a folder above the workspace. */
  projectDir?: string;
} & (
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string> }
  | { type: 'http' | 'sse'; url: string; headers: Record<string, string> }
);

export type RuleKind = 'allow' | 'ask' | 'deny';

export interface Rule {
  /** `Tool` or `Tool(specifier)`. */
  text: string;
  /** The folder that a `/path` specifier starts from. */
  base: string;
  /** The folder that a relative specifier starts from, when the rule comes from a folder above the workspace. */
  projectDir?: string;
  /** The file or flag that gave the rule, for messages. */
  source: string;
}

/** What a project's own files ask for that a person must agree to first. */
export interface TrustRequest {
  project: string;
  /** Changes whenever any of the items does. */
  fingerprint: string;
  items: string[];
}

/** Flags and every settings file, merged. It is JSON. */
export interface Settings {
  rules: Record<RuleKind, Rule[]>;
  mode: PermissionMode;
  /** Absolute. */
  additionalDirectories: string[];
  hooks: HookHandler[];
  mcpServers: Record<string, McpServerConfig>;
  /** Added to the environment of commands and hooks. Model calls take its `ANTHROPIC_*` variables. */
  env: Record<string, string>;
  model?: string;
  claudeMdExcludes: string[];
  /** The files that policy came from or could come from. The agent may not edit them unasked. */
  files: string[];
  /** What was read but is not supported. */
  notices: string[];
  /** Absent when the project asks for nothing that needs trust. */
  trust?: TrustRequest;
}
