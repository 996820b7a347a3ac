import { resolve } from 'node:path';
import { splitRules } from '../../protocol/rule.js';
import { UsageError, messageOf } from '../../protocol/user-error.js';
import { type Options, pick, turnOptionsOf } from '../options.js';
import type { TurnFlags } from './define/turn-flags.js';

const SAME_NAME = [
  'cwd',
  'model',
  'fallbackModel',
  'effort',
  'contextWindow',
  'systemPrompt',
  'appendSystemPrompt',
  'toolSummaries',
  'maxTurns',
  'maxBudgetUsd',
  'tokenBudget',
  'maxRetries',
  'maxStopVetoes',
  'worktree',
  'sandbox',
] as const;

/** A path is the shell's, whatever `--cwd` says. */
function fileOrJson(value: string): string {
  return value.trimStart().startsWith('{') ? value : resolve(value);
}

function namesIn(values: string[]): string[] {
  return values.flatMap((value) => value.split(/[\s,]+/)).filter(Boolean);
}

function outputFormatOf(jsonSchema: string) {
  try {
    return { type: 'json_schema', schema: JSON.parse(jsonSchema.trim()) as unknown };
  } catch (error) {
    throw new UsageError(
      `--json-schema is not JSON (${messageOf(error)}). For a file, pass "$(cat schema.json)".`,
    );
  }
}

/** The library's options for these flags, validated. */
export function optionsFromFlags(flags: TurnFlags) {
  const tools = flags.tools && namesIn(flags.tools);
  return turnOptionsOf({
    ...pick(flags, SAME_NAME),
    outputFormat: flags.jsonSchema === undefined ? undefined : outputFormatOf(flags.jsonSchema),
    stallTimeoutMs: flags.stallTimeout,
    tools: tools?.includes('default') ? undefined : tools,
    allowedTools: flags.allowedTools?.flatMap(splitRules),
    disallowedTools: flags.disallowedTools?.flatMap(splitRules),
    permissionMode: flags.dangerouslySkipPermissions
      ? 'bypassPermissions'
      : flags.permissionMode?.replace('manual', 'default'),
    additionalDirectories: flags.addDir?.map((folder) => resolve(folder)),
    approvalTimeoutMs: flags.approvalTimeout,
    stopGates: flags.stopGate && [...new Set(flags.stopGate)],
    settings: flags.settings && fileOrJson(flags.settings),
    settingSources: flags.settingSources === undefined ? undefined : namesIn([flags.settingSources]),
    mcpConfig: flags.mcpConfig?.map(fileOrJson),
  } as Options);
}
