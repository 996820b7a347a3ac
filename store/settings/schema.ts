import { z } from 'zod';
import { PermissionMode } from '../../protocol/options.js';

const text = z.string().min(1);
const texts = z.array(text);
const variables = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform(String),
);

export const HookGroups = z.array(
  z.object({
    matcher: z.string().optional(),
    hooks: z.array(z.looseObject({ type: text })),
    // Dropping it would widen the hooks, and what they allow, to every call.
    if: z.never('put it in each hook, beside "type"').optional(),
  }),
);

const hookFields = {
  timeout: z.number().positive().optional(),
  if: text.optional(),
  once: z.boolean().optional(),
  onFailure: z.enum(['continue', 'block']).optional(),
};

export const Hook = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('command'),
    command: text,
    args: z.array(z.string()).optional(),
    shell: text.optional(),
    async: z.boolean().optional(),
    ...hookFields,
  }),
  z.object({
    type: z.literal('http'),
    url: z.url({ protocol: /^https?$/ }),
    headers: variables.optional(),
    allowedEnvVars: texts.optional(),
    ...hookFields,
  }),
]);

const timeout = z.number().positive().optional();

const McpServer = z.discriminatedUnion(
  'type',
  [
    z.object({
      type: z.literal('stdio'),
      command: text,
      args: z.array(z.string()).default([]),
      env: variables.default({}),
      timeout,
    }),
    z.object({
      type: z.enum(['http', 'sse']),
      url: z.string().regex(/^(https?:\/\/.|\$\{)/i, 'expected an http or https URL'),
      headers: variables.default({}),
      timeout,
    }),
  ],
  'expected the type stdio, http or sse',
);

export const McpFile = z.object({
  mcpServers: z.record(
    text,
    z
      .looseObject({})
      .transform((server): unknown => ({ type: 'url' in server ? 'http' : 'stdio', ...server }))
      .pipe(McpServer),
  ),
});

export const Permissions = z
  .object({
    allow: texts,
    ask: texts,
    deny: texts,
    defaultMode: z.enum([...PermissionMode.options, 'manual', 'auto']),
    additionalDirectories: texts,
    disableBypassPermissionsMode: z.union([z.literal('disable'), z.boolean()]),
  })
  .partial();

export const SettingsFile = z
  .looseObject({
    permissions: Permissions.loose(),
    hooks: z.record(z.string(), z.unknown()),
    disableAllHooks: z.boolean(),
    disabledMcpjsonServers: texts,
    env: variables,
    model: text,
    claudeMdExcludes: texts,
  })
  .partial();
export type SettingsFile = z.infer<typeof SettingsFile>;
