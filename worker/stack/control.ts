import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../protocol/options.js';
import { UserError, codeOf } from '../../protocol/user-error.js';
import { homeOf, prepareHome } from '../../store/home.js';
import { builtFile } from '../../activities/built-file.js';
import { buildId } from '../build.js';
import { DEFAULT_NAMESPACE, type Service, taskQueueOf } from '../service.js';
import { stackEnvironment } from './environment.js';
import { LogFile } from './log-file.js';
import { type ProcessId, endProcess, isAlive } from './process-id.js';
import * as stack from './state.js';
import type { OnProgress } from './temporal-cli.js';

const POLL_MS = 15;
const RIVAL_WAIT_MS = 200;
const START_TIMEOUT_MS = 90_000;

/** A process replaces a stack once for each build of its own, or two installs that share a home would never stop. */
const claimed = new Set<string>();

export function embeddedService({ ports }: stack.StackState, env: Environment): Service {
  if (!ports) throw new Error('The stack has no ports yet.');
  const address = stack.addressOf(ports);
  return {
    embedded: true,
    address,
    namespace: DEFAULT_NAMESPACE,
    taskQueue: taskQueueOf(env),
    ui: `http://${stack.LOOPBACK}:${ports.ui}`,
    connection: { address },
  };
}

/** Starts, mends or replaces the home's stack as need be, and resolves once the given processes are ready. */
export async function awaitStack(
  env: Environment,
  roles: stack.Role[],
  onProgress?: OnProgress,
): Promise<stack.StackState> {
  const home = homeOf(env);
  const claim = `${buildId()} ${home}`;
  const found = stack.readState(home);
  if (found && isAlive(found.supervisor)) {
    const outdated = found.buildId !== buildId() && !claimed.has(claim);
    if (outdated) onProgress?.('Replacing the stack that another build started…');
    // A fresh start from this environment either mends a problem or gives its present cause.
    if (outdated || found.problem) await endProcess(found.supervisor, stack.SUPERVISOR_STOP_MS);
  }
  // After a failed start, a server alone is no proof of health.
  const state = await untilReady(env, found?.problem ? ['server', 'worker'] : roles, onProgress);
  claimed.add(claim);
  if (state.storeId !== stack.storeIdOf(env)) {
    throw new UserError(
      'The running stack was started with another QUERYLOOP_DATABASE_URL. Set the same value, or run `queryloop down` first.',
    );
  }
  return state;
}

async function untilReady(
  env: Environment,
  roles: stack.Role[],
  onProgress?: OnProgress,
): Promise<stack.StackState> {
  const home = homeOf(env);
  const log = new LogFile(home, 'supervisor');
  let candidate: ChildProcess | undefined;
  let deadline = performance.now() + START_TIMEOUT_MS;
  for (; performance.now() < deadline; await sleep(POLL_MS)) {
    const state = stack.readState(home);
    if (state?.problem && state.supervisor.pid === candidate?.pid) throw new UserError(state.problem);
    if (state && isAlive(state.supervisor)) {
      if (roles.every((role) => state[role]?.ready && isAlive(state[role]))) return state;
      if (state.problem) throw new UserError(state.problem);
    } else if (!candidate) {
      candidate = await spawnSupervisor(env, log, onProgress);
      // Fetching the Temporal CLI may have taken minutes.
      deadline = performance.now() + START_TIMEOUT_MS;
    } else if (candidate.exitCode) {
      throw new UserError(`The embedded stack could not start. ${log.excerpt()}\nSee ${log.path}.`);
    } else if (candidate.exitCode === 0 || candidate.signalCode) {
      // It lost the lock to a rival that is not on record yet, or has since been ended.
      await sleep(RIVAL_WAIT_MS);
      candidate = await spawnSupervisor(env, log);
    }
  }
  throw new UserError(`The embedded stack did not come up. Run \`queryloop down\`, and see ${log.path}.`);
}

async function spawnSupervisor(
  env: Environment,
  log: LogFile,
  onProgress?: OnProgress,
): Promise<ChildProcess> {
  const { home, cli } = await prepareStack(env, onProgress);
  onProgress?.('Starting the embedded stack…');
  const fd = log.open();
  const child = spawn(process.execPath, [builtFile('worker/stack/supervisor-main.js'), cli], {
    cwd: '/',
    env: stackEnvironment(env, home),
    detached: true,
    stdio: ['ignore', fd, fd],
  });
  closeSync(fd);
  child.unref();
  await once(child, 'spawn');
  return child;
}

async function prepareStack(
  env: Environment,
  onProgress?: OnProgress,
): Promise<{ home: string; cli: string }> {
  const home = homeOf(env);
  await prepareHome(home);
  mkdirSync(stack.stackFile(home, ''), { recursive: true });
  const { ensureTemporalCli } = await import('./temporal-cli.js');
  return { home, cli: await ensureTemporalCli(env, onProgress) };
}

/** Drains the worker, then stops the server. Sessions go on at the next start. */
export async function stopStack(env: Environment): Promise<void> {
  const home = homeOf(env);
  const supervisor = stack.readState(home)?.supervisor;
  if (supervisor) await markStopped(home, supervisor);
  await endProcess(supervisor, stack.SUPERVISOR_STOP_MS);
  // A supervisor that was killed leaves its children on record.
  const left = stack.readState(home);
  if (left && !isAlive(left.supervisor)) await stack.endChildren(left);
}

/** A full disk is a reason to stop the stack. Without the marker, the worst is that a follower starts it again. */
async function markStopped(home: string, supervisor: ProcessId): Promise<void> {
  await writeFile(stack.stackFile(home, 'stopped'), JSON.stringify(supervisor)).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EDQUOT') throw error;
  });
}

/** The last supervisor was asked to stop, as opposed to killed. A command that is only watching leaves it so. */
export function wasStopped(env: Environment): boolean {
  const home = homeOf(env);
  const marker = stack.stackFile(home, 'stopped');
  return (
    existsSync(marker) && readFileSync(marker, 'utf8') === JSON.stringify(stack.readState(home)?.supervisor)
  );
}

/** Makes this process the home's supervisor, in place of any other, until a signal. */
export async function runStackInForeground(env: Environment): Promise<void> {
  const { home, cli } = await prepareStack(env, console.error);
  const { supervise } = await import('./supervisor.js');
  while (!(await supervise(stackEnvironment(env, home), cli))) {
    await stopStack(env);
    await sleep(POLL_MS);
  }
}
