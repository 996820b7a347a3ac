import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import type { Environment } from '../../protocol/options.js';
import { UserError, codeOf } from '../../protocol/user-error.js';
import { LOOPBACK, type Ports } from './state.js';

const USUAL_PORT = 7233;
const UI_OFFSET = 1000;
const MIN_PORT = 1024;
const MAX_PORT = 65_535 - UI_OFFSET;
/** Below the range that outgoing connections draw from, so that a port is still free after a restart. */
const SPARE_PORTS = [10_000, 31_000] as const;

/** The ports to try first: those asked for, else the last ones, so that clients and links keep working. */
export function preferredPorts(env: Environment, last: Ports | undefined): Ports {
  const asked = env.QUERYLOOP_PORT;
  if (!asked) return last ?? portsFrom(USUAL_PORT);
  if (asked === '0') return last ?? sparePorts();
  const port = Number(asked);
  if (Number.isInteger(port) && port >= MIN_PORT && port <= MAX_PORT) return portsFrom(port);
  throw new UserError(
    `QUERYLOOP_PORT must be from ${MIN_PORT} to ${MAX_PORT}, or 0 for any, not "${asked}".`,
  );
}

export function sparePorts(): Ports {
  return portsFrom(randomInt(...SPARE_PORTS));
}

/** Keeps each preferred port that is free, and replaces the others. */
export async function freePorts(preferred: Ports): Promise<Ports> {
  let { grpc, ui } = preferred;
  while (!(await isFree(grpc))) grpc = sparePorts().grpc;
  while (ui === grpc || !(await isFree(ui))) ui = sparePorts().ui;
  return { grpc, ui };
}

function portsFrom(grpc: number): Ports {
  return { grpc, ui: grpc + UI_OFFSET };
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const probe = createServer((socket) => socket.destroy());
    probe.once('error', (error) => (codeOf(error) === 'EADDRINUSE' ? resolve(false) : reject(error)));
    probe.listen(port, LOOPBACK, () => probe.close(() => resolve(true)));
  });
}
