import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';

const MAX_SCHEMA_CHARS = 100_000;
const MAX_ROOT_REFS = 100;

type Schema = Record<string, unknown>;

const Json = z.record(z.string(), z.unknown());
const Branches = z.array(Json).default([]);
const Root = z.looseObject({
  type: z.union([z.string(), z.array(z.string())]).default('object'),
  properties: Json.nullish(),
  required: z.array(z.string()).nullish(),
  $ref: z.string().optional(),
  allOf: Branches,
  anyOf: Branches,
  oneOf: Branches,
});

interface Flat extends Schema {
  properties: Schema;
  required: string[];
}

let checker: Promise<(schema: Schema) => void> | undefined;

/** The schema in a form that the model's API takes. Throws the reason if there is none. */
export async function acceptableSchema(given: unknown): Promise<Schema> {
  const root = Json.safeParse(given ?? {});
  if (!root.success) throw new Error('its input schema is not an object');
  if (JSON.stringify(root.data).length > MAX_SCHEMA_CHARS) {
    throw new Error(`its input schema is longer than ${MAX_SCHEMA_CHARS} characters`);
  }
  const { $schema: _dialect, required, ...flat } = flatten(root.data, root.data, { refsLeft: MAX_ROOT_REFS });
  const schema = { ...flat, type: 'object', ...(required.length > 0 && { required }) };
  checkPropertyNames(flat.properties);
  (await (checker ??= loadChecker()))(schema);
  return schema;
}

/** Throws for a name that the API refuses. */
export function checkPropertyNames(properties: Schema): void {
  const bad = Object.keys(properties).find((name) => !/^[\w.-]{1,64}$/.test(name));
  if (bad !== undefined) {
    throw new Error(`its input "${bad}" is not named with 1 to 64 letters, digits, "_", "." or "-"`);
  }
}

async function loadChecker(): Promise<(schema: Schema) => void> {
  const { Ajv2020 } = await import('ajv/dist/2020.js');
  const ajv = new Ajv2020();
  return (schema) => {
    if (ajv.validateSchema(schema) === true) return;
    throw new Error(
      `its input schema is not JSON Schema 2020-12 (${ajv.errorsText(ajv.errors?.slice(0, 1))})`,
    );
  };
}

/** The API refuses combinators at the root. The merged object may allow more than they did; the server still checks. */
function flatten(schema: Schema, root: Schema, budget: { refsLeft: number }): Flat {
  const parsed = Root.safeParse(schema);
  if (!parsed.success || ![parsed.data.type].flat().includes('object')) {
    throw new Error('its input schema does not describe an object');
  }
  const { allOf, anyOf, oneOf, $ref, properties, required, ...rest } = parsed.data;
  if ($ref !== undefined && budget.refsLeft-- === 0) throw new Error('its input schema refers to itself');
  const flat = (branch: Schema) => flatten(branch, root, budget);
  const choices = [anyOf, oneOf].filter((branches) => branches.length > 0);
  const parts = [
    { properties: properties ?? {}, required: required ?? [] },
    ...[...allOf, ...($ref === undefined ? [] : [follow($ref, root)])].map(flat),
    ...choices.map((branches) => either(branches.filter(({ type }) => type !== 'null').map(flat))),
  ];
  return {
    ...rest,
    properties: merge(parts, 'allOf'),
    required: [...new Set(parts.flatMap((part) => part.required))],
  };
}

function either(branches: Flat[]): Flat {
  return {
    properties: merge(branches, 'anyOf'),
    required: (branches[0]?.required ?? []).filter((name) =>
      branches.every(({ required }) => required.includes(name)),
    ),
  };
}

function merge(parts: Flat[], keyword: 'allOf' | 'anyOf'): Schema {
  const forms = new Map<string, unknown[]>();
  for (const [name, form] of parts.flatMap(({ properties }) => Object.entries(properties))) {
    const known = forms.get(name) ?? [];
    if (!known.some((other) => isDeepStrictEqual(other, form))) forms.set(name, [...known, form]);
  }
  return Object.fromEntries(
    [...forms].map(([name, all]) => [name, all.length > 1 ? { [keyword]: all } : all[0]]),
  );
}

function follow(ref: string, root: Schema): Schema {
  const [start, ...steps] = ref.split('/');
  const target = steps.reduce<Schema | undefined>((at, step) => Json.safeParse(at?.[step]).data, root);
  if (start !== '#' || !target) throw new Error(`its input schema refers to ${ref}, which it does not hold`);
  return target;
}
