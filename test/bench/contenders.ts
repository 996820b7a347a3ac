import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import envPaths from 'env-paths';
import { freePort } from '../support/postgres.js';
import { Scope } from './scope.js';

export const QUERYLOOP = 'queryloop';
export const SDK = 'sdk';
export const RECIPE = 'recipe';
export const TITLES = { [QUERYLOOP]: 'queryloop', [SDK]: 'Agent SDK', [RECIPE]: 'Usual recipe' };

export const SDK_VERSION = '0.3.358';
const SDK_PACKAGE = '@anthropic-ai/claude-agent-sdk';
const SDK_QUIET = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  DISABLE_AUTOUPDATER: '1',
};

export const manifest = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const CLI = fileURLToPath(new URL(`../../${manifest.bin.queryloop}`, import.meta.url));

/** Installs the Agent SDK in the cache, once, and returns the package's folder. */
export async function installSdk(scope) {
  const cache = process.env.QUERYLOOP_CACHE_DIR || envPaths('queryloop', { suffix: '' }).cache;
  const folder = join(cache, `bench-agent-sdk-${SDK_VERSION}`);
  if (!existsSync(folder)) {
    console.error(`Installing ${SDK_PACKAGE} in ${folder}…`);
    mkdirSync(cache, { recursive: true });
    const staging = mkdtempSync(`${folder}-`);
    scope.defer(() => rmSync(staging, { recursive: true, force: true }));
    const flags = ['--prefix', staging, '--ignore-scripts', '--no-audit', '--no-fund'];
    await scope.run(['npm', 'install', `${SDK_PACKAGE}@${SDK_VERSION}`, ...flags], { cwd: staging });
    renameSync(staging, folder);
  }
  return join(folder, 'node_modules', SDK_PACKAGE);
}

async function startQueryloop({ scope, env: base, cwd }) {
  const home = join(base.HOME, 'queryloop');
  const env = { ...base, QUERYLOOP_HOME: home, QUERYLOOP_PORT: '0' };
  const command = [process.execPath, CLI];
  const cli = (args, options) => scope.run([...command, ...args], { env, cwd, ...options });
  const status = async () => JSON.parse((await cli(['status', '--json'])).stdout);
  scope.defer(() => new Scope().run([...command, 'down'], { env }));
  await cli(['up']);
  const client = await scope.remote('client', ['queryloop'], env);
  const { server, worker } = (await status()).pids;
  return { client, cli, status, home, pids: { server, worker } };
}

async function startSdk({ scope, env: base, cwd, sdkFolder }) {
  const env = { ...base, ...SDK_QUIET };
  const client = await scope.remote('client', [pathToFileURL(join(sdkFolder, 'sdk.mjs')).href], env);
  const claude = join(dirname(sdkFolder), `claude-agent-sdk-linux-${process.arch}`, 'claude');
  return { client, cli: (args, options) => scope.run([claude, ...args], { env, cwd, ...options }), pids: {} };
}

async function startRecipe({ scope, env: base }) {
  const port = await freePort();
  const env = { ...base, TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
  const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, '--db-filename=temporal.db'];
  const server = scope.spawn('temporal', ['server', 'start-dev', ...flags], {
    env: base,
    cwd: base.HOME,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  await new Promise((resolve, reject) => {
    createInterface(server.stdout).on('line', (line) => /\bServer: /i.test(line) && resolve());
    server.on('error', reject).on('exit', () => reject(new Error('The Temporal server did not start.')));
  });
  const worker = await scope.remote('recipe-worker', [], env);
  const client = await scope.remote('client', [import.meta.resolve('./recipe/client.ts')], env);
  return { client, pids: { server: server.pid, worker: worker.pid } };
}

/** Each gives a `client` process, the `pids` of whatever else it runs, and a `cli` if it has one. */
export const STARTERS = { [QUERYLOOP]: startQueryloop, [SDK]: startSdk, [RECIPE]: startRecipe };
