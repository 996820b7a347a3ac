import { once } from 'node:events';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/agent.js';
import { scratchFolder } from '../support/tool-context.js';
import { certificate } from './certificates.js';
import { startCluster } from './cluster.js';

const authority = certificate('Test authority');
const KEY = 'test-api-key';
let cluster;

beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster.stop());

function forward(stream, headers, upstream) {
  const call = upstream.request(headers).on('error', () => stream.destroy());
  let trailers = {};
  call.on('trailers', (received) => (trailers = received));
  call.on('response', (response) => {
    if (stream.destroyed) return;
    const endStream = 'grpc-status' in response;
    stream.respond(response, { endStream, waitForTrailers: !endStream });
    if (!endStream) call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
  });
  stream.on('close', () => call.close()).pipe(call);
}

/** Stands before the service as a hosted one's gateway does. `admits` sees each call's key and certificate. */
async function gateway(admits, tls = {}) {
  const calls = [];
  const upstream = connect(`http://127.0.0.1:${cluster.port}`).on('error', () => {});
  const { key, cert } = certificate('temporal.test', authority);
  const server = createSecureServer({ key, cert, ...tls }).on('stream', (stream, headers) => {
    const caller = {
      method: headers[':path'].split('/').at(-1),
      authorization: headers.authorization,
      name: stream.session.socket.getPeerCertificate()?.subject?.CN,
    };
    calls.push(caller);
    stream.on('error', () => {});
    if (admits(caller)) return forward(stream, headers, upstream);
    const refusal = { 'content-type': 'application/grpc', 'grpc-status': 16, 'grpc-message': 'Bad key' };
    stream.respond(refusal, { endStream: true });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    upstream.destroy();
  });
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${server.address().port}`,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: authority.cert,
  };
  return { calls, env };
}

const byKey = ({ authorization }) => authorization === `Bearer ${KEY}`;

async function runSession(settings, calls) {
  const worker = await cluster.worker([], settings);
  const env = { ...cluster.env, ...settings };
  const run = await runCli(['-p', cluster.prompt('Over TLS.')], { env, cwd: scratchFolder() });
  await worker.stop('SIGTERM');
  expect(run).toMatchObject({ code: 0, stdout: 'Over TLS.\n' });
  expect(calls.map(({ method }) => method)).toEqual(
    expect.arrayContaining(['SignalWithStartWorkflowExecution', 'RespondWorkflowTaskCompleted']),
  );
  return worker.output;
}

test('client and worker send the API key with every call, over TLS, and log it nowhere', async () => {
  const { calls, env } = await gateway(byKey);
  expect(await runSession({ ...env, TEMPORAL_API_KEY: KEY }, calls)).not.toContain(KEY);
  expect(calls.filter((call) => !byKey(call))).toEqual([]);
});

test('client and worker show a certificate from files', async () => {
  const tls = { ca: authority.cert, requestCert: true, rejectUnauthorized: true };
  const { calls, env } = await gateway(({ name }) => name === 'caller.test', tls);
  const { key, cert } = certificate('caller.test', authority);
  const folder = scratchFolder({ key, cert });
  const paths = {
    TEMPORAL_TLS_CLIENT_CERT_PATH: join(folder, 'cert'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: join(folder, 'key'),
  };
  await runSession({ ...env, ...paths }, calls);
});

async function expectBothRefused(settings) {
  const options = { env: { ...cluster.env, ...settings }, cwd: scratchFolder() };
  for (const run of await Promise.all([runCli(['-p', 'Go'], options), runCli(['worker'], options)])) {
    expect(run).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Check TEMPORAL_ADDRESS.*TEMPORAL_TLS/),
    });
    expect(run.stderr).not.toContain(settings.TEMPORAL_API_KEY);
  }
}

test('a wrong key ends client and worker with advice', async () => {
  await expectBothRefused({ ...(await gateway(byKey)).env, TEMPORAL_API_KEY: 'another-api-key' });
});

test('the key is not sent to a server that another authority vouches for', async () => {
  const { calls, env } = await gateway(byKey);
  const other = certificate('Another authority').cert;
  await expectBothRefused({ ...env, TEMPORAL_API_KEY: KEY, TEMPORAL_TLS_SERVER_CA_CERT_DATA: other });
  expect(calls).toEqual([]);
});
