import { realpath, stat } from 'node:fs/promises';
import { z } from 'zod';
import { TurnOptions } from '../protocol/options.js';
import type { Request } from '../protocol/requests.js';
import { UsageError } from '../protocol/user-error.js';
import type { StoredTurn } from '../store/turns.js';
import type { LinkOptions } from './link.js';

export type PermissionResult =
  | { behavior: 'allow'; updatedInput?: Record<string, unknown> }
  | { behavior: 'deny'; message: string; interrupt?: boolean };

/** Returning null leaves the request in the inbox. `signal` fires when it has been answered elsewhere. */
export type CanUseTool = (
  toolName: string,
  input: Record<string, unknown>,
  context: {
    signal: AbortSignal;
    toolUseID: string;
    requestId: string;
    decisionReason?: string;
    request: Request;
  },
) => Promise<PermissionResult | null>;

/** Which session a prompt goes to. */
export interface SessionOptions {
  resume?: string;
  /** Resume the session that was last active in `cwd`. */
  continue?: boolean;
  /** The id of a new session or fork. */
  sessionId?: string;
  forkSession?: boolean;
  /** Fork after this step, or after the message with this `uuid`. */
  resumeSessionAt?: number | string;
  taskQueue?: string;
  /** Trust the project's configuration as it is now. */
  trust?: boolean;
}

export interface Options extends TurnOptions, SessionOptions, LinkOptions {
  /** Aborting it interrupts the turn. A prompt that waits behind another is withdrawn, and its generator throws. */
  abortController?: AbortController;
  /** Answers approvals and questions for as long as this process follows the turn. */
  canUseTool?: CanUseTool;
  /** The Agent SDK asks for it beside `bypassPermissions`. It changes nothing here. */
  allowDangerouslySkipPermissions?: boolean;
}

const CLIENT_ONLY = new Set<string>([
  ...([
    'resume',
    'continue',
    'sessionId',
    'forkSession',
    'resumeSessionAt',
    'taskQueue',
    'trust',
  ] satisfies (keyof Options)[]),
  ...([
    'env',
    'onProgress',
    'abortController',
    'canUseTool',
    'allowDangerouslySkipPermissions',
  ] satisfies (keyof Options)[]),
]);

/** The options that travel to the worker. One that is not supported is refused: it may have been a guard. */
export function turnOptionsOf(options: Options): TurnOptions {
  if ('hooks' in options && options.hooks) {
    throw new UsageError(
      'Hook functions must outlive this process, so they go to createWorker({ hooks }) from "queryloop/worker".',
    );
  }
  const given = Object.entries(options).filter(
    ([name, value]) => value !== undefined && !CLIENT_ONLY.has(name),
  );
  const parsed = TurnOptions.safeParse(Object.fromEntries(given));
  if (!parsed.success) throw new UsageError(`The options are not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export async function realFolder(path: string): Promise<string> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory())
    throw new UsageError(`${path} is not a folder.`);
  return realpath(path);
}

export function pick<T, Name extends keyof T>(from: T, names: readonly Name[]): Pick<T, Name> {
  return Object.fromEntries(names.map((name) => [name, from[name]])) as Pick<T, Name>;
}

const LASTING = [
  'fallbackModel',
  'effort',
  'thinking',
  'contextWindow',
  'systemPrompt',
  'appendSystemPrompt',
  'tools',
  'settings',
  'settingSources',
  'mcpServers',
  'mcpConfig',
  'worktree',
  'sandbox',
] as const;

/**
 * A resumed session keeps what shapes or restricts it, unless the new options say otherwise. What grants a
 * permission or limits one turn must be given again for new work.
 */
export function resumedOptions(
  last: StoredTurn,
  given: TurnOptions,
  work: 'same work' | 'new work',
): TurnOptions {
  const { model, stopGates, outputFormat, disallowedTools = [] } = last.options;
  const { terminal_reason: ended, errors } = last.result ?? {};
  const isModelBlamed = ended === 'model_error' && errors?.some((error) => error.includes(`"${model}"`));
  return {
    ...(work === 'same work' ? last.options : pick(last.options, LASTING)),
    model: isModelBlamed ? undefined : model,
    // These belong to a task, and hold until it is done.
    ...(ended !== 'completed' && { stopGates, outputFormat }),
    ...given,
    disallowedTools: [...new Set([...disallowedTools, ...(given.disallowedTools ?? [])])],
  };
}
