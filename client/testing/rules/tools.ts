import { Ajv2020 } from 'ajv/dist/2020.js';
import { invalid } from '../api-error.js';
import type { RequestBody } from '../request-body.js';

type Schema = Record<string, unknown>;

const META_SCHEMA = 'https://json-schema.org/draft/2020-12/schema';
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const MAX_STRICT_TOOLS = 20;
const BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'maxItems',
];

const ajv = new Ajv2020();

export function checkTools({ tools = [], output_config }: RequestBody): void {
  if (new Set(tools.map(({ name }) => name)).size < tools.length)
    invalid('tools: Tool names must be unique.');
  if (tools.filter(({ strict }) => strict).length > MAX_STRICT_TOOLS) {
    invalid(`tools: At most ${MAX_STRICT_TOOLS} tools may be strict.`);
  }
  for (const [index, tool] of tools.entries()) {
    if (tool.type && tool.type !== 'custom') continue;
    const path = `tools.${index}.custom.input_schema`;
    checkInputSchema(Object(tool.input_schema), path);
    if (tool.strict) checkStrictSchema(Object(tool.input_schema), path);
  }
  if (output_config?.format) checkStrictSchema(output_config.format.schema, 'output_config.format.schema');
}

function checkInputSchema(schema: Schema, path: string): void {
  if (schema.oneOf || schema.allOf || schema.anyOf) {
    invalid(`${path}: input_schema does not support oneOf, allOf, or anyOf at the top level`);
  }
  if (!Object.keys(schema.properties ?? {}).every((key) => PROPERTY_KEY.test(key))) {
    invalid(`${path}.properties: Property keys should match pattern '${PROPERTY_KEY.source}'`);
  }
  if (!ajv.validate(META_SCHEMA, schema)) {
    invalid(`${path}: JSON schema is invalid. It must match JSON Schema draft 2020-12: ${ajv.errorsText()}`);
  }
}

function checkStrictSchema(schema: Schema, path: string): void {
  if (schema.type === 'object' && schema.additionalProperties !== false) {
    invalid(`${path}: For 'object' type, 'additionalProperties' must be explicitly set to false`);
  }
  const bound = BOUNDS.find((keyword) => keyword in schema);
  if (bound) invalid(`${path}: property '${bound}' is not supported`);
  const groups = [schema.properties, schema.$defs, schema.anyOf, schema.allOf, [schema.items]];
  for (const child of groups.flatMap((group) => Object.values(group ?? {}))) {
    if (child) checkStrictSchema(Object(child), path);
  }
}
