import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { onTestFinished } from 'vitest';

/** Runs a program as a user would. The promise also has the child. It is killed when the test ends. */
export function runProgram(path, { env, cwd }, ...args) {
  const child = spawn(process.execPath, [resolve(path), ...args], {
    env,
    cwd,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  return Object.assign(
    once(child, 'close').then(([code]) => ({ code, ...output })),
    { child },
  );
}
