import { z } from 'zod';
import { UserError, messageOf } from '../../protocol/user-error.js';
import { acceptableSchema } from '../mcp/schema.js';
import type { Tool } from './tool.js';

export const STRUCTURED_OUTPUT = 'StructuredOutput';
const MAX_ISSUES = 10;

type Json = Record<string, unknown>;

/** Knows whether a tool's input is the answer itself or wraps it, since an input must be an object. */
const unwrapped = new WeakMap<Tool, z.ZodType>();

async function validatorOf(schema: Json): Promise<z.ZodType> {
  const isDraft07 = /draft-0[467]/.test(String(schema.$schema));
  const Ajv = isDraft07 ? (await import('ajv')).Ajv : (await import('ajv/dist/2020.js')).Ajv2020;
  const { $schema: _dialect, ...rest } = schema;
  const validate = new Ajv({ strict: false, allErrors: true, validateFormats: false }).compile(rest);
  return z.unknown().check((context) => {
    if (validate(context.value)) return;
    for (const { instancePath, message, params } of validate.errors?.slice(0, MAX_ISSUES) ?? []) {
      context.issues.push({
        code: 'custom',
        input: context.value,
        message: `${instancePath || 'the output'} ${message} ${JSON.stringify(params)}`,
      });
    }
  });
}

/** The tool through which the model gives an answer that fits the user's JSON Schema. */
export async function structuredOutputTool(schema: Json): Promise<Tool> {
  try {
    const answer = await validatorOf(schema);
    const isObject =
      schema.type === 'object' || (schema.type === undefined && schema.properties !== undefined);
    const { $defs, definitions, $schema: _dialect, ...bare } = schema;
    const wrapper = {
      type: 'object',
      properties: { output: bare },
      required: ['output'],
      $defs,
      definitions,
    };
    const tool: Tool = {
      name: STRUCTURED_OUTPUT,
      description:
        'Gives your final answer in the form that the user requires, and ends your turn. Call it once, when the work is done.',
      schema: isObject ? answer : z.object({ output: answer }).transform(({ output }) => output),
      jsonSchema: await acceptableSchema(JSON.parse(JSON.stringify(isObject ? schema : wrapper))),
      pace: 'quick',
      afterCrash: 'rerun',
      isConcurrencySafe: () => false,
      access: () => ({ type: 'none' }),
      label: () => '',
      run: async (value) => ({ content: 'Recorded.', effects: { structuredOutput: { value } } }),
    };
    unwrapped.set(tool, answer);
    return tool;
  } catch (error) {
    throw new UserError(`--json-schema is not a usable JSON Schema: ${messageOf(error)}`);
  }
}

/** An answer that is itself JSON that fits the schema is as good as a call. */
export function structuredOutputIn(
  tools: ReadonlyMap<string, Tool>,
  text: string,
): { value: unknown } | undefined {
  const tool = tools.get(STRUCTURED_OUTPUT);
  const answer = tool && unwrapped.get(tool);
  if (!answer) return undefined;
  try {
    return { value: answer.parse(JSON.parse(text)) };
  } catch {
    return undefined;
  }
}
