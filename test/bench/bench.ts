import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Agent } from './agent.js';
import { QUERYLOOP, SDK, STARTERS, TITLES } from './contenders.js';

const CONTENDER_TIMEOUT_MS = 20 * 60_000;

/** What a workload is given: the scale, the contenders and the report. */
export class Bench {
  /** `sdk` is `{folder}` or `{problem}`. `path` is all that contenders inherit from our environment. */
  constructor(parts) {
    Object.assign(this, parts);
  }

  size(full, quick) {
    return this.quick ? quick : full;
  }

  /**
   * Runs `work` on each contender in turn, alone on the machine and warmed up.
   * Gives, by contender, `{value}` or `{problem}`.
   */
  async compare(names, work, setUp) {
    const outcomes = {};
    for (const name of names.filter((name) => this.only.includes(name))) {
      if (name === SDK && this.sdk.problem) {
        outcomes[name] = { problem: this.sdk.problem, label: 'not installed' };
        continue;
      }
      console.error(`  ${TITLES[name]}`);
      try {
        const value = await this.scope.within((scope) => this.#attempt(scope, name, work, setUp));
        outcomes[name] = { value };
      } catch (error) {
        outcomes[name] = this.failure(error);
      }
    }
    return outcomes;
  }

  /** The outcome of work that threw. The run goes on, and ends with status 1. */
  failure(error) {
    this.scope.assertOpen();
    console.error(`    failed: ${error.message}`);
    process.exitCode = 1;
    return { problem: error.message, label: 'failed' };
  }

  /** `setUp(scope)` may start a service, and returns more variables for the stack. */
  alone(work, setUp) {
    return this.compare([QUERYLOOP], work, setUp);
  }

  #attempt(scope, name, work, setUp) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error('It did not end in time.')), CONTENDER_TIMEOUT_MS);
      scope.defer(() => clearTimeout(timer));
      this.#start(scope, name, setUp).then(work).then(resolve, reject);
    });
  }

  async #start(scope, name, setUp) {
    const folder = mkdtempSync(join(this.folder, `${name}-`));
    if (this.keep) console.error(`    in ${folder}`);
    else scope.defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
    const [HOME, TMPDIR, cwd] = ['home', 'tmp', 'work'].map((part) => join(folder, part));
    for (const path of [HOME, TMPDIR, cwd]) mkdirSync(path);
    const env = {
      PATH: this.path,
      HOME,
      TMPDIR,
      ...(await this.model.call('env')),
      ...(await setUp?.(scope)),
    };
    const started = await STARTERS[name]({ scope, env, cwd, sdkFolder: this.sdk.folder });
    const agent = new Agent({ name, scope, cwd, model: this.model, ...started });
    await agent.runMany(this.size(4, 2), agent.reads(this.size(15, 3)));
    return agent;
  }
}
