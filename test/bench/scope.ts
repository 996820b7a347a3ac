import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { now } from './measure.js';

const MAX_CAUSE_CHARS = 600;

/** Owns processes and other things to undo. Once it closes, work that is still running can start nothing. */
export class Scope {
  #undo = [];
  #closing;

  assertOpen() {
    if (this.#closing) throw new Error('The benchmark has stopped.');
  }

  defer(undo) {
    this.assertOpen();
    this.#undo.push(undo);
  }

  close() {
    return (this.#closing ??= (async () => {
      await Promise.resolve();
      for (const undo of this.#undo.toReversed()) {
        try {
          await undo();
        } catch (error) {
          console.error(`Could not clean up: ${error.message}`);
          process.exitCode = 1;
        }
      }
    })());
  }

  /** Runs `work` in an inner scope, which closes when the work ends or this scope does. */
  async within(work) {
    const inner = new Scope();
    this.defer(() => inner.close());
    try {
      return await work(inner);
    } finally {
      await inner.close();
    }
  }

  /** The child leads a process group, so that its own children end with it and Ctrl-C reaches only us. */
  spawn(command, args, options) {
    this.assertOpen();
    const child = spawn(command, args, { ...options, detached: true });
    this.defer(async () => {
      if (!child.pid || child.exitCode !== null || child.signalCode !== null) return;
      process.kill(-child.pid, 'SIGKILL');
      await once(child, 'exit');
    });
    return child;
  }

  /** Runs a command to its end, and rejects unless it succeeds. `onText` hears both streams as they arrive. */
  async run([command, ...args], { onText, ...options }) {
    const startedAt = now();
    const child = this.spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        onText?.(text);
        output[name] += text;
      });
    }
    const [code] = await once(child, 'close');
    if (code !== 0) {
      const cause = (output.stderr || output.stdout).slice(-MAX_CAUSE_CHARS);
      throw new Error(`${[command, ...args].slice(1, 3).join(' ')} ended with ${code}: ${cause}`);
    }
    return { stdout: output.stdout, startedAt, ms: now() - startedAt };
  }

  /** Starts a file of `processes/`. `call(name, ...args)` runs a function that it passed to `serve`. */
  async remote(name, args, env) {
    const file = fileURLToPath(new URL(`processes/${name}.ts`, import.meta.url));
    const child = this.spawn(process.execPath, ['--import', import.meta.resolve('tsx'), file, ...args], {
      env,
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    const pending = new Map();
    const reply = (id) => new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
    child.on('message', ({ id, value, error }) =>
      error === undefined ? pending.get(id).resolve(value) : pending.get(id).reject(new Error(error)),
    );
    child.on('exit', () => pending.forEach(({ reject }) => reject(new Error(`The ${name} process ended.`))));
    await reply(0);
    return {
      pid: child.pid,
      call(method, ...values) {
        const id = pending.size;
        child.send({ id, method, values }, (error) => error && pending.get(id).reject(error));
        return reply(id);
      },
    };
  }
}

/** The other end of `Scope.remote`. */
export function serve(methods) {
  process.on('disconnect', () => process.exit());
  process.on('message', ({ id, method, values }) => {
    void (async () => methods[method](...values))().then(
      (value) => process.send({ id, value }),
      (error) => process.send({ id, error: String(error?.message ?? error) }),
    );
  });
  process.send({ id: 0 });
}
