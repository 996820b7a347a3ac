import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../protocol/user-error.js';

const EXIT_POLL_MS = 10;

/** One process for all time: its pid may be given to another, but not with the same start. */
export interface ProcessId {
  pid: number;
  start: string;
}

/** Undefined for a process that has ended, reaped or not. */
export function identify(pid: number): ProcessId | undefined {
  const start = process.platform === 'linux' ? startFromProc(pid) : startFromPs(pid);
  return start === undefined ? undefined : { pid, start };
}

export function isAlive(id: ProcessId | undefined): id is ProcessId {
  return id !== undefined && identify(id.pid)?.start === id.start;
}

/** Asks a process to stop, kills it after `graceMs`, and resolves once it is gone. */
export async function endProcess(id: ProcessId | undefined, graceMs: number): Promise<void> {
  const deadline = performance.now() + graceMs;
  signal(id, 'SIGTERM');
  while (isAlive(id)) {
    if (performance.now() >= deadline) signal(id, 'SIGKILL');
    await sleep(EXIT_POLL_MS);
  }
}

function signal(id: ProcessId | undefined, name: NodeJS.Signals): void {
  try {
    if (isAlive(id)) process.kill(id.pid, name);
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw error;
  }
}

function startFromProc(pid: number): string | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
  // Fields 3 (state) and 22 (start, in ticks since boot) of proc(5). The name before them may hold spaces.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z') return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${fields[19]}`;
}

function startFromPs(pid: number): string | undefined {
  const { stdout } = spawnSync('/bin/ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], {
    encoding: 'utf8',
    env: { TZ: 'UTC', LC_ALL: 'C' },
  });
  return /^[^Z\s]\S*\s+(.+)/.exec(stdout.trim())?.[1];
}
