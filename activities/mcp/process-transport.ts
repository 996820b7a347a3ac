import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  type JSONRPCMessage,
  ReadBuffer,
  type Transport,
  serializeMessage,
} from '@modelcontextprotocol/client';
import type { Environment } from '../../protocol/options.js';
import { messageOf } from '../../protocol/user-error.js';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const STDERR_TAIL_CHARS = 2_000;
const DRAIN_MS = 200;

/** Waits for its input to close, as it does however the worker ends, then ends the group by degrees. */
const WATCHDOG = 'read _; for signal in 0 TERM KILL; do kill -s $signal -- "-$1" || exit; sleep 1; done';

/**
 * A server on standard input and output, in a process group of its own. The client's stdio transport signals only
 * the first process, which is often just `npx`, and nothing at all when the worker is killed.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of what the server wrote to standard error: usually the reason that it died. */
  lastWords = '';
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #running?: { server: ChildProcessWithoutNullStreams; stop(): void; closed: Promise<void> };

  constructor(private readonly launch: { command: string; args: string[]; cwd: string; env: Environment }) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.launch;
    const server = spawn(command, args, { cwd, env, detached: true });
    if (server.pid === undefined) await once(server, 'spawn');
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'queryloop-mcp-watchdog', String(server.pid)], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const stop = () => {
      server.stdin.destroy();
      watchdog.stdin.destroy();
    };
    for (const source of [server, server.stdin, watchdog])
      source.on('error', (error) => this.onerror?.(error));
    server.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    server.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.lastWords = (this.lastWords + text).slice(-STDERR_TAIL_CHARS);
    });
    server.once('exit', () => {
      stop();
      // A process that the server started may hold the pipes open.
      setTimeout(() => [server.stdout, server.stderr].forEach((pipe) => pipe.destroy()), DRAIN_MS).unref();
    });
    const closed = new Promise((resolve) => server.once('close', resolve)).then(() => this.onclose?.());
    this.#running = { server, stop, closed };
  }

  async send(message: JSONRPCMessage): Promise<void> {
    // A failed write means that the server has gone, which `onclose` reports along with its last words.
    this.#running?.server.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#running?.stop();
    await this.#running?.closed;
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch (error) {
      this.lastWords = messageOf(error);
      this.#running?.stop();
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        // Many servers log to standard output. Such a line costs only itself.
        this.onerror?.(new Error(messageOf(error)));
      }
    }
  }
}
