import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { codeOf } from '../../protocol/user-error.js';

export const HAS_PROC = process.platform === 'linux';

let machine: string | undefined;

/** Names this boot of this host or container. A pid means something only where this name is the same. */
export function thisMachine(): string {
  machine ??= HAS_PROC
    ? [
        hostname(),
        readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
        readlinkSync('/proc/self/ns/pid'),
      ].join('/')
    : execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' }).trim();
  return machine;
}

/** Empty when the process has ended. */
export function commandLineOf(pid: number): string {
  if (!HAS_PROC) return spawnSync('/bin/ps', ['-ww', '-o', 'command=', '-p', `${pid}`]).stdout.toString();
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return '';
    throw error;
  }
}
