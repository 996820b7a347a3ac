import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { onTestFinished } from 'vitest';
import { stackStatus } from '../../worker/launch.js';
import { identify } from '../../worker/stack/process-id.js';
import { newStack } from '../support/stack.js';

/** The environment of a new home on spare ports, whose stack is stopped when the test ends. */
export function scratchEnv(extra = {}, name = 'home') {
  const stack = newStack();
  onTestFinished(() => stack.remove());
  return Object.assign(stack.env, { QUERYLOOP_HOME: join(stack.env.HOME, name) }, extra);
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
