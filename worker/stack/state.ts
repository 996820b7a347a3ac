import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../protocol/options.js';
import { codeOf } from '../../protocol/user-error.js';
import { type ProcessId, endProcess } from './process-id.js';

export const LOOPBACK = '127.0.0.1';
const WORKER_STOP_MS = 8_000;
const SERVER_STOP_MS = 3_000;
export const SUPERVISOR_STOP_MS = WORKER_STOP_MS + SERVER_STOP_MS + 2_000;

export type Role = 'server' | 'worker';

export interface Ports {
  grpc: number;
  ui: number;
}

/** What the holder of the stack's lock tells everyone else. It outlives its processes, so check them. */
export interface StackState {
  supervisor: ProcessId;
  server?: ProcessId & { ready: boolean };
  worker?: ProcessId & { ready: boolean };
  ports?: Ports;
  buildId: string;
  storeId: string;
  /** Why the server or the worker last failed to start, until it has started. */
  problem?: string;
}

export function stackFile(home: string, name: string): string {
  return join(home, 'stack', name);
}

export function statePath(home: string): string {
  return stackFile(home, 'state.json');
}

export function readState(home: string): StackState | undefined {
  try {
    return JSON.parse(readFileSync(statePath(home), 'utf8')) as StackState;
  } catch (error) {
    // The file is replaced whole but not flushed: only a power cut, which no process survives, can tear it.
    if (error instanceof SyntaxError || codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') {
      return undefined;
    }
    throw error;
  }
}

export function addressOf(ports: Ports): string {
  return `${LOOPBACK}:${ports.grpc}`;
}

/** Tells stores apart without writing down a password. */
export function storeIdOf(env: Environment): string {
  const url = env.QUERYLOOP_DATABASE_URL;
  return url ? createHash('sha256').update(url).digest('hex') : 'sqlite';
}

/** The worker goes first, so that it can report what it was doing. */
export async function endChildren({ server, worker }: Pick<StackState, Role>): Promise<void> {
  await endProcess(worker, server?.ready ? WORKER_STOP_MS : 0);
  await endProcess(server, SERVER_STOP_MS);
}
