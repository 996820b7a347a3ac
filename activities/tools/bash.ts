import { createHash } from 'node:crypto';
import { z } from 'zod';
import { oneLine } from '../../protocol/text.js';
import { stopJob, waitForJob } from '../jobs/follow.js';
import { launchJob } from '../jobs/launch.js';
import { thisMachine } from '../jobs/machine.js';
import { MAX_OUTPUT_BYTES, describeEnding, outputOf } from '../jobs/output.js';
import { type Job, type JobResult, sealJob, sealUnlessClaimedHere, statusOf } from '../jobs/record.js';
import { folderAfter, isFolder, shellCommand } from '../jobs/shell.js';
import type { Launch } from '../jobs/start.js';
import { jobOf } from '../jobs/tasks.js';
import { type Tool, type ToolContext, type ToolOutput, failure } from './tool.js';

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;
const MAX_BACKGROUND_MS = 24 * 3_600_000;
const MAX_BACKGROUND_TASKS = 16;
const MAX_LABEL_CHARS = 200;

const schema = z.object({
  command: z.string().refine((text) => text.trim() !== '' && !text.includes('\0'), {
    error: 'Give a command that is not blank and has no NUL character.',
  }),
  timeout: z
    .number()
    .positive()
    .optional()
    .describe(
      `Milliseconds. Default ${DEFAULT_TIMEOUT_MS}, at most ${MAX_TIMEOUT_MS}; 24 hours in the background.`,
    ),
  description: z.string().optional().describe('What the command does, in a few words.'),
  run_in_background: z.boolean().optional(),
});
type Input = z.infer<typeof schema>;

function timeoutOf({ timeout, run_in_background }: Input): number {
  return run_in_background
    ? Math.min(timeout ?? MAX_BACKGROUND_MS, MAX_BACKGROUND_MS)
    : Math.min(timeout ?? DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS);
}

/** The model has to repeat a task's id, so that one is short. */
function nameOf(input: Input, { key }: ToolContext): string {
  return input.run_in_background ? `b${createHash('sha256').update(key).digest('hex').slice(0, 11)}` : key;
}

function labelOf({ command }: Input): string {
  return oneLine(command, MAX_LABEL_CHARS);
}

async function claimJob(job: Job, context: ToolContext): Promise<void> {
  const { intent } = await context.claim({ machine: thisMachine() });
  sealUnlessClaimedHere(job, intent.machine);
}

function refusalOf(input: Input, { cwd, root, tasks }: ToolContext): ToolOutput | undefined {
  if (input.run_in_background && tasks.size >= MAX_BACKGROUND_TASKS) {
    return failure(
      `${MAX_BACKGROUND_TASKS} background commands are running. Wait for one, or end one with TaskStop.`,
    );
  }
  if (isFolder(cwd)) return undefined;
  // The command was written and permitted for that folder: `rm -r *` must not run in another.
  const advice = `The command did not run, because ${cwd} no longer exists. The shell is now in ${root}.`;
  return { ...failure(advice), effects: { cwd: root } };
}

function finished(input: Input, job: Job, result: JobResult, context: ToolContext): ToolOutput {
  const { ending } = result;
  const isError = ending.type !== 'exited' || ending.code !== 0;
  const stdout = outputOf(job, result);
  const folder = (ending.type === 'exited' && folderAfter(job)) || context.cwd;
  const cwd = isFolder(folder) ? folder : context.root;
  const lines = [
    isError && describeEnding(ending),
    ending.type === 'timeout' &&
      `Its limit was ${timeoutOf(input)} ms. Raise timeout, or use run_in_background for long work.`,
    stdout,
    cwd !== folder && `${folder} no longer exists. The shell is now in ${cwd}.`,
  ];
  return {
    content: lines.filter(Boolean).join('\n') || '(no output)',
    isError,
    ...(cwd !== context.cwd && { effects: { cwd } }),
    response: { stdout, stderr: '', interrupted: ending.type !== 'exited' },
  };
}

function backgrounded(input: Input, id: string, job: Job): ToolOutput {
  return {
    content: `Running in the background as ${id}. You will be told when it ends. Its output goes to ${job.output}`,
    effects: { taskStarted: { id, label: labelOf(input) } },
    response: { stdout: '', stderr: '', interrupted: false, backgroundTaskId: id },
  };
}

function neverStarted(job: Job): boolean {
  const status = statusOf(job);
  return status.type === 'ended' && status.result.ending.type === 'unstarted';
}

export const bash: Tool<Input> = {
  name: 'Bash',
  description: `Runs a command in bash and returns its output (stdout and stderr together) and any non-zero exit code.
- The folder carries over between calls; variables and functions do not.
- There is no terminal and no input, so pass flags that avoid prompts and editors.
- Prefer Read, Edit, Write, Grep and Glob to cat, sed, grep and find.
- Output over 30,000 characters is saved to a file, and you get its start, its end and the path.
- For servers and long builds set run_in_background, not "&". You get a task id and an output file at once, and a message when the command ends, so do not sleep or poll. At most ${MAX_BACKGROUND_TASKS} run at a time.`,
  schema,
  pace: 'varies',
  afterCrash: 'rerun',
  maxResultChars: 40_000,
  isConcurrencySafe: () => false,
  access: ({ command }) => ({ type: 'command', command }),
  label: labelOf,
  preview: ({ command }) => Promise.resolve(command),

  async run(input, context) {
    const name = nameOf(input, context);
    const job = jobOf(context.sessionDir, name);
    await claimJob(job, context);
    context.signal.throwIfAborted();
    const refusal = refusalOf(input, context);
    let launch: Launch | undefined;
    if (refusal) {
      // An earlier attempt may have started the command, which then removed its own folder.
      sealJob(job, 'unstarted');
    } else {
      const limits = { timeoutMs: timeoutOf(input), maxOutputBytes: MAX_OUTPUT_BYTES };
      launch = await launchJob(job, shellCommand(job, input.command, context), limits);
    }
    if (!launch && neverStarted(job)) return refusal ?? failure(describeEnding({ type: 'unstarted' }));
    if (input.run_in_background) return backgrounded(input, name, job);
    return finished(input, job, await waitForJob(job, context.signal, launch), context);
  },

  async abandon(input, context) {
    const job = jobOf(context.sessionDir, nameOf(input, context));
    await claimJob(job, context);
    sealJob(job, 'unstarted');
    return neverStarted(job) ? undefined : finished(input, job, await stopJob(job), context);
  },
};
