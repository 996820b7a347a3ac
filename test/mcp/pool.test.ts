import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { McpPool } from '../../activities/mcp/index.js';
import { textOf } from '../../protocol/content.js';
import { scratch } from '../project/scratch.js';

const SERVER = resolve('test/mcp/server.js');
const stdio = (env = {}, args = [SERVER]) => ({ type: 'stdio', command: process.execPath, args, env });
const isRunning = (pid) =>
  /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout.toString());

function setUp(servers, { env = {}, idleMs, cwd = scratch({ log: '' }) } = {}) {
  const pool = new McpPool(idleMs);
  onTestFinished(() => pool.close());
  const scope = { sessionId: 's', cwd, env: { PATH: process.env.PATH, LOG: join(cwd, 'log'), ...env } };
  const call = (tool, { signal = new AbortController().signal, sessionId = 's' } = {}) =>
    pool.toolOf({ ...scope, sessionId }, servers, { server: 'a', tool, annotations: {} }).run({}, { signal });
  return {
    pool,
    scope,
    call,
    list: () => pool.list(scope, servers),
    about: async (options?) => JSON.parse(textOf((await call('about', options)).content)),
    log: () => readFileSync(join(cwd, 'log'), 'utf8').split('\n').filter(Boolean),
  };
}

async function httpServer(cwd, port = '0') {
  const server = spawn(process.execPath, [SERVER], { env: { PORT: port, LOG: join(cwd, 'log') } });
  onTestFinished(() => void server.kill());
  return { server, port: String((await once(server.stdout, 'data'))[0]).trim() };
}

const UNKNOWN = { isError: true, content: expect.stringContaining('whether it took effect is unknown') };

test('the official filesystem server works, also from stored information on a fresh pool', async () => {
  const cwd = scratch();
  const entry = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const servers = { fs: stdio({}, [entry, '${ROOT}']) };
  const { list, scope } = setUp(servers, { cwd, env: { ROOT: cwd } });
  const listing = JSON.parse(JSON.stringify(await list()));
  expect(listing).toMatchObject({ servers: [{ name: 'fs', status: 'connected' }], notices: [] });
  const { pool } = setUp(servers);
  const [read, write, edit] = ['read_text_file', 'write_file', 'edit_file'].map((name) =>
    pool.toolOf(
      scope,
      servers,
      listing.tools.find((info) => info.name === `mcp__fs__${name}`),
    ),
  );
  const context = { signal: new AbortController().signal };
  await write.run({ path: join(cwd, 'a'), content: 'hello' }, context);
  expect((await read.run({ path: join(cwd, 'a') }, context)).content).toEqual([
    { type: 'text', text: 'hello' },
  ]);
  expect((await read.run({ path: join(cwd, 'missing') }, context)).isError).toBe(true);
  expect(
    [read, write, edit].map((tool) => [tool.isConcurrencySafe({}), tool.afterCrash, tool.access({}).type]),
  ).toEqual([
    [true, 'rerun', 'opaque'],
    [false, 'rerun', 'opaque'],
    [false, 'report', 'opaque'],
  ]);
});

test('a session reuses its own connection until it is released', async () => {
  const { about, pool } = setUp({ a: stdio() });
  const [first, second, other] = await Promise.all([about(), about(), about({ sessionId: 'other' })]);
  expect(second.pid).toBe(first.pid);
  await pool.release('s');
  expect([isRunning(first.pid), isRunning(other.pid)]).toEqual([false, true]);
});

test('an idle connection closes, and opens again when needed', async () => {
  const { about } = setUp({ a: stdio() }, { idleMs: 20 });
  const { pid } = await about();
  await expect.poll(() => isRunning(pid), { timeout: 10_000 }).toBe(false);
  expect((await about()).pid).not.toBe(pid);
});

test('a call that kills its server is not sent again, and the next call gets a new server', async () => {
  const { call, about, log } = setUp({ a: stdio() });
  expect(await call('die')).toEqual(UNKNOWN);
  await about();
  expect(await call('refuse')).toEqual({ isError: true, content: 'MCP server a: bad input' });
  expect(log()).toEqual(['die', 'about', 'refuse']);
});

test('an interrupt cancels a call, and a timeout ends one', async () => {
  const { call, log } = setUp({ a: stdio() });
  const interrupt = new AbortController();
  const hanging = call('hang', { signal: interrupt.signal });
  await expect.poll(log, { timeout: 10_000 }).toEqual(['hang']);
  interrupt.abort(new Error('interrupted'));
  await expect(hanging).rejects.toThrow('interrupted');
  await expect.poll(log, { timeout: 10_000 }).toEqual(['hang', 'notifications/cancelled']);
  expect(await setUp({ a: { ...stdio(), timeout: 20 } }).call('hang')).toEqual(UNKNOWN);
});

