import type { CallToolResult, ToolAnnotations } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { UserError, messageOf } from '../../protocol/user-error.js';
import { conductOf, outputOf } from '../mcp/result.js';
import { checkPropertyNames } from '../mcp/schema.js';
import { type Tool, failure } from './tool.js';

/** What a handler is told about its call. */
export interface ToolCallInfo {
  /** Fires when the turn is interrupted or the worker shuts down. */
  signal: AbortSignal;
  /** The same in every attempt at this call, and different for every other call. */
  idempotencyKey: string;
  sessionId: string;
  cwd: string;
}

type Inputs = z.ZodRawShape | z.ZodObject;
type ArgsOf<Given extends Inputs> = Given extends z.ZodObject
  ? z.output<Given>
  : Given extends z.ZodRawShape
    ? z.output<z.ZodObject<Given>>
    : never;
type Reply = string | CallToolResult;

/**
 * Defines a tool for `createWorker({ tools })`. If the worker dies during a call, the handler runs again only when
 * `readOnlyHint` or `idempotentHint` is set; otherwise the model is told that the outcome is unknown.
 */
export function tool<Given extends Inputs>(
  name: string,
  description: string,
  inputs: Given,
  handler: (args: ArgsOf<Given>, call: ToolCallInfo) => Reply | Promise<Reply>,
  extras: { annotations?: ToolAnnotations } = {},
): Tool {
  try {
    if (typeof name !== 'string' || !/^(?!mcp__)[\w-]{1,64}$/.test(name)) {
      throw new Error('its name must be 1 to 64 letters, digits, "_" or "-", and not start with mcp__');
    }
    if (typeof description !== 'string' || description.trim() === '')
      throw new Error('it needs a description');
    if (typeof handler !== 'function') throw new Error('its handler must be a function');
    return {
      ...conductOf(extras.annotations ?? {}),
      ...schemasOf(inputs),
      name,
      description,
      async run(input, { signal, key, sessionId, cwd }) {
        // The input has been through `schema`, which was made from `inputs`.
        const reply = await handler(input as ArgsOf<Given>, { signal, idempotencyKey: key, sessionId, cwd });
        if (typeof reply === 'string') return outputOf({ content: [{ type: 'text', text: reply }] });
        const { isCallToolResult } = await import('@modelcontextprotocol/client');
        if (isCallToolResult(reply)) return outputOf(reply);
        return failure(`${name} ran, but its handler returned neither a string nor { content: [...] }.`);
      },
    };
  } catch (error) {
    throw new UserError(`Cannot define the tool ${JSON.stringify(name)}: ${messageOf(error)}.`);
  }
}

function schemasOf(inputs: unknown): Pick<Tool, 'schema' | 'jsonSchema'> {
  const shape = z.record(z.string(), z.instanceof(z.ZodType)).safeParse(inputs).data;
  const schema = inputs instanceof z.ZodObject ? inputs : shape && z.object(shape);
  if (!schema) throw new Error('its input must be z.object({...}) or an object of schemas, made with zod 4');
  checkPropertyNames(schema.shape);
  const { $schema: _dialect, ...jsonSchema } = z.toJSONSchema(schema, { io: 'input' });
  return { schema, jsonSchema };
}
