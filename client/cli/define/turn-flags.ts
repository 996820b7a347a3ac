import { type Command, Option } from 'commander';
import { collect, count, dollars, durationMs, tokens } from './values.js';

/** The flags that shape a turn, as commander gives them. */
export interface TurnFlags {
  cwd?: string;
  model?: string;
  fallbackModel?: string;
  effort?: string;
  contextWindow?: number;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  jsonSchema?: string;
  toolSummaries?: boolean;
  maxTurns?: number;
  maxBudgetUsd?: number;
  tokenBudget?: number;
  maxRetries?: number;
  stallTimeout?: number;
  tools?: string[];
  allowedTools?: string[];
  disallowedTools?: string[];
  permissionMode?: string;
  dangerouslySkipPermissions?: boolean;
  addDir?: string[];
  approvalTimeout?: number;
  stopGate?: string[];
  maxStopVetoes?: number;
  worktree?: boolean;
  sandbox?: boolean;
  settings?: string;
  settingSources?: string;
  mcpConfig?: string[];
  trust?: boolean;
}

const MODES = ['default', 'manual', 'acceptEdits', 'plan', 'dontAsk', 'bypassPermissions'];

export function addTurnFlags(command: Command): Command {
  return command
    .optionsGroup('Model:')
    .option('--model <name>', 'an id, or opus, sonnet or haiku (default: claude-opus-5-6)')
    .option('--fallback-model <name>', 'go on with this model when the first stays overloaded')
    .addOption(
      new Option('--effort <level>', 'how hard the model thinks').choices([
        'low',
        'medium',
        'high',
        'xhigh',
        'max',
      ]),
    )
    .option('--context-window <tokens>', "use this window in place of the model's", tokens)
    .option('--system-prompt <text>', 'replace the system prompt')
    .option('--append-system-prompt <text>', 'add to the system prompt')
    .option('--json-schema <json>', 'require an answer that fits this JSON Schema')
    .option('--tool-summaries', 'have a small model label each batch of tool calls')
    .optionsGroup('Limits:')
    .option('--max-turns <steps>', 'stop after this many steps', count)
    .option('--max-budget-usd <dollars>', 'stop once the turn has cost this much', dollars)
    .option(
      '--token-budget <tokens>',
      'urge the model on until it has written this much, such as 500k',
      tokens,
    )
    .option('--max-retries <count>', 'retries of one model call (default: 500, about 8 hours)', (text) =>
      text === '0' ? 0 : count(text),
    )
    .option(
      '--stall-timeout <duration>',
      'retry a stream that is silent for this long (default: 60s)',
      durationMs,
    )
    .optionsGroup('Permissions:')
    .option(
      '--allowed-tools, --allowedTools <rules...>',
      'run these unasked, such as Edit "Bash(npm test:*)"',
    )
    .option('--disallowed-tools, --disallowedTools <rules...>', 'never run these')
    .option('--tools <names...>', 'offer only these built-in tools; "" for none')
    .addOption(new Option('--permission-mode <mode>', 'what runs unasked').choices(MODES))
    .addOption(
      new Option(
        '--dangerously-skip-permissions',
        'the same as --permission-mode bypassPermissions',
      ).conflicts('permissionMode'),
    )
    .option('--add-dir <folders...>', 'more folders that count as the workspace')
    .option('--approval-timeout <duration>', 'deny what nobody answers in this time, such as 12h', durationMs)
    .option('--stop-gate <name>', 'hold completion until someone accepts it; repeatable', collect)
    .option('--max-stop-vetoes <count>', 'Stop-hook vetoes that end a turn (default: 8)', count)
    .option('--worktree', 'work in a git worktree, which is kept if it is changed')
    .option('--sandbox', "confine commands' writes and network")
    .optionsGroup('Configuration:')
    .option('--cwd <folder>', 'the workspace (default: the current folder)')
    .option('--settings <file-or-json>', "settings on top of the user's and the project's")
    .option('--setting-sources <list>', 'which of user,project,local to load (default: all)')
    .option('--mcp-config <files-or-json...>', 'more MCP servers')
    .option('--trust', "trust the project's hooks, MCP servers and allow rules as they are now");
}
