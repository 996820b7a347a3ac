import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { scriptedModel } from '../../client/testing/index.js';
import { builtFile } from '../../activities/built-file.js';
import { ensureTemporalCli } from '../../worker/stack/temporal-cli.js';
import { freePort } from '../support/postgres.js';

const temporalCli = await ensureTemporalCli({ PATH: process.env.PATH, QUERYLOOP_DOWNLOAD_URL: 'none:' });

/** What docker-compose.yml gives its server. */
const TUNING = Object.entries(
  parse(readFileSync(join(import.meta.dirname, '../../deploy/dynamic-config.yaml'), 'utf8')),
).map(([key, [{ value }]]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`);

/** A Temporal service, a scripted model and any number of `queryloop worker` processes. */
export async function startCluster(shared = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-cluster-')));
  const base = { PATH: process.env.PATH, HOME: folder };
  const running = [];

  async function launch(command, args, env, ready) {
    const child = spawn(command, args, { env, cwd: folder, stdio: ['ignore', 'pipe', 'pipe'] });
    const started = { output: '', closed: once(child, 'close') };
    started.stop = async (signal = 'SIGKILL') => {
      child.kill(signal);
      return (await started.closed)[0];
    };
    running.push(started);
    await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr])
        stream.setEncoding('utf8').on('data', (text) => ready.test((started.output += text)) && resolve());
      started.closed.then(() => reject(new Error(started.output)), reject);
    });
    return started;
  }

  const port = await freePort();
  const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, ...TUNING];
  await launch(temporalCli, ['server', 'start-dev', ...flags], base, /Server: /);
  const scripts = new Map();
  const model = await scriptedModel((request) => {
    const [, script] = [...scripts].find(([prompt]) => request.firstText.includes(prompt));
    const reply = script[request.step];
    return typeof reply === 'function' ? reply(request) : reply;
  });
  const env = {
    ...base,
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
    QUERYLOOP_HOME: join(folder, 'home'),
    ...shared,
  };
  return {
    /** A client's environment. It has no key for the model. */
    env,
    port,
    model,
    /** A new prompt, which the model answers with these replies, one for each step. */
    prompt(...script) {
      const prompt = `Task ${randomUUID()}`;
      scripts.set(prompt, script);
      return prompt;
    },
    folder(name) {
      mkdirSync(join(folder, name), { recursive: true });
      return join(folder, name);
    },
    /** Resolves once the worker polls. */
    worker(args = [], extra = {}) {
      const command = [builtFile('client/cli/main.js'), 'worker', ...args];
      return launch(process.execPath, command, { ...env, ...model.env, ...extra }, /"state":"RUNNING"/);
    },
    temporal: async (...args) => (await promisify(execFile)(temporalCli, args, { env })).stdout,
    async stop() {
      await Promise.all(running.map((started) => started.stop()));
      await model.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
