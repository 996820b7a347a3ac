import { createHash } from 'node:crypto';
import { FORMER_TOOL_NAMES } from '../../protocol/rule.js';
import { type HookEvent, type HookHandler, namesIn } from '../../protocol/settings.js';
import type { Hook, HookFunction, HookFunctions } from './types.js';

function matches(matcher: string | undefined, subject: string | undefined): boolean {
  if (subject === undefined || !matcher || matcher === '*') return true;
  // Only where it is spelled out: `^(?!Agent)` must not match by way of `Task`.
  const former = FORMER_TOOL_NAMES.flatMap(([old, name]) =>
    name === subject && matcher.includes(old) ? old : [],
  );
  return [subject, ...former].some(
    (name) => namesIn(matcher)?.includes(name) ?? new RegExp(matcher).test(name),
  );
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** The same for handlers that do the same thing, whichever file and matcher list them. */
export function identityOf(handler: HookHandler): string {
  const action =
    handler.type === 'command'
      ? [handler.command, handler.args, handler.shell, handler.async, handler.projectDir]
      : [handler.url, handler.headers, handler.allowedEnvVars];
  return JSON.stringify([handler.event, handler.type, handler.if, handler.once, handler.onFailure, action]);
}

/** The hooks to run, each once. `subject` is what matchers test; without one, every hook of the event matches. */
export function matchingHooks(
  handlers: readonly HookHandler[],
  functions: HookFunctions,
  event: HookEvent,
  subject?: string,
): Hook[] {
  const hooks = new Map<unknown, Hook>();
  for (const handler of handlers) {
    if (handler.event === event && matches(handler.matcher, subject)) hooks.set(identityOf(handler), handler);
  }
  for (const { matcher, timeout, hooks: listed } of functions[event] ?? []) {
    if (!matches(matcher, subject)) continue;
    // Listed under this event, so it is only ever given this event's input.
    for (const run of listed) hooks.set(run, { type: 'function', event, timeout, run: run as HookFunction });
  }
  return [...hooks.values()];
}