test('variables expand once, and an unset one is named', async () => {
  const args = [SERVER, '${A}', '${B:-b}', '$A', '${C}'];
  const { about, list } = setUp({ a: stdio({}, args) }, { env: { A: '$& ${B}' } });
  expect((await about()).args).toEqual(['$& ${B}', 'b', '$A', '${C}']);
  expect((await list()).notices).toEqual(['MCP server a uses ${C}, which is not set.']);
});

test('a dead server costs only itself, and its notice holds no secret', async () => {
  const crash = stdio({}, ['-e', 'console.error("bad key ${KEY}")']);
  const servers = { missing: { ...stdio(), command: 'no-such-command' }, crash, a: stdio() };
  const listing = await setUp(servers, { env: { KEY: 'very-secret' } }).list();
  expect(listing.tools.map(({ name }) => name)).toEqual(
    ['about', 'die', 'hang', 'refuse'].map((name) => `mcp__a__${name}`),
  );
  expect(listing.servers.map(({ status }) => status)).toEqual(['failed', 'failed', 'connected']);
  expect(listing.notices).toEqual([
    'Skipped MCP server missing: cannot connect: spawn no-such-command ENOENT',
    'Skipped MCP server crash: cannot connect: Connection closed: bad key ${KEY}',
  ]);
});

test('a server that never answers is given up on', async () => {
  const { list } = setUp({ a: stdio({}, ['-e', 'process.stdin.resume()']) }, { env: { MCP_TIMEOUT: '50' } });
  expect((await list()).notices).toEqual([
    'Skipped MCP server a: cannot connect: no answer within 50 ms (MCP_TIMEOUT)',
  ]);
});

test('bad tools are dropped, and names are made valid and unique', async () => {
  const bad = { name: 'bad', inputSchema: { type: 'string' } };
  const tools = [{ name: 'a.b' }, { name: 'a/b' }, { name: 'x'.repeat(80) }, { name: 'c d' }, bad, {}];
  const listing = await setUp({ a: stdio({ TOOLS: JSON.stringify(tools) }) }).list();
  const names = listing.tools.map(({ name }) => name);
  expect(names).toEqual(
    [/^mcp__a__a_b_\w{8}$/, /^mcp__a__a_b_\w{8}$/, /^mcp__a__x{47}_\w{8}$/, /^mcp__a__c_d$/].map((name) =>
      expect.stringMatching(name),
    ),
  );
  expect(new Set(names).size).toBe(4);
  expect(listing.notices.slice(0, 2)).toEqual([
    'Skipped the tool bad of MCP server a: its input schema does not describe an object.',
    'Skipped a tool of MCP server a: it has no name.',
  ]);
});

test.each(['http', 'sse'])(
  'a server over %s gets its headers, and may restart or die in a call',
  async (type) => {
    const cwd = scratch({ log: '' });
    const { server, port } = await httpServer(cwd);
    const a = { type, url: `http://127.0.0.1:\${P}/${type}`, headers: { 'x-key': '${KEY}' } };
    const { about, call, list, log } = setUp({ a }, { cwd, env: { P: port, KEY: 'k' } });
    expect(await about()).toMatchObject({ pid: server.pid, key: 'k' });
    server.kill();
    await once(server, 'exit');
    const second = await httpServer(cwd, port);
    expect((await about()).pid).toBe(second.server.pid);
    expect(await call('die')).toEqual(UNKNOWN);
    expect(log()).toEqual(['about', 'about', 'die']);
    expect((await list()).notices).toEqual([expect.stringContaining('ECONNREFUSED')]);
  },
);

test('a server behind a launcher, deaf to end of input and SIGTERM, does not outlive a killed worker', async () => {
  const a = {
    type: 'stdio',
    command: '/bin/sh',
    args: ['-c', '"$0" "$1"; true', process.execPath, SERVER],
    env: { STUBBORN: '1' },
  };
  const script = `
    const { McpPool } = await import('./activities/mcp/index.ts');
    const info = { server: 'a', tool: 'about', annotations: {} };
    const tool = new McpPool().toolOf({ sessionId: 's', cwd: '.', env: {} }, ${JSON.stringify({ a })}, info);
    console.log((await tool.run({}, { signal: new AbortController().signal })).content[0].text);`;
  const worker = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
  const { pid } = JSON.parse(String((await once(worker.stdout, 'data'))[0]));
  const ranBefore = isRunning(pid);
  worker.kill('SIGKILL');
  expect(ranBefore).toBe(true);
  await expect.poll(() => isRunning(pid), { timeout: 15_000, interval: 200 }).toBe(false);
});
