import { z } from 'zod';
import type { Environment } from '../../protocol/options.js';
import type { McpServerConfig } from '../../protocol/settings.js';
import { oneLine } from '../../protocol/text.js';
import { messageOf } from '../../protocol/user-error.js';
import { inCheckoutOf } from '../permissions/paths.js';
import { type Tool, failure } from '../tools/tool.js';
import { unlessAborted } from './abort.js';
import { type McpToolInfo, catalogueOf, withUniqueNames } from './catalogue.js';
import type { Connection } from './connection.js';
import { conductOf, outputOf } from './result.js';
import { expandConfig } from './variables.js';

export type { McpToolInfo };

const IDLE_MS = 5 * 60_000;
const MAX_REASON_CHARS = 2_500;

export interface McpScope {
  sessionId: string;
  /** Where local servers start. */
  cwd: string;
  /** What local servers inherit, and where `${VAR}` is looked up. */
  env: Environment;
}

export interface McpListing {
  tools: McpToolInfo[];
  servers: { name: string; status: 'connected' | 'failed' }[];
  notices: string[];
}

type Servers = Readonly<Record<string, McpServerConfig>>;

interface Slot {
  sessionId: string;
  connection?: Promise<Connection>;
  users: number;
  dropped: AbortController;
  idleTimer?: NodeJS.Timeout;
}

const Arguments = z.record(z.string(), z.unknown());

/** A worker's connections to MCP servers. Sessions never share one, since a server may keep state. */
export class McpPool {
  readonly #slots = new Map<string, Slot>();

  constructor(private readonly idleMs = IDLE_MS) {}

  /** Asks all servers at once. One that fails costs only its own tools. */
  async list(scope: McpScope, servers: Servers): Promise<McpListing> {
    const all = await Promise.all(Object.entries(servers).map((entry) => this.#listOne(scope, ...entry)));
    const { tools, notices } = withUniqueNames(all.flatMap((one) => one.tools));
    return {
      tools,
      servers: all.flatMap((one) => one.servers),
      notices: [...all.flatMap((one) => one.notices), ...notices],
    };
  }

  /** Connects when it is first run, so `info` may come from another worker's `list`. */
  toolOf(scope: McpScope, servers: Servers, info: McpToolInfo): Tool<Record<string, unknown>> {
    return {
      ...conductOf(info.annotations),
      name: info.name,
      description: info.description,
      // The server checks the input against its own schema.
      schema: Arguments,
      jsonSchema: info.inputSchema,
      run: async (input, { signal }) => {
        const config = servers[info.server];
        if (!config) return failure(`MCP server ${info.server} is no longer configured.`);
        const call = this.#use(scope, info.server, config, (link) => link.call(info.tool, input, signal));
        try {
          return outputOf(await unlessAborted(call, signal));
        } catch (error) {
          signal.throwIfAborted();
          return failure(`MCP server ${info.server}: ${messageOf(error)}`);
        }
      },
    };
  }

  async release(sessionId: string): Promise<void> {
    const own = [...this.#slots].filter(([, slot]) => slot.sessionId === sessionId);
    await Promise.all(own.map(([key, slot]) => this.#drop(key, slot)));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#slots].map(([key, slot]) => this.#drop(key, slot)));
  }

  async #listOne(scope: McpScope, name: string, config: McpServerConfig): Promise<McpListing> {
    const unset = expandConfig(config, scope.env).unset.map(
      (variable) => `MCP server ${name} uses \${${variable}}, which is not set.`,
    );
    try {
      const { tools, notices } = await catalogueOf(
        name,
        await this.#use(scope, name, config, (link) => link.listTools()),
      );
      return { tools, servers: [{ name, status: 'connected' }], notices: [...unset, ...notices] };
    } catch (error) {
      const notices = [...unset, `Skipped MCP server ${name}: ${messageOf(error)}`];
      return { tools: [], servers: [{ name, status: 'failed' }], notices };
    }
  }

  async #use<T>(
    scope: McpScope,
    name: string,
    written: McpServerConfig,
    work: (link: Connection) => Promise<T>,
  ) {
    const expansion = expandConfig(written, scope.env);
    const key = JSON.stringify([scope.sessionId, scope.cwd, name, expansion.config]);
    const slot = this.#slots.get(key) ?? {
      sessionId: scope.sessionId,
      users: 0,
      dropped: new AbortController(),
    };
    this.#slots.set(key, slot);
    clearTimeout(slot.idleTimer);
    const connection = connectionFor(slot, scope, expansion.config);
    slot.connection = connection;
    slot.users++;
    try {
      const link = await connection.catch((error: unknown) => {
        if (slot.connection === connection) slot.connection = undefined;
        throw new Error(`cannot connect: ${messageOf(error)}`);
      });
      return await work(link);
    } catch (error) {
      throw new Error(oneLine(expansion.conceal(messageOf(error)), MAX_REASON_CHARS));
    } finally {
      if (--slot.users === 0 && !slot.dropped.signal.aborted) {
        slot.idleTimer = setTimeout(() => void this.#drop(key, slot), this.idleMs).unref();
      }
    }
  }

  async #drop(key: string, slot: Slot): Promise<void> {
    this.#slots.delete(key);
    clearTimeout(slot.idleTimer);
    slot.dropped.abort();
    // A failure to connect has been reported to whoever asked for the connection.
    await slot.connection?.then((link) => link.close()).catch(() => {});
  }
}

/** The slot's connection if it still works, or else a new one. */
async function connectionFor(slot: Slot, scope: McpScope, config: McpServerConfig): Promise<Connection> {
  // A server busy with another call may be slow to answer a ping, and must not be cut off for that.
  const isBusy = slot.users > 0;
  const old = await slot.connection;
  if (old && !old.isClosed && (isBusy || (await old.responds()))) return old;
  await old?.close();
  const { Connection } = await import('./connection.js');
  const cwd = config.projectDir === undefined ? scope.cwd : inCheckoutOf(scope.cwd, config.projectDir);
  const fresh = new Connection(config, cwd, scope.env);
  await fresh.open(slot.dropped.signal);
  return fresh;
}
