import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../protocol/options.js';
import { UserError, messageOf } from '../../protocol/user-error.js';
import { homeOf } from '../../store/home.js';
import { builtFile } from '../../activities/built-file.js';
import { buildId } from '../build.js';
import { type Lock, tryLock } from './lock.js';
import { LogFile } from './log-file.js';
import { freePorts, preferredPorts, sparePorts } from './ports.js';
import { type ProcessId, endProcess, identify, isAlive } from './process-id.js';
import { admitServer, spawnServer } from './server.js';
import {
  type Ports,
  type Role,
  type StackState,
  endChildren,
  readState,
  stackFile,
  statePath,
  storeIdOf,
} from './state.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
const TICK_MS = 1_000;
const START_TIMEOUT_MS = 60_000;
/** A process that lasted this long is restarted at once. */
const STEADY_MS = 5_000;
const BACK_OFF_MS = [0, 0, 100, 250, 500, 1_000, 2_000];
const MAX_BACK_OFF_MS = 5_000;
/** A server that fails later than this did not fail for its ports. */
const CLASH_WINDOW_MS = 20_000;

/** How a process ended. `unborn` is before it was ready, which is a fault to report. */
type Ending = { type: 'ended' } | { type: 'unborn'; problem: string };

/**
 * Runs the stack of `homeOf(env)` until a signal, or until the home is deleted. Resolves false at once if another
 * supervisor has the home, and throws if the stack cannot start.
 */
export async function supervise(env: Environment, cli: string): Promise<boolean> {
  const home = homeOf(env);
  mkdirSync(stackFile(home, ''), { recursive: true });
  const lock = tryLock(stackFile(home, 'lock'));
  if (!lock) return false;
  try {
    await new Supervisor(env, cli, lock).run();
    return true;
  } finally {
    lock.release();
  }
}

class Supervisor {
  readonly #stop = new AbortController();
  readonly #home: string;
  readonly #logs: Record<Role | 'supervisor', LogFile>;
  #state: StackState;
  #worker?: ChildProcess;
  /** The server that the present worker was first sent to. */
  #calledTo?: ProcessId;
  #hasServed = false;

  constructor(
    private readonly env: Environment,
    private readonly cli: string,
    private readonly lock: Lock,
  ) {
    const home = (this.#home = homeOf(env));
    const [supervisor, last] = [identify(process.pid), readState(home)];
    if (!supervisor) throw new UserError('The embedded stack needs /proc, or ps, to tell processes apart.');
    this.#state = { ...last, supervisor, buildId: buildId(), storeId: storeIdOf(env), problem: undefined };
    this.#logs = {
      supervisor: new LogFile(home, 'supervisor'),
      server: new LogFile(home, 'server'),
      worker: new LogFile(home, 'worker'),
    };
  }

