import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, fsyncSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { SEARCH_ATTRIBUTES } from '../service.js';
import { LOOPBACK, type Ports, stackFile } from './state.js';

const DATABASE = 'temporal.db';
/** Exists while the database is being made. Temporal would take a half-made one for complete, and never start. */
const UNFINISHED = 'temporal.db.unfinished';

const DYNAMIC_CONFIG = [
  // At its default, every hop waits for a 50 ms tick.
  'history.transferProcessorMaxPollRPS=2000',
  'system.enableActivityEagerExecution=true',
  // A closed run can be deleted only after this, and `rm` should not leave its history for a minute.
  'history.transferProcessorUpdateAckInterval="2s"',
  // A new home's first session must not close under the old retention, which the worker has only just changed.
  'system.namespaceCacheRefreshInterval="250ms"',
];

/**
 * Starts Temporal's dev server, held at a gate until `admitServer`. If the supervisor dies before it has put the
 * pid on record, the gate closes: no server can have the database open without a successor knowing of it.
 */
export function spawnServer(home: string, cli: string, ports: Ports, log: number): ChildProcess {
  if (existsSync(stackFile(home, UNFINISHED)) || !existsSync(stackFile(home, DATABASE))) {
    writeFileSync(stackFile(home, UNFINISHED), '');
    for (const suffix of ['', '-wal', '-shm']) rmSync(stackFile(home, DATABASE + suffix), { force: true });
  }
  const flags = [
    `--ip=${LOOPBACK}`,
    `--port=${ports.grpc}`,
    `--ui-port=${ports.ui}`,
    // Relative, because the name goes into a URL, where a home's `?` or `%` would be syntax.
    `--db-filename=${DATABASE}`,
    '--sqlite-pragma=journal_mode=WAL',
    '--sqlite-pragma=synchronous=FULL',
    ...DYNAMIC_CONFIG.map((value) => `--dynamic-config-value=${value}`),
    ...SEARCH_ATTRIBUTES.map((name) => `--search-attribute=${name}=Keyword`),
  ];
  return spawn('/bin/sh', ['-c', 'read -r go && exec "$@"', 'sh', cli, 'server', 'start-dev', ...flags], {
    cwd: stackFile(home, ''),
    // The user's own Temporal profiles, under their HOME, are not for this server.
    env: { HOME: stackFile(home, ''), PATH: process.env.PATH },
    detached: true,
    stdio: ['pipe', 'pipe', log],
  });
}

/** Opens the gate, and resolves when this very process says that it serves. A port that answers could be anyone's. */
export async function admitServer(home: string, { stdin, stdout }: ChildProcess): Promise<void> {
  if (!stdin || !stdout) throw new Error('The server was started without pipes.');
  await new Promise<void>((resolve) => {
    // A server that has died is reported by its exit.
    stdin.on('error', () => {}).end('\n');
    createInterface(stdout).on('line', (line) => /\bServer: /i.test(line) && resolve());
  });
  rmSync(stackFile(home, UNFINISHED), { force: true });
  // If a power cut brought the marker back, the next start would discard the database.
  const folder = openSync(stackFile(home, ''), 'r');
  fsyncSync(folder);
  closeSync(folder);
}
