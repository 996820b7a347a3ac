import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import type { Environment } from '../../protocol/options.js';
import { oneLine } from '../../protocol/text.js';
import { UserError, messageOf } from '../../protocol/user-error.js';

const VERSION = '1.7.0';
const INSTALL_TIMEOUT_MS = 20 * 60_000;
const LOCK_POLL_MS = 250;
const MAX_CAUSE_CHARS = 400;

const run = promisify(execFile);

export type OnProgress = (line: string) => void;

/** A way to get the CLI. `fetch` fills an empty folder and says where in it the program is. */
interface Source {
  name: string;
  fetch(folder: string): Promise<string>;
}

/** The path of the Temporal CLI: the one on PATH, else our cached copy, which is installed if need be. */
export async function ensureTemporalCli(env: Environment, onProgress?: OnProgress): Promise<string> {
  const cache = resolve(env.QUERYLOOP_CACHE_DIR || envPaths('queryloop', { suffix: '' }).cache);
  const folder = join(cache, `temporal-${VERSION}`);
  const cli = findOnPath('temporal', env) ?? join(folder, 'temporal');
  if (existsSync(cli)) return cli;
  try {
    await mkdir(folder, { recursive: true });
    const lock = await lockCache(folder, onProgress);
    try {
      if (!existsSync(cli)) await install(cli, sourcesOf(env, onProgress), onProgress);
    } finally {
      lock.release();
    }
    return cli;
  } catch (error) {
    throw new UserError(
      `Cannot install the Temporal CLI in ${folder}.\n${messageOf(error)}\n` +
        'Put `temporal` on your PATH: `brew install temporal`, `conda install -c conda-forge temporalio-cli`, ' +
        'or see https://docs.temporal.io/cli. To use a running service instead, set TEMPORAL_ADDRESS.',
    );
  }
}

async function lockCache(folder: string, onProgress?: OnProgress) {
  const { tryLock } = await import('./lock.js');
  for (let tries = 0; ; tries++) {
    const lock = tryLock(join(folder, 'lock'));
    if (lock) return lock;
    if (tries === 0) onProgress?.('Waiting for another command to install the Temporal CLI…');
    await sleep(LOCK_POLL_MS);
  }
}

async function install(cli: string, sources: Source[], onProgress?: OnProgress): Promise<void> {
  const staging = `${cli}.staging`;
  const failures: string[] = [];
  await rm(staging, { recursive: true, force: true });
  for (const source of sources) {
    onProgress?.(`Installing the Temporal CLI ${VERSION} from ${source.name}. This happens once.`);
    try {
      await mkdir(staging);
      const program = await source.fetch(staging);
      // Only a whole program that runs here gets the final name.
      await run(program, ['--version']);
      const file = await open(program);
      await file.sync().finally(() => file.close());
      return await rename(program, cli);
    } catch (error) {
      const cause = error instanceof Error && error.cause ? error.cause : error;
      failures.push(`- ${source.name}: ${oneLine(messageOf(cause), MAX_CAUSE_CHARS)}`);
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  }
  throw new Error(failures.join('\n'));
}

function sourcesOf(env: Environment, onProgress?: OnProgress): Source[] {
  const site = env.QUERYLOOP_DOWNLOAD_URL || 'https://temporal.download';
  const download: Source = {
    name: site,
    fetch: async (folder) => (await import('./download.js')).downloadCli(site, VERSION, folder, onProgress),
  };
  const conda = findOnPath('micromamba', env) ?? findOnPath('mamba', env) ?? findOnPath('conda', env);
  if (!conda) return [download];
  const fetch = async (folder: string) => {
    const prefix = join(folder, 'env');
    const channel = ['-c', 'conda-forge', '--override-channels'];
    await run(conda, ['create', '-y', '-q', '-p', prefix, ...channel, `temporalio-cli=${VERSION}`], {
      env,
      timeout: INSTALL_TIMEOUT_MS,
    });
    return join(prefix, 'bin', 'temporal');
  };
  return [{ name: 'conda-forge', fetch }, download];
}

/** Relative entries are skipped: they would run a file from whatever project we were started in. */
function findOnPath(name: string, env: Environment): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