  async run(): Promise<void> {
    const stop = () => this.#stop.abort();
    for (const signal of STOP_SIGNALS) process.on(signal, stop);
    const ticker = setInterval(() => this.#tick(), TICK_MS);
    try {
      await this.#endChildren();
      this.#state.ports = preferredPorts(this.env, this.#state.ports);
      await Promise.race([
        this.#keep('server', () => this.#runServer()),
        this.#keep('worker', () => this.#runWorker()),
        this.#stop.signal.aborted || once(this.#stop.signal, 'abort'),
      ]);
    } catch (error) {
      this.#publish({ problem: messageOf(error) });
      throw error;
    } finally {
      stop();
      clearInterval(ticker);
      await this.#endChildren();
      for (const signal of STOP_SIGNALS) process.off(signal, stop);
    }
  }

  /** Ends ours, or those that a killed supervisor left. They stay on record until they are gone. */
  async #endChildren(): Promise<void> {
    const { server, worker } = this.#state;
    this.#publish({
      server: server && { ...server, ready: false },
      worker: worker && { ...worker, ready: false },
    });
    await endChildren({ server, worker });
    this.#publish({ server: undefined, worker: undefined });
  }

  /** A stack that never came up fails for its starter to see. One that did keeps trying: sessions depend on it. */
  async #keep(role: Role, run: () => Promise<Ending>): Promise<void> {
    const { signal } = this.#stop;
    for (let deaths = 0; !signal.aborted; deaths++) {
      const start = performance.now();
      const ending = await run().catch((error): Ending => ({ type: 'unborn', problem: messageOf(error) }));
      if (signal.aborted) return;
      if (ending.type === 'unborn') {
        if (!this.#hasServed) throw new UserError(ending.problem);
        this.#publish({ problem: ending.problem });
      }
      if (performance.now() - start > STEADY_MS) deaths = 0;
      const waitMs = BACK_OFF_MS[deaths] ?? MAX_BACK_OFF_MS;
      note(`The ${role} ended; starting another in ${waitMs} ms.`);
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    }
  }

  /** Another home can take a port between our look at it and the server's, which then fails in ways that vary. */
  async #runServer(): Promise<Ending> {
    const kept = this.#state.ports ?? sparePorts();
    const deadline = performance.now() + CLASH_WINDOW_MS;
    let ending = await this.#runServerNear(kept);
    for (const preferred of [kept, sparePorts()]) {
      if (ending.type === 'ended' || performance.now() > deadline) break;
      ending = await this.#runServerNear(preferred);
    }
    if (ending.type === 'unborn') this.#state.ports = kept;
    return ending;
  }

  async #runServerNear(preferred: Ports): Promise<Ending> {
    const ports = await freePorts(preferred);
    if (ports.grpc !== this.#state.ports?.grpc) await this.#recallWorker();
    this.#state.ports = ports;
    const ending = await this.#watch(
      'server',
      (log) => spawnServer(this.#home, this.cli, ports, log),
      (child) => admitServer(this.#home, child),
    );
    if (ending.type === 'unborn') await this.#recallWorker();
    return ending;
  }

  /** A worker must not go on polling a port that is no longer ours: it could take another home's tasks. */
  async #recallWorker(): Promise<void> {
    if (this.#calledTo) await endProcess(this.#state.worker, 0);
  }

  /** The worker loads its code while the server starts, and connects when it is sent the state. */
  async #runWorker(): Promise<Ending> {
    this.#calledTo = undefined;
    const ending = await this.#watch(
      'worker',
      (log) => (this.#worker = spawnWorker(this.env, log)),
      async (child) => {
        this.#callWorker();
        await once(child, 'message');
        this.#hasServed = true;
      },
    );
    // It is no fault of the worker's if the server died under it.
    return this.#calledTo && !isAlive(this.#calledTo) ? { type: 'ended' } : ending;
  }

  #callWorker(): void {
    if (!this.#state.server?.ready) return;
    this.#calledTo ??= this.#state.server;
    // A worker that has died is reported by its exit.
    this.#worker?.send(this.#state, () => {});
  }

  /** One life of one process. */
  async #watch(
    role: Role,
    start: (log: number) => ChildProcess,
    untilReady: (child: ChildProcess) => Promise<void>,
  ): Promise<Ending> {
    this.#tick();
    this.#stop.signal.throwIfAborted();
    const log = this.#logs[role];
    const fd = log.open();
    const child = start(fd);
    closeSync(fd);
    const exit = once(child, 'exit');
    const id = child.pid === undefined ? undefined : identify(child.pid);
    const patience = setInterval(() => {
      if (role === 'server' || this.#calledTo) child.kill('SIGKILL');
    }, START_TIMEOUT_MS);
    try {
      const recorded = this.#publish({ [role]: id && { ...id, ready: false } });
      if (!recorded) throw new UserError(`Cannot write ${statePath(this.#home)}. Is the disk full?`);
      if (await Promise.race([untilReady(child).then(() => true), exit.then(() => false)])) {
        clearInterval(patience);
        this.#publish({ [role]: { ...id, ready: !this.#stop.signal.aborted }, problem: undefined });
        note(`The ${role} is ready (pid ${child.pid}).`);
        if (role === 'server') this.#callWorker();
        await exit;
        return { type: 'ended' };
      }
      if (child.signalCode === 'SIGKILL' && !child.killed) return { type: 'ended' };
      const cause = log.excerpt() || (child.killed ? 'It took too long.' : 'It gave no reason.');
      return { type: 'unborn', problem: `The embedded ${role} could not start. ${cause}\nSee ${log.path}.` };
    } finally {
      clearInterval(patience);
      child.kill('SIGKILL');
      await exit;
      this.#publish({ [role]: undefined });
    }
  }

  #tick(): void {
    try {
      if (!this.lock.isHeld()) return this.#stop.abort();
      for (const log of Object.values(this.#logs)) log.rotate();
      // Makes up for a write that a full disk refused.
      if (JSON.stringify(readState(this.#home)) !== JSON.stringify(this.#state)) this.#publish({});
    } catch (error) {
      note(messageOf(error));
    }
  }

  #publish(change: Partial<StackState>): boolean {
    this.#state = { ...this.#state, ...change };
    const path = statePath(this.#home);
    try {
      // A home that was deleted and made again belongs to its own supervisor.
      if (!this.lock.isHeld()) return false;
      writeFileSync(`${path}.new`, JSON.stringify(this.#state));
      renameSync(`${path}.new`, path);
      return true;
    } catch (error) {
      note(messageOf(error));
      return false;
    }
  }
}

function spawnWorker(env: Environment, log: number): ChildProcess {
  // V8's nursery and glibc's arenas otherwise keep, for good, the memory that a burst of sessions took.
  return spawn(process.execPath, ['--max-semi-space-size=8', builtFile('worker/stack/worker-main.js')], {
    cwd: '/',
    env: { ...env, MALLOC_ARENA_MAX: '2' },
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
}

function note(line: string): void {
  console.error(`${new Date().toISOString()} ${line}`);
}
