import type { z } from 'zod';
import type { Effects, ImageBlock, TextBlock } from '../../protocol/content.js';
import type { Environment } from '../../protocol/options.js';

/** What a call would touch, in the terms that permission rules use. Paths are absolute, links unresolved. */
export type Access =
  | { type: 'none' }
  | { type: 'read'; path: string }
  | { type: 'edit'; path: string }
  | { type: 'command'; command: string }
  | { type: 'fetch'; url: string }
  /** Runs unasked unless a rule such as `Agent(name)` or `Skill(name)` says otherwise. */
  | { type: 'named'; name: string }
  /** An MCP or custom tool: only its name is known, and it needs permission. */
  | { type: 'opaque' };

/** The parts of the policy that a tool applies while it runs. */
export interface Guards {
  /** False for a file that a search must neither list nor quote. */
  mayRead(path: string): boolean;
  /** `named` when an allow rule names this very host; `ask` when a redirect there needs its own permission. */
  host(hostname: string): 'named' | 'allowed' | 'ask' | 'denied';
}

/** Where a confined command may write and connect, and what it may not read. Paths may be globs. */
export interface Confinement {
  writable: string[];
  unwritable: string[];
  unreadable: string[];
  /** Exceptions to `unreadable`. */
  readable: string[];
  allowedDomains: string[];
  deniedDomains: string[];
}

/** Records an intent unless an earlier attempt did, and returns the one on record. Values are JSON. */
export type Claim = <T>(intent: T) => Promise<{ first: boolean; intent: T }>;

export interface ToolContext {
  /** Names this call in every attempt, and no other call. Safe as a file name. */
  key: string;
  /** The root session. */
  sessionId: string;
  /** The agent's workspace. */
  root: string;
  /** The shell's current folder; relative paths start here. */
  cwd: string;
  /** The environment of commands. Model and Temporal credentials are already gone from it. */
  env: Environment;
  /** The session's private folder, made on first use. The model may read only its `outputs/`. */
  sessionDir: string;
  /** Real path to version, for each file that the model has seen. */
  files: ReadonlyMap<string, string>;
  /** Id to label, for this agent's running background commands. */
  tasks: ReadonlyMap<string, string>;
  guards: Guards;
  /** Set under `--sandbox`. */
  confinement?: Confinement;
  /** Means "stop waiting": throw its reason. It also fires when the worker shuts down, so it must end no command. */
  signal: AbortSignal;
  claim: Claim;
}

export interface ToolOutput {
  content: string | (TextBlock | ImageBlock)[];
  isError?: boolean;
  effects?: Effects;
  /** The `tool_response` that hooks receive. It is not stored. */
  response?: unknown;
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  schema: z.ZodType<Input>;
  /** What the model is told of the input, where `schema` is not its source. */
  jsonSchema?: Record<string, unknown>;
  /**
   * A quick tool has no effect outside the log, and is tried as a local activity first. One that `varies` is treated
   * so for the calls that only read.
   */
  pace: 'quick' | 'varies' | 'slow';
  /**
   * What follows a crash. `rerun`: `run` is called again, because it is idempotent or finds its earlier attempt.
   * `report`: the model is told that the outcome is unknown.
   */
  afterCrash: 'rerun' | 'report';
  /** Text longer than this is saved to a file and previewed. A tool that bounds its own output raises it. */
  maxResultChars?: number;
  isConcurrencySafe(input: Input): boolean;
  access(input: Input, cwd: string): Access;
  /** The call's subject in a few words: a path relative to `root`, a command, a pattern. */
  label(input: Input, root: string): string;
  /** Advice for a call that is bound to fail, so that nobody is asked to approve it. It changes nothing. */
  check?(input: Input, context: ToolContext): Promise<string | undefined>;
  /** All that a person needs to judge the call: the diff or the command. The default is the input as JSON. */
  preview?(input: Input, context: ToolContext): Promise<string>;
  /** A mistake that the model can fix is returned with `isError`. Whatever is thrown becomes an error result too. */
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
  /**
   * After an interrupt, possibly on another worker: ends what `run` started, keeps it from starting later, and
   * says how far it got. Undefined means that it never started.
   */
  abandon?(input: Input, context: ToolContext): Promise<ToolOutput | undefined>;
}

export function failure(advice: string): ToolOutput {
  return { content: advice, isError: true };
}
