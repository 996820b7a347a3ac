import { mkdir, readlink, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { HookHandler } from '../../protocol/settings.js';
import { clip } from '../../protocol/text.js';
import { codeOf, messageOf } from '../../protocol/user-error.js';
import { outputsDirOf } from '../../store/home.js';
import { awaitHook, hooksDirOf, launchHook, removeHookOutput } from './command-hook.js';
import { envFileOf, keepEnvFile, readEnvFiles } from './env-file.js';
import { LOST } from './limits.js';
import { digestOf, identityOf } from './matching.js';
import { outcomeOf } from './outcome.js';
import type { Hook, HookContext, HookInput, HookOutcome, Reply } from './types.js';
import { runWorkerHook } from './worker-hook.js';

export { abandonHooks } from './command-hook.js';
export { matchingHooks } from './matching.js';
export type * from './types.js';

const MAX_TEXT_CHARS = 10_000;
const PREVIEW_CHARS = 2000;
const NO_OPINION: Reply = { code: 0, stdout: '', stderr: '' };

/** A link is made whole or not at all, and names the firing that took the hook's one run. */
async function takeOnlyRun(hook: HookHandler, { sessionDir, key }: HookContext): Promise<boolean> {
  const link = join(hooksDirOf(sessionDir), `once-${digestOf(identityOf(hook))}`);
  await mkdir(hooksDirOf(sessionDir), { recursive: true, mode: 0o700 });
  await symlink(key, link).catch((error: unknown) => {
    if (codeOf(error) !== 'EEXIST') throw error;
  });
  return (await readlink(link)) === key;
}

async function applies(hook: Hook, context: HookContext): Promise<boolean> {
  if (hook.type === 'function') return true;
  if (hook.if !== undefined && !(await context.matchesRule(hook.if))) return false;
  return !hook.once || takeOnlyRun(hook, context);
}

type Claim = Awaited<ReturnType<HookContext['journal']['claim']>>;

/** A command's record admits one start, whichever attempt asks. Other hooks are started by the first attempt only. */
async function replyOf(hook: Hook, input: HookInput, context: HookContext, claim: Claim): Promise<Reply> {
  context.signal.throwIfAborted();
  if (hook.type !== 'command') return claim.first ? runWorkerHook(hook, input, context) : LOST;
  const launch = await launchHook(hook, input, context, claim.machine);
  return hook.async ? NO_OPINION : awaitHook(hook, context, launch);
}

async function runOnce(hook: Hook, input: HookInput, context: HookContext): Promise<Reply> {
  const { key, journal, signal } = context;
  const claim = await journal.claim(key);
  if (claim.outcome) return claim.outcome as Reply;
  const reply = await replyOf(hook, input, context, claim).catch((error: unknown) => {
    signal.throwIfAborted();
    return { failure: `could not run: ${messageOf(error)}` };
  });
  // An overlapping attempt may have settled the hook and removed its output.
  const settled = 'failure' in reply && (await journal.claim(key)).outcome;
  if (settled) return settled as Reply;
  await journal.settle(key, reply);
  if (hook.type === 'command' && !hook.async) await removeHookOutput(context);
  return reply;
}

/** A hook that was called for `git status` has not agreed to the rest of `git status && rm -r src`. */
async function isAllowedInFull(
  input: HookInput,
  replies: { hook: Hook; reply: Reply }[],
  context: HookContext,
): Promise<boolean> {
  const conditions = replies
    .filter((one) => outcomeOf(input, [one]).decision === 'allow')
    .map(({ hook }) => (hook.type === 'function' ? undefined : hook.if));
  return conditions.every((rule) => rule !== undefined) ? context.isCoveredBy(conditions) : true;
}

async function shorten(text: string, sessionDir: string): Promise<string> {
  if (text.length <= MAX_TEXT_CHARS) return text;
  const path = join(outputsDirOf(sessionDir), `hook-${digestOf(text)}.txt`);
  await mkdir(outputsDirOf(sessionDir), { recursive: true, mode: 0o700 });
  await writeFile(path, text);
  const end = text.slice(-PREVIEW_CHARS).toWellFormed();
  return `${clip(text, PREVIEW_CHARS)}\n[Shortened. The whole text is in ${path} ]\n${end}`;
}

async function shortenAll(outcome: HookOutcome, sessionDir: string): Promise<HookOutcome> {
  const short = { ...outcome };
  for (const field of ['blocks', 'failures', 'context', 'notices'] as const) {
    short[field] = await Promise.all(outcome[field].map((text) => shorten(text, sessionDir)));
  }
  for (const field of ['reason', 'stop'] as const) {
    if (outcome[field]) short[field] = await shorten(outcome[field], sessionDir);
  }
  return short;
}

/**
 * Runs the hooks side by side and merges their answers. A retry with the same key runs none of them again: it
 * takes recorded answers, starts or waits for commands, and counts the rest as failures.
 */
export async function runHooks(
  hooks: readonly Hook[],
  input: HookInput,
  context: HookContext,
): Promise<HookOutcome> {
  const setsEnv = input.hook_event_name === 'SessionStart';
  const replies = await Promise.all(
    hooks.map(async (hook, index) => {
      const own = { ...context, key: `${context.key}.hook${index}` };
      if (setsEnv) own.env = { ...own.env, CLAUDE_ENV_FILE: envFileOf(own) };
      const reply = (await applies(hook, own)) ? await runOnce(hook, input, own) : NO_OPINION;
      if (setsEnv && hook.type === 'command') await keepEnvFile(hook, own);
      return { hook, reply };
    }),
  );
  const outcome = outcomeOf(input, replies);
  if (outcome.decision === 'allow' && !(await isAllowedInFull(input, replies, context)))
    delete outcome.decision;
  try {
    const changed = setsEnv && (await readEnvFiles(context.startHooks, context));
    if (changed) outcome.env = changed;
  } catch (error) {
    outcome.failures.push(`CLAUDE_ENV_FILE could not be read: ${messageOf(error)}`);
  }
  return shortenAll(outcome, context.sessionDir);
}
