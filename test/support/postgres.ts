import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { findProgram } from '../../scripts/test-programs.js';

export { noPostgres } from './programs.js';

/** A loopback port that was free a moment ago. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await promisify(server.close.bind(server))();
  return port;
}

function program(name) {
  const path = findProgram(name);
  if (!path) throw new Error(`${name} was not found. Install PostgreSQL, or run \`node scripts/set-up.js\`.`);
  return realpathSync(path);
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

async function serve(port, options) {
  const settings = [
    'listen_addresses=127.0.0.1',
    `port=${port}`,
    'unix_socket_directories=',
    'shared_buffers=32MB',
  ];
  const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
  const server = spawn(program('postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(server, 'exit');
  const abort = () => server.kill('SIGQUIT');
  process.once('exit', abort);
  let log = '';
  await new Promise((resolve, reject) => {
    server.stderr.on('data', (text) => (log += text).includes('ready to accept connections') && resolve());
    exited.then(() => reject(new Error(`PostgreSQL did not start:\n${log}`)), reject);
  });
  return {
    log: () => log,
    async stop() {
      process.off('exit', abort);
      abort();
      await exited;
    },
  };
}

/** A scratch PostgreSQL on loopback. `url` is for `QUERYLOOP_DATABASE_URL`. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'queryloop-postgres-'));
  const password = randomBytes(12).toString('hex');
  const user = unprivileged();
  writeFileSync(join(folder, 'password'), password);
  if (user.uid) for (const path of [folder, join(folder, 'password')]) chownSync(path, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  const flags = [
    '--username=test',
    '--auth=scram-sha-256',
    '--pwfile=password',
    '--encoding=UTF8',
    '--no-sync',
  ];
  await promisify(execFile)(program('initdb'), ['-D', 'data', ...flags], options);
  const port = await freePort();
  let server = await serve(port, options);
  const urlOf = (database) => `postgres://test:${password}@127.0.0.1:${port}/${database}`;
  return {
    url: urlOf('postgres'),
    log: () => server.log(),
    /** The URL of a new, empty database. `clauses` go to `create database`. */
    async newDatabase(clauses = '') {
      const name = `test_${randomBytes(6).toString('hex')}`;
      const client = new pg.Client(urlOf('postgres'));
      await client.connect();
      await client.query(`create database ${name} ${clauses}`).finally(() => client.end());
      return urlOf(name);
    },
    /** Ends the server as a crash would, and starts it again on the same port. */
    async restart() {
      await server.stop();
      server = await serve(port, options);
    },
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
