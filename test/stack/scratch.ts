import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { Connection } from '@temporalio/client';
import { onTestFinished } from 'vitest';
import { stackStatus, stopStack } from '../../worker/launch.js';
import { identify } from '../../worker/stack/process-id.js';
import { ensureTemporalCli } from '../../worker/stack/temporal-cli.js';

// `npm test` has installed it. A test never goes to the download site.
const cli = await ensureTemporalCli({ PATH: process.env.PATH, QUERYLOOP_DOWNLOAD_URL: 'none:' });

export const PATIENT = { timeout: 30_000, interval: 25 };

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'queryloop-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The environment of a new home on spare ports, whose stack is stopped when the test ends. */
export function scratchEnv(extra = {}, name = 'home') {
  const env = {
    PATH: [dirname(cli), process.env.PATH].join(delimiter),
    QUERYLOOP_HOME: join(scratchFolder(), name),
    QUERYLOOP_PORT: '0',
    ...extra,
  };
  onTestFinished(() => stopStack(env));
  return env;
}

export async function connect(service) {
  const connection = await Connection.connect(service.connection);
  onTestFinished(() => connection.close());
  return connection;
}

/** Made with the database, so it tells one home's server from another's, and a kept database from a new one. */
export async function clusterIdOf(service) {
  return (await (await connect(service)).workflowService.getClusterInfo({})).clusterId;
}

export async function pidsOf(env) {
  return (await stackStatus(env)).pids;
}

export function living(pids) {
  return Object.values(pids).filter((pid) => identify(pid));
}
