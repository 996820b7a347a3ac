import { setTimeout as delay } from 'node:timers/promises';
import {
  type CallToolResult,
  Client,
  ProtocolError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { Environment } from '../../protocol/options.js';
import type { McpServerConfig } from '../../protocol/settings.js';
import { messageOf } from '../../protocol/user-error.js';
import { unlessAborted } from './abort.js';
import { ProcessTransport } from './process-transport.js';
import { NO_RESULT, remoteTransport } from './remote-transport.js';

const CONNECT_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
const PING_TIMEOUT_MS = 5_000;
const GOODBYE_TIMEOUT_MS = 1_000;
const MAX_TOOL_PAGES = 100;

/** Looser than the client's own, under which one bad tool fails the whole list. */
const ToolPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

function timeoutOf(setting: string | number | undefined, fallbackMs: number): number {
  const ms = Math.ceil(Number(setting));
  return ms > 0 ? Math.min(ms, MAX_TIMER_MS) : fallbackMs;
}

function transportOf(config: McpServerConfig, cwd: string, env: Environment): Transport {
  if (config.type === 'stdio')
    return new ProcessTransport({ ...config, cwd, env: { ...env, ...config.env } });
  return remoteTransport(config);
}

/** One conversation with one server. It never sends a call twice. */
export class Connection {
  readonly #client = new Client({ name: 'queryloop', version: '1' });
  readonly #transport: Transport;
  readonly #connectMs: number;
  readonly #callMs: number;
  isClosed = false;

  constructor(config: McpServerConfig, cwd: string, env: Environment) {
    this.#transport = transportOf(config, cwd, env);
    this.#connectMs = timeoutOf(env.MCP_TIMEOUT, CONNECT_TIMEOUT_MS);
    this.#callMs = timeoutOf(config.timeout ?? env.MCP_TOOL_TIMEOUT, CALL_TIMEOUT_MS);
    this.#client.onclose = () => {
      this.isClosed = true;
    };
  }

  /** `cancel` gives up on a server that is still starting. */
  async open(cancel: AbortSignal): Promise<void> {
    const timeout = this.#connectMs;
    const deadline = AbortSignal.timeout(timeout);
    try {
      cancel.throwIfAborted();
      const connected = this.#client.connect(this.#transport, { timeout: MAX_TIMER_MS });
      await unlessAborted(unlessAborted(connected, deadline), cancel);
    } catch (error) {
      const reason = deadline.aborted ? `no answer within ${timeout} ms (MCP_TIMEOUT)` : error;
      await this.close();
      throw new Error(this.#explain(reason));
    }
  }

  /** A remote server can restart, and forget us, without a sign. Asking first spares a call of unknown outcome. */
  async responds(): Promise<boolean> {
    if (this.#transport instanceof ProcessTransport) return true;
    return this.#client.ping({ timeout: PING_TIMEOUT_MS }).then(
      () => true,
      (error) => error instanceof ProtocolError,
    );
  }

  async listTools(): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const options = { signal: AbortSignal.timeout(this.#connectMs), timeout: this.#connectMs };
    const tools: unknown[] = [];
    let params = {};
    for (let pages = 0; pages < MAX_TOOL_PAGES; pages++) {
      const page = await this.#client.request({ method: 'tools/list', params }, ToolPage, options);
      tools.push(...page.tools);
      if (!page.nextCursor) return tools;
      params = { cursor: page.nextCursor };
    }
    throw new Error(`its list of tools has more than ${MAX_TOOL_PAGES} pages`);
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    try {
      const request = { method: 'tools/call', params: { name, arguments: input } } as const;
      return await this.#client.request(request, { signal, timeout: this.#callMs });
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      throw new Error(`${NO_RESULT}: ${this.#explain(error)}`);
    }
  }

  async close(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      // A courtesy, which a server that has gone cannot take.
      const goodbye = this.#transport.terminateSession().catch(() => {});
      await Promise.race([goodbye, delay(GOODBYE_TIMEOUT_MS, undefined, { ref: false })]);
    }
    await this.#transport.close();
  }

  #explain(error: unknown): string {
    const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
    const lastWords = this.#transport instanceof ProcessTransport ? this.#transport.lastWords.trim() : '';
    return [messageOf(error), cause, lastWords].filter(Boolean).join(': ');
  }
}
