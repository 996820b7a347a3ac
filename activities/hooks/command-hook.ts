import { readFile, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../../protocol/user-error.js';
import { stopJob, waitForJob } from '../jobs/follow.js';
import { launchJob } from '../jobs/launch.js';
import type { Command, Launch } from '../jobs/start.js';
import { tailOf } from '../jobs/output.js';
import { type Job, type JobResult, sealUnlessClaimedHere } from '../jobs/record.js';
import { isFolder } from '../jobs/shell.js';
import { inCheckoutOf } from '../permissions/paths.js';
import { LOST, MAX_REPLY_BYTES, timedOut, timeoutMsOf } from './limits.js';
import type { Hook, HookContext, HookInput, Reply } from './types.js';

type CommandHook = Extract<Hook, { type: 'command' }>;
type HookJob = Required<Job>;

const RECORD_SUFFIX = '.job';

export function hooksDirOf(sessionDir: string): string {
  return join(sessionDir, 'hooks');
}

function hookJobOf(sessionDir: string, key: string): HookJob {
  const path = join(hooksDirOf(sessionDir), key);
  return { record: path + RECORD_SUFFIX, output: `${path}.out`, errors: `${path}.err` };
}

function commandOf(hook: CommandHook, input: HookInput, context: HookContext): Command {
  const projectDir = hook.projectDir ?? context.projectDir;
  // A hook from further up was written to run there, and must check the files that this agent works on.
  const cwd = hook.projectDir === undefined ? context.cwd : inCheckoutOf(context.root, hook.projectDir);
  // With `args` there is no shell to expand the variable.
  const expand = (word: string): string => word.replaceAll('${CLAUDE_PROJECT_DIR}', () => projectDir);
  return {
    argv: hook.args
      ? [hook.command, ...hook.args].map(expand)
      : [hook.shell ?? '/bin/sh', '-c', hook.command],
    stdin: `${JSON.stringify(input)}\n`,
    cwd: isFolder(cwd) ? cwd : projectDir,
    env: { ...context.env, CLAUDE_PROJECT_DIR: projectDir },
  };
}

/** Starts the hook unless it has been started. `machine` is the one that claimed it. */
export function launchHook(
  hook: CommandHook,
  input: HookInput,
  context: HookContext,
  machine: string | undefined,
): Promise<Launch | undefined> {
  const job = hookJobOf(context.sessionDir, context.key);
  sealUnlessClaimedHere(job, machine);
  const limits = { timeoutMs: timeoutMsOf(hook), maxOutputBytes: MAX_REPLY_BYTES };
  return launchJob(job, commandOf(hook, input, context), limits);
}

async function replyOf(hook: CommandHook, job: HookJob, { ending, cut }: JobResult): Promise<Reply> {
  if (ending.type === 'timeout') return timedOut(hook);
  if (ending.type === 'stopped') return { failure: 'was stopped' };
  if (ending.type !== 'exited') return LOST;
  const { code } = ending;
  if (code === 126 || code === 127) return { failure: `could not start: ${tailOf(job.errors)}` };
  if (code > 128 && code <= 128 + 64) return { failure: `was killed by signal ${code - 128}` };
  if (cut && code === 2) return { code, stdout: '', stderr: tailOf(job.errors) };
  if (cut) return { failure: `printed more than ${MAX_REPLY_BYTES} bytes, or the disk is full` };
  return { code, stdout: await readFile(job.output, 'utf8'), stderr: await readFile(job.errors, 'utf8') };
}

/** Waits for the hook, whichever attempt launched it. */
export async function awaitHook(hook: CommandHook, context: HookContext, launch?: Launch): Promise<Reply> {
  const job = hookJobOf(context.sessionDir, context.key);
  return replyOf(hook, job, await waitForJob(job, context.signal, launch));
}

/** For a hook whose reply is in the journal. Its record stays, to keep a late attempt from starting it again. */
export async function removeHookOutput({ sessionDir, key }: HookContext): Promise<void> {
  const { output, errors } = hookJobOf(sessionDir, key);
  const files = [output, errors, `${output}.tail`, `${errors}.tail`];
  await Promise.all(files.map((file) => rm(file, { force: true })));
}

/** Ends the running command hooks of every firing whose key starts with `keyPrefix`. */
export async function abandonHooks(sessionDir: string, keyPrefix: string): Promise<void> {
  const names = await readdir(hooksDirOf(sessionDir)).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  });
  const records = names.filter((name) => name.startsWith(keyPrefix) && name.endsWith(RECORD_SUFFIX));
  await Promise.all(
    records.map((name) => stopJob(hookJobOf(sessionDir, name.slice(0, -RECORD_SUFFIX.length)))),
  );
}
