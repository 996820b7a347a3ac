import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';

export const PATIENCE = { timeout: 20_000, interval: 20 };

/** A command's way to wait for the test. It gives up when the test's folder is gone. */
export const UNTIL_GO = 'while [ ! -e go ] && [ -d "$PWD" ]; do sleep 0.02; done';

export function read(folder, name) {
  return existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '';
}

export async function written(folder, name) {
  await expect.poll(() => read(folder, name), PATIENCE).toMatch(/\n$/);
  return read(folder, name);
}

export function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${Number(pid)}`]).stdout.toString());
}

/** Starts a Bash call in a process of its own, and returns a function that kills that process. */
export function startWorker(input, context) {
  const script = `
    import { bash } from ${JSON.stringify(new URL('../../activities/tools/bash.ts', import.meta.url))};
    const [input, context] = JSON.parse(process.argv[1]);
    const claim = async (intent) => ({ first: true, intent });
    await bash.run(input, { ...context, claim, tasks: new Map(), signal: new AbortController().signal });`;
  const args = ['--import', 'tsx', '--input-type=module', '-e', script, JSON.stringify([input, context])];
  const worker = spawn(process.execPath, args, { stdio: 'inherit' });
  const exited = once(worker, 'exit');
  const kill = async () => {
    worker.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  return kill;
}
