import type { HookEvent } from '../../protocol/settings.js';
import { oneLine } from '../../protocol/text.js';
import { type HookOutput, parsePrinted } from './output.js';
import type { Hook, HookInput, HookOutcome, Reply } from './types.js';

const MAX_NAME_CHARS = 80;
const STRICTNESS = { allow: 1, ask: 2, deny: 3 };
const STOP_EVENTS: HookEvent[] = ['Stop', 'SubagentStop'];
const UNBLOCKABLE_EVENTS: HookEvent[] = ['PermissionRequest', 'SessionStart', 'SessionEnd', 'Notification'];
const TEXT_IS_CONTEXT_EVENTS: HookEvent[] = ['SessionStart', 'UserPromptSubmit'];

type Specific = NonNullable<HookOutput['hookSpecificOutput']>;

/** A webhook's path is often its secret, so only the host is shown. */
function nameOf(hook: Hook): string {
  const what = {
    command: 'command' in hook && hook.command,
    http: 'url' in hook && URL.parse(hook.url)?.host,
    function: 'run' in hook && hook.run.name,
  }[hook.type];
  return `${hook.event} hook (${oneLine(what || hook.type, MAX_NAME_CHARS)})`;
}

function decide(outcome: HookOutcome, decision: keyof typeof STRICTNESS, reason?: string | null): void {
  const standing = outcome.decision ? STRICTNESS[outcome.decision] : 0;
  if (STRICTNESS[decision] < standing) return;
  if (STRICTNESS[decision] > standing) delete outcome.reason;
  outcome.decision = decision;
  if (reason) outcome.reason = outcome.reason ? `${outcome.reason}\n${reason}` : reason;
}

function block(outcome: HookOutcome, hook: Hook, given?: string | null): void {
  const reason = given?.trim() || `${nameOf(hook)} objected and gave no reason.`;
  if (hook.event === 'PreToolUse') decide(outcome, 'deny', reason);
  else if (UNBLOCKABLE_EVENTS.includes(hook.event)) outcome.notices.push(reason);
  else outcome.blocks.push(reason);
}

function mustSucceed(hook: Hook): boolean {
  return hook.type !== 'function' && hook.onFailure === 'block';
}

/** A guard that gave no answer has not agreed. */
function fail(outcome: HookOutcome, hook: Hook, problem: string): void {
  const message = `${nameOf(hook)} ${problem}`;
  outcome.failures.push(message);
  if (mustSucceed(hook) && hook.event === 'PermissionRequest') decide(outcome, 'deny', message);
  else if (UNBLOCKABLE_EVENTS.includes(hook.event)) return;
  else if (mustSucceed(hook) || STOP_EVENTS.includes(hook.event)) block(outcome, hook, message);
  else if (hook.event === 'PreToolUse') decide(outcome, 'ask', message);
}

function addPreToolUse(outcome: HookOutcome, specific: Specific): void {
  const { permissionDecision: decision, permissionDecisionReason: reason, updatedInput } = specific;
  if (decision) decide(outcome, decision === 'defer' ? 'ask' : decision, reason);
  if (updatedInput) outcome.updatedInput = updatedInput;
}

function addPermissionRequest(outcome: HookOutcome, { decision }: Specific): void {
  if (!decision) return;
  decide(outcome, decision.behavior, decision.message);
  if (decision.behavior === 'deny' && decision.interrupt) outcome.interrupt = true;
  if (decision.updatedInput) outcome.updatedInput = decision.updatedInput;
  for (const { type, behavior, rules } of decision.updatedPermissions ?? []) {
    if (type !== 'addRules' || behavior !== 'allow') {
      outcome.notices.push(
        `A hook's permission update (${type}) was not applied: hooks can only add allow rules.`,
      );
      continue;
    }
    for (const { toolName, ruleContent } of rules ?? []) {
      outcome.allowRules.push(ruleContent ? `${toolName}(${ruleContent})` : toolName);
    }
  }
}

function addOutput(outcome: HookOutcome, hook: Hook, input: HookInput, output: HookOutput): void {
  if (output.continue === false) outcome.stop ??= output.stopReason || `${nameOf(hook)} ended the turn.`;
  if (output.systemMessage) outcome.notices.push(output.systemMessage);
  if (output.decision === 'block') block(outcome, hook, output.reason);
  if (output.decision === 'approve' && hook.event === 'PreToolUse') decide(outcome, 'allow', output.reason);
  const specific = output.hookSpecificOutput ?? {};
  if (specific.additionalContext) {
    (STOP_EVENTS.includes(hook.event) ? outcome.blocks : outcome.context).push(specific.additionalContext);
  }
  if (hook.event === 'PreToolUse') addPreToolUse(outcome, specific);
  if (hook.event === 'PermissionRequest') addPermissionRequest(outcome, specific);
  if (input.hook_event_name === 'PostToolUse') {
    const forMcp = input.tool_name.startsWith('mcp__') ? specific.updatedMCPToolOutput : undefined;
    const updated = specific.updatedToolOutput ?? forMcp;
    if (updated !== undefined && updated !== null) outcome.updatedOutput = updated;
  }
}

function addReply(outcome: HookOutcome, hook: Hook, input: HookInput, reply: Reply): void {
  if ('failure' in reply) return fail(outcome, hook, reply.failure);
  const printed = parsePrinted(reply.stdout);
  if (reply.code === 2) {
    return block(
      outcome,
      hook,
      reply.stderr.trim() || (printed.type === 'json' ? printed.output.reason : reply.stdout),
    );
  }
  if (reply.code !== 0) {
    const problem = `exited with code ${reply.code}. ${reply.stderr}`.trim();
    if (mustSucceed(hook)) fail(outcome, hook, problem);
    else outcome.notices.push(`${nameOf(hook)} ${problem}`);
  }
  if (printed.type === 'invalid') fail(outcome, hook, `gave an answer that is not valid: ${printed.problem}`);
  if (printed.type === 'json') addOutput(outcome, hook, input, printed.output);
  if (
    printed.type === 'text' &&
    printed.text &&
    reply.code === 0 &&
    TEXT_IS_CONTEXT_EVENTS.includes(hook.event)
  ) {
    outcome.context.push(printed.text);
  }
}

/** Merges in the order of configuration, not of finishing, so that a retry reaches the same outcome. */
export function outcomeOf(input: HookInput, replies: { hook: Hook; reply: Reply }[]): HookOutcome {
  const outcome: HookOutcome = { blocks: [], failures: [], allowRules: [], context: [], notices: [] };
  for (const { hook, reply } of replies) addReply(outcome, hook, input, reply);
  if (outcome.decision === 'deny') {
    outcome.allowRules = [];
    delete outcome.updatedInput;
  }
  return outcome;
}
