import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ensureService } from '../../worker/launch.js';
import { scratchFolder } from '../support/tool-context.js';
import { scratchEnv } from './scratch.js';

// Nothing here connects to it.
const TEMPORAL_ADDRESS = 'temporal.invalid:7233';
const tlsOf = async (env) => (await ensureService({ TEMPORAL_ADDRESS, ...env })).connection.tls;

test('TEMPORAL_ADDRESS names the service, and no stack starts', async () => {
  const env = scratchEnv({
    TEMPORAL_ADDRESS,
    TEMPORAL_NAMESPACE: 'team',
    TEMPORAL_API_KEY: 'dummy',
    QUERYLOOP_TASK_QUEUE: 'builds',
    QUERYLOOP_UI_URL: 'https://ui.invalid/',
  });
  expect(await ensureService(env)).toEqual({
    embedded: false,
    address: TEMPORAL_ADDRESS,
    namespace: 'team',
    taskQueue: 'builds',
    ui: 'https://ui.invalid',
    connection: { address: TEMPORAL_ADDRESS, apiKey: 'dummy', tls: {} },
  });
  expect(existsSync(env.QUERYLOOP_HOME)).toBe(false);
});

test("TLS follows the variables of Temporal's SDKs and of its CLI", async () => {
  const path = join(scratchFolder(), 'cert.pem');
  writeFileSync(path, 'cert');
  expect(await tlsOf({})).toBe(false);
  expect(await tlsOf({ TEMPORAL_TLS: 'true' })).toEqual({});
  expect(await tlsOf({ TEMPORAL_TLS: 'false', TEMPORAL_API_KEY: 'dummy' })).toBe(false);
  expect(
    await tlsOf({
      TEMPORAL_TLS_CLIENT_CERT_PATH: path,
      TEMPORAL_TLS_CLIENT_KEY_DATA: 'key',
      TEMPORAL_TLS_CA: path,
      TEMPORAL_TLS_SERVER_NAME: 'name',
    }),
  ).toEqual({
    serverNameOverride: 'name',
    serverRootCACertificate: Buffer.from('cert'),
    clientCertPair: { crt: Buffer.from('cert'), key: Buffer.from('key') },
  });
});

test.each([
  [{ TEMPORAL_ADDRESS: 'https://temporal.invalid' }, 'host:port'],
  [{ TEMPORAL_TLS_CLIENT_CERT_DATA: 'cert' }, 'needs its key'],
  [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/no/such.pem' }, 'TEMPORAL_TLS_SERVER_CA_CERT_PATH'],
])('%o is refused with advice', async (env, advice) => {
  await expect(tlsOf(env)).rejects.toThrow(advice);
});
