import { z } from 'zod';

export const PermissionMode = z.enum(['default', 'acceptEdits', 'plan', 'dontAsk', 'bypassPermissions']);
export type PermissionMode = z.infer<typeof PermissionMode>;

export const Effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']);
export const SettingSource = z.enum(['user', 'project', 'local']);

const MIN_CONTEXT_WINDOW_TOKENS = 1_000;

const name = z.string().min(1);
const json = z.record(z.string(), z.unknown());
const count = z.number().int().positive();

/** How one turn runs. Names follow the Claude Agent SDK where it has the same option. */
export const TurnOptions = z
  .strictObject({
    cwd: name,
    model: name,
    fallbackModel: name,
    effort: Effort,
    thinking: z.strictObject({ type: z.enum(['adaptive', 'disabled']) }),
    contextWindow: count.min(MIN_CONTEXT_WINDOW_TOKENS),
    systemPrompt: z.union([
      z.string(),
      z.strictObject({ type: z.literal('preset'), preset: z.string(), append: z.string().optional() }),
    ]),
    appendSystemPrompt: z.string(),
    /** The built-in tools that the model is offered. */
    tools: z.array(name),
    allowedTools: z.array(name),
    disallowedTools: z.array(name),
    permissionMode: PermissionMode,
    additionalDirectories: z.array(name),
    /** A settings file's path, its JSON text, or its value. */
    settings: z.union([name, json]),
    settingSources: z.array(SettingSource),
    mcpServers: json,
    /** Paths or JSON text in the format of `.mcp.json`. */
    mcpConfig: z.array(name),
    outputFormat: z.strictObject({ type: z.literal('json_schema'), schema: json }),
    maxTurns: count,
    maxBudgetUsd: z.number().positive(),
    /** Output tokens that the model is urged to spend before it stops. */
    tokenBudget: count,
    stopGates: z.array(name.max(100)).max(20),
    maxStopVetoes: count,
    approvalTimeoutMs: count,
    toolSummaries: z.boolean(),
    worktree: z.boolean(),
    sandbox: z.boolean(),
    includePartialMessages: z.boolean(),
    /** Retries of one model call before the turn ends as `model_error`. */
    maxRetries: z.number().int().nonnegative(),
    /** How long a stream may go without content before it is retried. */
    stallTimeoutMs: count,
    /** Steps between continue-as-new. */
    stepsPerRun: count,
  })
  .partial();
export type TurnOptions = z.infer<typeof TurnOptions>;

export type Environment = Readonly<Record<string, string | undefined>>;
