import type { z } from 'zod';
import { messageOf } from '../../../protocol/user-error.js';
import { invalid } from '../api-error.js';

const SURROGATE_ESCAPE = /\\u[dD][89a-fA-F]/;
// Consumes pairs and every other escape, so that an escaped backslash before "ud800" is not mistaken for one.
const ESCAPES = /\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f])|.)/gi;

export function parseJson(text: string): unknown {
  for (const { 1: lone, index } of SURROGATE_ESCAPE.test(text) ? text.matchAll(ESCAPES) : []) {
    if (lone === undefined) continue;
    invalid(
      `The request body is not valid JSON: no low surrogate in string: line 1 column ${index + 1} (char ${index})`,
    );
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    return invalid(`The request body is not valid JSON: ${messageOf(error)}`);
  }
}

export function checkShape(schema: z.ZodType, body: unknown): void {
  const issue = schema.safeParse(body).error?.issues[0];
  if (!issue) return;
  const { path, message } = explain(issue);
  invalid(`${apiPath(body, path)}: ${message}`);
}

function explain(issue: z.core.$ZodIssue): { path: PropertyKey[]; message: string } {
  if (issue.code === 'unrecognized_keys') {
    return { path: [...issue.path, ...issue.keys.slice(0, 1)], message: 'Extra inputs are not permitted' };
  }
  // Of "a string or a list of blocks", the branch that got inside the value has the real complaint.
  const inner = issue.code === 'invalid_union' && issue.errors.flat().find(({ path }) => path.length > 0);
  return inner ? explain({ ...inner, path: [...issue.path, ...inner.path] }) : issue;
}

/** The API names the variant of each tagged value on the way, as in `tools.0.custom.name`. */
function apiPath(body: unknown, path: PropertyKey[]): string {
  const names: string[] = [];
  let value = body;
  for (const [depth, key] of path.entries()) {
    const untagged = path[0] === 'tools' && depth === 2 ? 'custom' : undefined;
    const tag: unknown = Reflect.get(Object(value), 'type') ?? untagged;
    if (typeof tag === 'string' && key !== 'type') names.push(tag);
    names.push(String(key));
    value = Reflect.get(Object(value), key);
  }
  return names.join('.') || 'body';
}
