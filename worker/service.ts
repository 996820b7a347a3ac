import { readFile } from 'node:fs/promises';
import type { TLSConfig } from '@temporalio/client';
import type { Environment } from '../protocol/options.js';
import { UserError, messageOf } from '../protocol/user-error.js';

export const DEFAULT_NAMESPACE = 'default';
/** The only queue that the embedded worker serves. */
export const DEFAULT_TASK_QUEUE = 'queryloop';
export const SEARCH_ATTRIBUTES = ['QueryloopStatus', 'QueryloopTerminalReason'];

/** A Temporal service, and where on it sessions run. */
export interface Service {
  embedded: boolean;
  address: string;
  namespace: string;
  taskQueue: string;
  /** The base URL of Temporal UI, with no final slash. */
  ui?: string;
  /** For `Connection.connect` and `NativeConnection.connect`. */
  connection: { address: string; tls?: TLSConfig | false; apiKey?: string };
}

export function taskQueueOf(env: Environment): string {
  return env.QUERYLOOP_TASK_QUEUE || DEFAULT_TASK_QUEUE;
}

export async function externalService(address: string, env: Environment): Promise<Service> {
  if (address.includes('://')) {
    throw new UserError(
      `TEMPORAL_ADDRESS must be host:port, not the URL ${address}. For TLS, set TEMPORAL_TLS=true.`,
    );
  }
  return {
    embedded: false,
    address,
    namespace: env.TEMPORAL_NAMESPACE || DEFAULT_NAMESPACE,
    taskQueue: taskQueueOf(env),
    ui: env.QUERYLOOP_UI_URL?.replace(/\/+$/, '') || undefined,
    connection: { address, tls: await tlsOf(env), apiKey: env.TEMPORAL_API_KEY || undefined },
  };
}

/** As in Temporal's tools, an API key or any TLS setting turns TLS on unless `TEMPORAL_TLS` turns it off. */
async function tlsOf(env: Environment): Promise<TLSConfig | false> {
  const wanted = env.TEMPORAL_TLS?.toLowerCase();
  if (wanted === 'false' || wanted === '0') return false;
  const [ca, crt, key] = await Promise.all([
    pemOf(env, 'SERVER_CA_CERT', 'CA'),
    pemOf(env, 'CLIENT_CERT', 'CERT'),
    pemOf(env, 'CLIENT_KEY', 'KEY'),
  ]);
  if (!crt !== !key) {
    throw new UserError(
      'A client certificate needs its key: set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.',
    );
  }
  const serverName = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  if (!(wanted || env.TEMPORAL_API_KEY || ca || crt || serverName)) return false;
  return {
    serverNameOverride: serverName,
    serverRootCACertificate: ca,
    clientCertPair: crt && key && { crt, key },
  };
}

/** Temporal's SDKs use the long names; its CLI also takes the short ones. */
async function pemOf(env: Environment, long: string, short: string): Promise<Buffer | undefined> {
  const data = env[`TEMPORAL_TLS_${long}_DATA`] || env[`TEMPORAL_TLS_${short}_DATA`];
  if (data) return Buffer.from(data);
  for (const name of [`TEMPORAL_TLS_${long}_PATH`, `TEMPORAL_TLS_${short}`]) {
    const path = env[name];
    if (!path) continue;
    return readFile(path).catch((error: unknown) => {
      throw new UserError(`Cannot read the file that ${name} names (${messageOf(error)}).`);
    });
  }
  return undefined;
}
