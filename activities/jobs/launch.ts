// Starting a process copies the page tables of its parent, which holds up a worker's only thread for 10 to 20 ms.
// So commands are started by a small process of their own. Nothing depends on its staying alive.
import { fork } from 'node:child_process';
import { existsSync } from 'node:fs';
import { UserError } from '../../protocol/user-error.js';
import { builtFile } from '../built-file.js';
import type { Job } from './record.js';
import type { Command, Launch, Limits } from './start.js';
import type { Order, Report } from './starter-main.js';

const IDLE_MS = 10 * 60_000;
const MAX_STARTERS_TRIED = 3;

class Starter {
  isGone = false;
  #orders = 0;
  #starting = 0;
  readonly #listeners = new Map<number, (report: Report | undefined) => void>();
  readonly #idle = setTimeout(() => this.#child.kill(), IDLE_MS).unref();
  readonly #child = fork(builtFile('activities/jobs/starter-main.js'), {
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    execArgv: ['--max-semi-space-size=1'],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });

  constructor() {
    const end = () => {
      this.isGone = true;
      clearTimeout(this.#idle);
      for (const listener of this.#listeners.values()) listener(undefined);
    };
    this.#child.on('message', (report: Report) => this.#listeners.get(report.id)?.(report));
    this.#child.on('disconnect', end).on('error', end).unref();
  }

  /** Undefined if this starter died first, whether or not it had started the job. */
  start(order: Omit<Order, 'id'>): Promise<Launch | undefined> {
    const id = this.#orders++;
    this.#idle.refresh();
    this.#starting++;
    this.#child.channel?.ref();
    return new Promise<Launch | undefined>((resolve, reject) => {
      const exited = new Promise<void>((onExit) => {
        this.#listeners.set(id, (report) => {
          if (report?.type === 'started') return resolve({ exited });
          this.#listeners.delete(id);
          if (report?.type === 'failed') reject(new UserError(report.cause));
          resolve(undefined);
          onExit();
        });
      });
      this.#child.send({ id, ...order } satisfies Order);
    }).finally(() => {
      if (--this.#starting === 0) this.#child.channel?.unref();
    });
  }
}

let starter: Starter | undefined;

/** Starts the command unless the job has been started or sealed. It then runs on without this process. */
export async function launchJob(job: Job, command: Command, limits: Limits): Promise<Launch | undefined> {
  for (let tried = 0; !existsSync(job.record); tried++) {
    if (tried === MAX_STARTERS_TRIED)
      throw new UserError('Cannot start a process. Is the machine out of memory?');
    if (!starter || starter.isGone) starter = new Starter();
    const launch = await starter.start({ job, command, limits });
    if (launch) return launch;
  }
  return undefined;
}
