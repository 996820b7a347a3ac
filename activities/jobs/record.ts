import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { codeOf } from '../../protocol/user-error.js';
import { HAS_PROC, commandLineOf, thisMachine } from './machine.js';

/** A wrapper on another machine gives a sign of life every 3 s, and counts as dead after this long without one. */
const LEASE_MS = 20_000;

/** The files of one command. */
export interface Job {
  /** Its lines are listed in `wrapper.ts`. It is what keeps the command from starting twice. */
  record: string;
  output: string;
  /** Without it, standard error goes to `output` too. */
  errors?: string;
}

export type Ending =
  | { type: 'exited'; code: number }
  /** `lost`: it may have run, in part or in full. `unstarted`: it never ran and never will. */
  | { type: 'timeout' | 'stopped' | 'lost' | 'unstarted' };

export interface JobResult {
  ending: Ending;
  /** Some output was not saved. */
  cut: boolean;
}

/** `closed`: all is saved. `held`: children of the command may keep it open for good. */
type OutputState = 'closed' | 'closing' | 'held';

export type Status = { type: 'running' } | { type: 'ended'; result: JobResult; output: OutputState };

function readRecord(job: Job): string {
  try {
    return readFileSync(job.record, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return 'lost\n';
    throw error;
  }
}

function startOf(text: string): { pid: number; streams: number; machine?: string } {
  const [, pid, streams, machine] = /^start (\d+) (\d) (.*)\n/.exec(text) ?? [];
  return { pid: Number(pid), streams: Number(streams), machine };
}

/** Pids are reused, so the process must also name this job. */
function isWrapperOf(job: Job, pid: number): boolean {
  return commandLineOf(pid).includes(basename(job.record));
}

function isAlive(job: Job, text: string): boolean {
  const { pid, machine } = startOf(text);
  const isHere = machine === thisMachine();
  if (isHere && HAS_PROC) return isWrapperOf(job, pid);
  const touchedAt = statSync(job.record, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Date.now() - touchedAt < LEASE_MS || (isHere && isWrapperOf(job, pid));
}

function ended(text: string, ending: Ending, output: OutputState): Status {
  return { type: 'ended', result: { ending, cut: /^cut$/m.test(text) }, output };
}

function recordedEnd(text: string): Status | undefined {
  if (text === 'lost\n') return ended(text, { type: 'lost' }, 'closed');
  if (text === 'unstarted\n') return ended(text, { type: 'unstarted' }, 'closed');
  // The last word proves that a full disk did not cut the number short.
  const [, code, rest] = /^exit (\d+) (alone|survived)$/m.exec(text) ?? [];
  if (code === undefined) return undefined;
  const forced = (['timeout', 'stopped'] as const).find((type) => text.includes(`\n${type}\n`));
  const isClosed = text.match(/^closed$/gm)?.length === startOf(text).streams;
  const open = rest === 'alone' ? 'closing' : 'held';
  return ended(
    text,
    forced ? { type: forced } : { type: 'exited', code: Number(code) },
    isClosed ? 'closed' : open,
  );
}

export function statusOf(job: Job): Status {
  const text = readRecord(job);
  const end = recordedEnd(text);
  if (end) return end;
  if (isAlive(job, text)) return { type: 'running' };
  // The wrapper may have finished between the two looks.
  const last = readRecord(job);
  return recordedEnd(last) ?? ended(last, { type: 'lost' }, 'closed');
}

/** Takes the job's one start, so that no attempt can use it. Does nothing to a job that has started. */
export function sealJob(job: Job, ending: 'unstarted' | 'lost'): void {
  mkdirSync(dirname(job.record), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(job.record, `${ending}\n`, { flag: 'wx' });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/**
 * A missing record proves that the command never started only on the boot that made the claim. Anywhere else,
 * a power cut may have taken the record with it.
 */
export function sealUnlessClaimedHere(job: Job, machine: string | undefined): void {
  if (machine !== thisMachine()) sealJob(job, 'lost');
}

/** Asks a running job's wrapper to end it. A signal is quicker, but only the file reaches another machine. */
export function requestStop(job: Job): void {
  const { pid, machine } = startOf(readRecord(job));
  try {
    if (machine === thisMachine() && isWrapperOf(job, pid)) process.kill(pid, 'SIGTERM');
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw error;
  }
  writeFileSync(`${job.record}.stop`, '');
}
