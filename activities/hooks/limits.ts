import type { HookEvent } from '../../protocol/settings.js';
import type { Hook, Reply } from './types.js';

export const MAX_REPLY_BYTES = 8 * 1024 * 1024;
const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_TIMEOUT_SECONDS = 24 * 3600;
/** Someone is waiting at these events. */
const SHORT_TIMEOUT_SECONDS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 1.5 };

export const LOST: Reply = { failure: 'was interrupted, and its outcome is unknown' };

export function timeoutMsOf({ timeout, event }: Hook): number {
  const seconds = timeout ?? SHORT_TIMEOUT_SECONDS[event] ?? DEFAULT_TIMEOUT_SECONDS;
  return Math.ceil(Math.min(seconds, MAX_TIMEOUT_SECONDS) * 1000);
}

export function timedOut(hook: Hook): Reply {
  return { failure: `timed out after ${timeoutMsOf(hook) / 1000} s` };
}
