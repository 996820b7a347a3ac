import { createHash } from 'node:crypto';
import { z } from 'zod';
import { clip } from '../../protocol/text.js';
import { messageOf } from '../../protocol/user-error.js';
import { acceptableSchema } from './schema.js';

const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;
const MAX_DESCRIPTION_CHARS = 8_000;

/** All that is needed to offer and call a tool. It is JSON, and holds none of the server's configuration. */
export interface McpToolInfo {
  /** The name that the model and permission rules use. */
  name: string;
  server: string;
  /** The server's own name for it. */
  tool: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations: { readOnlyHint: boolean; idempotentHint: boolean };
}

const Hint = z.boolean().catch(false);
const Listed = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  inputSchema: z.unknown().optional(),
  annotations: z
    .object({ readOnlyHint: Hint, idempotentHint: Hint })
    .catch({ readOnlyHint: false, idempotentHint: false }),
});

/** The usable tools among those that a server listed, and a notice for each of the others. */
export async function catalogueOf(
  server: string,
  listed: readonly unknown[],
): Promise<{ tools: McpToolInfo[]; notices: string[] }> {
  const tools = new Map<string, McpToolInfo>();
  const notices: string[] = [];
  for (const entry of listed) {
    const { data } = Listed.safeParse(entry);
    try {
      if (!data) throw new Error('it has no name');
      if (tools.has(data.name)) throw new Error('it is listed twice');
      tools.set(data.name, {
        name: `mcp__${server}__${data.name}`.replace(/[^\w-]/g, '_'),
        server,
        tool: data.name,
        description: clip(data.description, MAX_DESCRIPTION_CHARS).toWellFormed(),
        inputSchema: await acceptableSchema(data.inputSchema),
        annotations: data.annotations,
      });
    } catch (error) {
      notices.push(
        `Skipped ${data ? `the tool ${data.name}` : 'a tool'} of MCP server ${server}: ${messageOf(error)}.`,
      );
    }
  }
  return { tools: [...tools.values()], notices };
}

/** Ends a name that is too long, or shared, with a hash. The result does not depend on the order of the tools. */
export function withUniqueNames(tools: readonly McpToolInfo[]): { tools: McpToolInfo[]; notices: string[] } {
  const uses = new Map<string, number>();
  for (const { name } of tools) uses.set(name, (uses.get(name) ?? 0) + 1);
  const notices: string[] = [];
  const named = tools.map((info) => {
    if (info.name.length <= MAX_NAME_CHARS && uses.get(info.name) === 1) return info;
    const hash = createHash('sha256').update(`${info.server}\0${info.tool}`).digest('hex');
    const name = `${info.name.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${hash.slice(0, HASH_CHARS)}`;
    notices.push(
      `The tool ${info.tool} of MCP server ${info.server} is offered as ${name}. Use that name in rules.`,
    );
    return { ...info, name };
  });
  return { tools: named, notices };
}
