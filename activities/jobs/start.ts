import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import type { Environment } from '../../protocol/options.js';
import { UserError, codeOf, messageOf } from '../../protocol/user-error.js';
import { thisMachine } from './machine.js';
import type { Job } from './record.js';
import { WRAPPER, WRAPPER_VARIABLE } from './wrapper.js';

const TAIL_BYTES = 64 * 1024;
const CLOSE_WAIT_MS = 50;

export interface Command {
  argv: string[];
  stdin: string;
  cwd: string;
  env: Environment;
}

export interface Limits {
  timeoutMs: number;
  /** For each stream. Past it only the tail is kept, in a file of the same name plus `.tail`. */
  maxOutputBytes: number;
}

/** Held by the attempt that launched a wrapper, which so learns of the end without polling. */
export interface Launch {
  exited: Promise<void>;
}

function notRecorded(cause: string): UserError {
  return new UserError(`Cannot record the command, so it did not run: ${cause}.`);
}

/** A file with no name. Unlike a pipe, it is still whole if the worker dies before the command has read it. */
function openInput(job: Job, text: string): number {
  const path = `${job.record}.${randomUUID()}`;
  const writer = openSync(path, 'wx', 0o600);
  try {
    writeFileSync(writer, text);
    return openSync(path, 'r');
  } catch (error) {
    throw notRecorded(messageOf(error));
  } finally {
    closeSync(writer);
    unlinkSync(path);
  }
}

function spawnWrapper(job: Job, command: Command, { timeoutMs, maxOutputBytes }: Limits): ChildProcess {
  const limits = [timeoutMs, maxOutputBytes / 1024, Math.min(TAIL_BYTES, maxOutputBytes)];
  const args = [
    job.record,
    thisMachine(),
    ...limits.map((limit) => `${Math.ceil(limit)}`),
    job.output,
    job.errors ?? '',
    ...command.argv,
  ];
  const input = openInput(job, command.stdin);
  try {
    // -p keeps BASH_ENV, SHELLOPTS and exported functions from changing the wrapper.
    return spawn('bash', ['-p', '-c', `eval "$${WRAPPER_VARIABLE}"`, 'job', ...args], {
      cwd: command.cwd,
      env: { ...command.env, PWD: command.cwd, [WRAPPER_VARIABLE]: WRAPPER },
      detached: true,
      stdio: [input, 'pipe', 'ignore'],
    });
  } finally {
    closeSync(input);
  }
}

/** The wrapper's pipe closes when the output is saved, unless a child of the command holds it open. */
function exitOf(wrapper: ChildProcess): Promise<void> {
  return new Promise((resolve) => {
    wrapper.once('close', () => resolve());
    wrapper.once('exit', () => setTimeout(resolve, CLOSE_WAIT_MS).unref());
  });
}

function firstWords(wrapper: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    wrapper.stdout?.on('data', (data: Buffer) => resolve(data.toString().trim()));
    wrapper.once('close', () => resolve('the shell ended at once'));
  });
}

/** What `launchJob` does, in this very process. */
export async function startJob(job: Job, command: Command, limits: Limits): Promise<Launch | undefined> {
  if (existsSync(job.record)) return undefined;
  for (const file of [job.record, job.output]) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const wrapper = spawnWrapper(job, command, limits);
  const exited = exitOf(wrapper);
  await once(wrapper, 'spawn').catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw new UserError(`Cannot start bash: ${messageOf(error)}.`);
    throw new UserError(
      existsSync(command.cwd)
        ? 'Cannot find bash. Install it, or add its folder to PATH.'
        : `The folder ${command.cwd} does not exist.`,
    );
  });
  const words = await firstWords(wrapper);
  wrapper.unref();
  if (wrapper.stdout instanceof Socket) wrapper.stdout.unref();
  if (!existsSync(job.record)) throw notRecorded(words);
  return { exited };
}
