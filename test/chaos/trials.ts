import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { builtFile } from '../../activities/built-file.js';
import { stackStatus } from '../../worker/launch.js';
import { PAST_TIMEOUTS_MS, tripwire, wiredStack } from '../crash/wired-stack.js';
import { newStack } from '../support/stack.js';
import { runScenario, scenarioModel } from './scenario.js';

export const VICTIMS = { worker: ['worker'], server: ['server'], both: ['worker', 'server'] };
/** Most random kills land in the work that follows a boundary, and the rest in the recovery from another kill. */
const DELAYS_MS = [30, 100, 300, 3_000];

/** A number in [0, 1) that depends only on its arguments, and so not on the order of events. */
function chance(...parts) {
  return createHash('sha256').update(parts.join()).digest().readUInt32BE() / 2 ** 32;
}

export function sample(items, count, seed) {
  return items.toSorted((a, b) => chance(seed, a) - chance(seed, b)).slice(0, count);
}

/** Keys differ from run to run, so a boundary is named for its activity and the number of model calls so far. */
function namer() {
  const names = new Map();
  let calls = 0;
  return ({ name, input: { key, phase }, phase: when }) => {
    const stage = phase === 'answered' || phase === 'report' ? ` ${phase}` : '';
    const id = `${name} ${key}${stage}`;
    if (!names.has(id)) {
      if (name === 'callModel') calls += 1;
      names.set(id, `${name} ${calls}${/\.\d+$/.exec(key)?.[0] ?? ''}${stage}`);
    }
    return `${when} ${names.get(id)}`;
  };
}

/** Runs the scenario, and calls `disturb` the first time that a worker gets to each boundary. */
async function observe({ env, wire }, model, disturb) {
  const [nameOf, boundaries, runIds] = [namer(), [], new Set()];
  wire.onPoint = (point) => {
    const boundary = nameOf(point);
    runIds.add(point.runId);
    if (point.phase === 'failed' || boundaries.includes(boundary)) return undefined;
    boundaries.push(boundary);
    return disturb(boundary, point);
  };
  return { ...(await runScenario(env, model)), boundaries, workflowRuns: runIds.size };
}

/** The same on a stack of its own. `disturb` also gets `strike`, which counts what it does. */
export async function trial(disturb = () => {}, stackEnv = {}) {
  const [stack, model] = await Promise.all([wiredStack(stackEnv), scenarioModel()]);
  const struck = [];
  const pending = [];
  let isOver = false;
  async function blow(boundary, roles, signal, delayMs) {
    await sleep(delayMs);
    // What is already dead cannot be killed, so wait for its successor.
    for (; !isOver; await sleep(20)) {
      const { pids } = await stackStatus(stack.env);
      if (!roles.every((role) => pids[role])) continue;
      for (const role of roles) process.kill(pids[role], signal);
      struck.push(boundary);
      if (signal === 'SIGSTOP')
        await sleep(PAST_TIMEOUTS_MS).then(() => process.kill(pids.worker, 'SIGCONT'));
      return;
    }
  }
  try {
    const run = await observe(stack, model, (boundary, point) => {
      const strike = (roles, signal, delayMs = 0) => {
        pending.push(blow(boundary, roles, signal, delayMs));
        return pending.at(-1);
      };
      return disturb(boundary, { point, strike });
    });
    return { ...run, struck };
  } finally {
    isOver = true;
    await Promise.all(pending);
    await Promise.all([stack.remove(), model.close()]);
  }
}

export function killAt(boundaries, roles) {
  return trial((boundary, { strike }) =>
    boundaries.includes(boundary) ? strike(roles, 'SIGKILL') : undefined,
  );
}

/** Kills a random victim at a random time after each of the boundaries, while the work goes on. */
export function killAfter(boundaries, seed) {
  return trial((boundary, { strike }) => {
    if (!boundaries.includes(boundary)) return;
    const pick = (items, what) => items[Math.floor(chance(seed, boundary, what) * items.length)];
    const delayMs = pick(DELAYS_MS, 'range') * chance(seed, boundary, 'delay');
    void strike(pick(Object.values(VICTIMS), 'victim'), 'SIGKILL', delayMs);
  });
}

/** The worker wakes with an attempt that Temporal has given up on, and is handed the retry as well. */
export function freezeAt(boundaries) {
  return trial((boundary, { strike }) =>
    boundaries.includes(boundary) ? strike(['worker'], 'SIGSTOP') : undefined,
  );
}

/** Two workers share Postgres. The one that gets to `boundary` dies for good, and the other finishes. */
export async function loseOneOfTwo(postgres, boundary) {
  const [server, wire, model] = [newStack(), await tripwire(), await scenarioModel()];
  const env = {
    ...server.env,
    ...model.env,
    TEMPORAL_ADDRESS: (await server.start()).address,
    QUERYLOOP_DATABASE_URL: await postgres.newDatabase(),
    QUERYLOOP_TASK_QUEUE: 'pair',
  };
  const workers = [1, 2].map(() =>
    spawn(process.execPath, [builtFile('client/cli/main.js'), 'worker'], {
      env: { ...env, ...wire.env },
      stdio: 'ignore',
    }),
  );
  const exits = workers.map((worker) => once(worker, 'exit'));
  const struck = [];
  try {
    const run = await observe({ env, wire }, model, (reached, { pid }) => {
      if (reached === boundary && struck.push(reached)) process.kill(pid, 'SIGKILL');
    });
    return { ...run, struck };
  } finally {
    for (const worker of workers) worker.kill('SIGKILL');
    wire.close();
    await Promise.all([...exits, server.remove(), model.close()]);
  }
}

/**
 * Breaks the product through its activities' inputs, to show that every check can fail: takes a step twice, drops
 * the steer, and after the veto sends a conversation that ends with the model's own words.
 */
export function plantFaults() {
  let rewound, vetoed;
  return trial((boundary, { point: { input } }) => {
    if (boundary === 'before callModel 2') rewound = input.messages;
    if (boundary === 'before callModel 3') return { messages: rewound };
    if (boundary.startsWith('before callModel') && vetoed) return { messages: vetoed };
    if (!boundary.startsWith('before addNotes')) return undefined;
    if (input.notes[0].type === 'veto') vetoed = input.messages;
    return { notes: [] };
  });
}

/** Fills the disk that holds both databases for a while at each boundary. Undefined where none can be mounted. */
export async function fillDiskAt(boundaries) {
  const disk = mkdtempSync(join(tmpdir(), 'queryloop-disk-'));
  const script = 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"';
  const onDisk = (...argv) => promisify(execFile)('unshare', ['-rm', 'sh', '-c', script, disk, ...argv]);
  try {
    if (!(await onDisk('true').catch(() => false))) return undefined;
    const main = fileURLToPath(new URL('full-disk.ts', import.meta.url));
    return JSON.parse((await onDisk(process.execPath, '--import=tsx', main, disk, ...boundaries)).stdout);
  } finally {
    rmSync(disk, { recursive: true });
  }
}
