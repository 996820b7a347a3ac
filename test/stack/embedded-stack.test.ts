import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { builtFile } from '../../activities/built-file.js';
import { ensureService, stackStatus, stopStack, up } from '../../worker/launch.js';
import { readState, stackFile, statePath } from '../../worker/stack/state.js';
import { PATIENT } from '../support/agent.js';
import { newStack } from '../support/stack.js';
import { scratchFolder } from '../support/tool-context.js';
import { clusterIdOf, connect, living, pidsOf, scratchEnv } from './scratch.js';

// For the tests that begin with a stack that is up, whatever has happened to it before.
const used = newStack();
afterAll(() => used.remove());

const DOWN = {
  running: false,
  address: null,
  namespace: 'default',
  ui: null,
  pids: { supervisor: null, server: null, worker: null },
};

function calling(name) {
  const launch = JSON.stringify(pathToFileURL(builtFile('worker/launch.js')));
  return ['-e', `import(${launch}).then((m) => m.${name}(process.env)).then((r) => console.log(r?.address))`];
}

async function command(name, env) {
  return (await promisify(execFile)(process.execPath, calling(name), { env })).stdout.trim();
}

function editState(env, change) {
  const home = env.QUERYLOOP_HOME;
  fs.writeFileSync(statePath(home), JSON.stringify({ ...readState(home), ...change }));
}

async function kill(pids, roles) {
  for (const role of roles) process.kill(pids[role], 'SIGKILL');
  await expect.poll(() => living(roles.map((role) => pids[role])), PATIENT).toEqual([]);
}

