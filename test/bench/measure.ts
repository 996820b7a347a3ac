import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const MB = 1e6;
const TICKS_PER_SECOND = 100;
const POLL_MS = 10;
const POLL_TIMEOUT_MS = 180_000;

/** Milliseconds on a clock that all processes of the machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export const range = (length) => Array.from({ length }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const median = (values) => percentile(values, 50);

export function percentile(values, rank) {
  if (values.length === 0) throw new Error('Nothing was measured.');
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1];
}

/** The results of `work`, called `times` times in turn. */
export async function repeat(times, work) {
  const results = [];
  for (const index of range(times)) results.push(await work(index));
  return results;
}

export async function timed(work) {
  const start = now();
  await work();
  return now() - start;
}

export async function until(what, look, paceMs = POLL_MS) {
  for (const deadline = now() + POLL_TIMEOUT_MS; now() < deadline; await sleep(paceMs)) {
    if (await look()) return;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** Empty for a process that has just ended. */
function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

/** The fields of `stat` that follow the name, which may hold spaces. */
const statOf = (pid) => procFile(pid, 'stat').split(') ').at(-1).split(' ').map(Number);

function withDescendants(pids) {
  const all = readdirSync('/proc').map(Number).filter(Number.isInteger);
  const children = Object.create(null);
  for (const pid of all) (children[statOf(pid)[1]] ??= []).push(pid);
  const found = new Set(pids);
  for (const pid of found) for (const child of children[pid] ?? []) found.add(child);
  return [...found];
}

/** User and system time of these processes and of their descendants, living or ended. */
export function cpuSeconds(...pids) {
  return sum(withDescendants(pids).flatMap((pid) => statOf(pid).slice(11, 15))) / TICKS_PER_SECOND;
}

function bytesIn(pid, file, field) {
  return 1024 * Number(procFile(pid, file).match(new RegExp(`^${field}:\\s+(\\d+)`, 'm'))?.[1] ?? 0);
}

/** Proportional set size, with descendants: a page that several processes share is counted once. */
export const memoryBytes = (...pids) =>
  sum(withDescendants(pids).map((pid) => bytesIn(pid, 'smaps_rollup', 'Pss')));

export const peakBytes = (pid) => bytesIn(pid, 'status', 'VmHWM');

export function diskBytes(folder) {
  const stats = readdirSync(folder, { recursive: true }).map((name) =>
    statSync(join(folder, name), { throwIfNoEntry: false }),
  );
  return sum(stats.map((stat) => (stat?.isFile() ? stat.size : 0)));
}
