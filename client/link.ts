import { createRequire } from 'node:module';
import type { Client } from '@temporalio/client';
import type { Environment } from '../protocol/options.js';
import { UserError, messageOf } from '../protocol/user-error.js';
import { homeOf } from '../store/home.js';
import { type Store, openStore } from '../store/index.js';
import { type Service, ensureService } from '../worker/launch.js';

/** Far above a healthy call, and short enough that a dead address is named within seconds. */
const CALL_TIMEOUT_MS = 8_000;

export interface LinkOptions {
  /** The environment of the session, in place of `process.env`. It also names the home and the Temporal service. */
  env?: Environment;
  /** Hears of slow start-up work, such as fetching the Temporal CLI. */
  onProgress?: (line: string) => void;
}

export interface Temporal {
  client: Client;
  service: Service;
}

/** A client's way to the store and to Temporal. Connections are shared, and keep no process alive. */
export interface Link extends LinkOptions {
  env: Environment;
  store: Store;
}

const stores = new Map<string, Promise<Store>>();
const clients = new Map<string, Promise<Client>>();

function shared<T>(cache: Map<string, Promise<T>>, key: string, open: () => Promise<T>): Promise<T> {
  const known = cache.get(key);
  if (known) return known;
  const opened = open();
  cache.set(key, opened);
  opened.catch(() => cache.delete(key));
  return opened;
}

/** An `env` that holds only a key still reaches this process's home and service. */
function environmentOf({ env }: LinkOptions): Environment {
  if (!env) return process.env;
  const own = Object.entries(process.env).filter(([name]) =>
    /^((QUERYLOOP|TEMPORAL)_|PATH$|HOME$)/.test(name),
  );
  return { ...Object.fromEntries(own), ...env };
}

/** Opens the store. It starts nothing, so what only reads works while Temporal is down. */
export async function openLink(options: LinkOptions = {}): Promise<Link> {
  const env = environmentOf(options);
  const place = { home: homeOf(env), databaseUrl: env.QUERYLOOP_DATABASE_URL || undefined };
  const store = await shared(stores, place.databaseUrl ?? place.home, () => openStore(place));
  return { env, store, onProgress: options.onProgress };
}

/** Reaches Temporal, and starts the embedded stack if need be. */
export async function reach({ env, onProgress }: Pick<Link, 'env' | 'onProgress'>): Promise<Temporal> {
  const service = await ensureService(env, onProgress);
  const { connection, namespace } = service;
  const client = await shared(clients, JSON.stringify([connection, namespace]), async () => {
    // `import()` would also scan the SDK's files for their exports, which adds 40 ms to every command.
    const sdk = createRequire(import.meta.url)('@temporalio/client') as typeof import('@temporalio/client');
    // By default a channel waits up to two minutes between tries at a server that was restarted.
    const channelArgs = { 'grpc.initial_reconnect_backoff_ms': 100, 'grpc.max_reconnect_backoff_ms': 1_000 };
    return new sdk.Client({
      connection: sdk.Connection.lazy({ ...connection, channelArgs, connectTimeout: CALL_TIMEOUT_MS / 2 }),
      namespace,
    });
  });
  return { client, service };
}

export function isNotFound(error: unknown): boolean {
  return error instanceof Error && ['WorkflowNotFoundError', 'ScheduleNotFoundError'].includes(error.name);
}

/** For a call on something that may have ended or been deleted meanwhile. */
export function unlessNotFound(error: unknown): undefined {
  if (!isNotFound(error)) throw error;
  return undefined;
}

/** Makes a call with a deadline, and names the service if it fails. An unknown workflow is the caller's to explain. */
export async function callTemporal<T>(
  link: Pick<Link, 'env' | 'onProgress'>,
  call: (temporal: Temporal) => Promise<T>,
): Promise<T> {
  const temporal = await reach(link);
  const { client, service } = temporal;
  try {
    return await client.connection.withDeadline(Date.now() + CALL_TIMEOUT_MS, () => call(temporal));
  } catch (error) {
    if (isNotFound(error) || error instanceof UserError) throw error;
    const cause = messageOf((error instanceof Error && error.cause) || error);
    const advice = service.embedded
      ? 'See `queryloop status`, and try again.'
      : 'Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*.';
    throw new UserError(`Temporal at ${service.address} did not take the request (${cause}). ${advice}`, {
      cause: error,
    });
  }
}

/** Resolves with false if no workflow of that id is running. */
export async function signalIfRunning(
  link: Link,
  workflowId: string,
  signal: string,
  ...payload: unknown[]
): Promise<boolean> {
  const sent = callTemporal(link, ({ client }) =>
    client.workflow.getHandle(workflowId).signal(signal, ...payload),
  );
  return (await sent.then(() => true, unlessNotFound)) ?? false;
}

/** The session's page in Temporal UI, where the UI's address is known. */
export function linkTo(
  { ui, namespace }: { ui?: string | null; namespace: string },
  sessionId: string,
): string | undefined {
  return ui
    ? `${ui}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(sessionId)}`
    : undefined;
}