function fakeTemporal(script) {
  const folder = scratchFolder();
  fs.writeFileSync(join(folder, 'temporal'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return folder;
}

test('racing commands get one stack, which outlives them, keeps no secret of theirs, and ends with its home', async () => {
  const secrets = { ANTHROPIC_API_KEY: 'secret-1', CLAUDE_X: 'secret-2', GITHUB_TOKEN: 'secret-3' };
  const env = scratchEnv(secrets, join('a b?%20#é', 'long'.repeat(40)));
  expect(await stackStatus(env)).toEqual(DOWN);
  expect(fs.existsSync(env.QUERYLOOP_HOME)).toBe(false);

  const addresses = await Promise.all([1, 2, 3].map(() => command('up', env)));
  const { address, ui, pids } = await stackStatus(env);
  expect(addresses).toEqual([address, address, address]);
  const log = fs.readFileSync(stackFile(env.QUERYLOOP_HOME, 'supervisor.log'), 'utf8');
  expect(log.match(/\w+ is ready/g)).toEqual(['server is ready', 'worker is ready']);
  expect((await fetch(ui)).status).toBe(200);
  const listing = execFileSync('ps', ['eww', '-p', Object.values(pids).join()], { encoding: 'utf8' });
  expect(listing).toContain('QUERYLOOP_HOME=');
  expect(listing).not.toContain('secret-');

  const { workflowService } = await connect(await ensureService(env));
  const { config } = await workflowService.describeNamespace({ namespace: 'default' });
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(90 * 24 * 60 * 60);
  await expect(up({ ...env, QUERYLOOP_DATABASE_URL: 'postgres:///other' })).rejects.toThrow('queryloop down');

  const workerLog = stackFile(env.QUERYLOOP_HOME, 'worker.log');
  fs.appendFileSync(workerLog, Buffer.alloc(6e6, '\n'));
  await expect.poll(() => fs.statSync(workerLog).size, PATIENT).toBeLessThan(1e5);
  expect(fs.statSync(`${workerLog}.1`).size).toBeGreaterThan(6e6);

  fs.rmSync(env.QUERYLOOP_HOME, { recursive: true });
  await expect.poll(() => living(pids), PATIENT).toEqual([]);
  expect(fs.existsSync(env.QUERYLOOP_HOME)).toBe(false);
});

test('after a reboot, whoever has our pids and our port is left alone', async () => {
  const { env } = used;
  const before = await up(env);
  const clusterId = await clusterIdOf(before);
  const state = readState(env.QUERYLOOP_HOME);
  await kill(await pidsOf(env), ['supervisor', 'server', 'worker']);

  const stranger = spawn('sleep', ['120']);
  const squatter = createServer();
  onTestFinished(() => void (stranger.kill(), squatter.close()));
  // A killed process holds its port until its last thread has gone.
  await vi.waitFor(() => once(squatter.listen(state.ports.grpc, '127.0.0.1'), 'listening'), 10_000);
  for (const role of ['supervisor', 'server', 'worker']) {
    editState(env, { [role]: { ...state[role], pid: stranger.pid } });
  }
  expect(await stackStatus(env)).toEqual(DOWN);

  const after = await up(env);
  expect(after.address).not.toBe(before.address);
  expect([after.ui, await clusterIdOf(after)]).toEqual([before.ui, clusterId]);
  expect(living([stranger.pid])).toEqual([stranger.pid]);
});

test('two homes that want the same port at the same time get a server each', async () => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const QUERYLOOP_PORT = String(10_000 + (probe.address().port % 20_000));
  probe.close();
  const starts = [1, 2].map(() => up(scratchEnv({ QUERYLOOP_PORT })));
  // If one fails, the other must not start its stack again after the clean-up.
  await Promise.allSettled(starts);
  const services = await Promise.all(starts);
  expect(new Set(await Promise.all(services.map(clusterIdOf))).size).toBe(2);
});

test('the foreground stack takes over from another, and gives way to a new build', async () => {
  const { env } = used;
  const { address } = await up(env);
  const background = await pidsOf(env);
  const foreground = spawn(process.execPath, calling('runStackInForeground'), { env, stdio: 'ignore' });
  const exit = once(foreground, 'exit');
  const state = () => readState(env.QUERYLOOP_HOME);
  await expect
    .poll(state, PATIENT)
    .toMatchObject({ supervisor: { pid: foreground.pid }, worker: { ready: true } });
  expect(living(background)).toEqual([]);

  const pids = await pidsOf(env);
  // Held still, or it would put its own build back on record.
  foreground.kill('SIGSTOP');
  editState(env, { buildId: 'older' });
  const replacing = import(pathToFileURL(builtFile('worker/launch.js')).href).then((fresh) =>
    fresh.up(env, () => foreground.kill('SIGCONT')),
  );
  expect((await replacing).address).toBe(address);
  expect([await exit, living(pids)]).toEqual([[0, null], []]);
});

test('whatever is killed comes back on the same ports and database, with no orphan', async () => {
  const { env } = used;
  const service = await up(env);
  const clusterId = await clusterIdOf(service);
  for (const roles of [['worker'], ['server'], ['worker', 'server']]) {
    await kill(await pidsOf(env), roles);
    await expect.poll(async () => (await stackStatus(env)).running, PATIENT).toBe(true);
    expect(await up(env)).toEqual(service);
  }
  for (const others of [[], ['worker'], ['server'], ['server', 'worker']]) {
    const pids = await pidsOf(env);
    await kill(pids, ['supervisor', ...others]);
    expect(await up(env)).toEqual(service);
    expect(living(pids)).toEqual([]);
  }
  expect(await clusterIdOf(service)).toBe(clusterId);

  const pids = await pidsOf(env);
  await kill(pids, ['supervisor']);
  const marker = stackFile(env.QUERYLOOP_HOME, 'stopped');
  fs.rmSync(marker, { force: true });
  // Where there is one, this device makes the last write fail as a full disk would.
  if (fs.existsSync('/dev/full')) fs.symlinkSync('/dev/full', marker);
  await stopStack(env);
  expect([living(pids), await stackStatus(env)]).toEqual([[], DOWN]);
}, 120_000);

test('a failed first start gives its cause, and its half-made database does not spoil the next', async () => {
  const env = scratchEnv();
  const PATH = fakeTemporal('echo half > temporal.db; echo "Error: out of luck" >&2; exit 1');
  await expect(ensureService({ ...env, PATH })).rejects.toThrow(
    /^The embedded server could not start. Error: out of luck\nSee .*server.log/,
  );
  expect((await up(env)).embedded).toBe(true);
});

test('a worker that cannot start says why, and leaves no stack', async () => {
  const env = scratchEnv({ QUERYLOOP_DATABASE_URL: `postgres:///none?host=${scratchFolder()}` });
  await expect(up(env)).rejects.toThrow('The embedded worker could not start.');
  await expect.poll(() => stackStatus(env), PATIENT).toEqual(DOWN);
});

test('an unusable home or port is named', async () => {
  const file = join(scratchFolder(), 'file');
  fs.writeFileSync(file, '');
  await expect(up({ QUERYLOOP_HOME: join(file, 'home') })).rejects.toThrow('Set QUERYLOOP_HOME');
  await expect(up(scratchEnv({ QUERYLOOP_PORT: 'http' }))).rejects.toThrow('QUERYLOOP_PORT must be');
});
