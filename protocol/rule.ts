import type { RuleKind } from './settings.js';
import { splitOutside } from './text.js';
import { UserError } from './user-error.js';

export const READ_TOOLS = ['Read', 'Grep', 'Glob', 'LS', 'NotebookRead'];
export const EDIT_TOOLS = ['Edit', 'Write', 'MultiEdit', 'NotebookEdit'];
const NAMED_TOOLS = ['Agent', 'Skill'];
const PLAIN_TOOLS = ['TodoWrite', 'AskUserQuestion', 'TaskStop', 'StructuredOutput'];
/** Claude Code's tools that have no counterpart here, so that a rule about them has nothing to govern. */
const ABSENT_TOOLS =
  `WebSearch SlashCommand PowerShell BashOutput TaskOutput TodoRead EnterPlanMode ExitPlanMode
  EnterWorktree ExitWorktree ToolSearch LSP Monitor ListMcpResourcesTool ReadMcpResourceTool`.split(/\s+/);

/** Claude Code's earlier names, which settings files still use. */
export const FORMER_TOOL_NAMES = [
  ['Task', 'Agent'],
  ['KillShell', 'TaskStop'],
  ['KillBash', 'TaskStop'],
] as const;

/** From any spelling, in lower case, to the present one. */
export const TOOL_NAMES: ReadonlyMap<string, string> = new Map([
  ...['Bash', 'WebFetch', ...READ_TOOLS, ...EDIT_TOOLS, ...NAMED_TOOLS, ...PLAIN_TOOLS, ...ABSENT_TOOLS].map(
    (name) => [name.toLowerCase(), name] as const,
  ),
  ...FORMER_TOOL_NAMES.map(([former, name]) => [former.toLowerCase(), name] as const),
]);

export interface ParsedRule {
  /** Spelled as the tool is today. It may hold `*`. */
  tool: string;
  /** A command pattern, path pattern, host or name, according to the tool. */
  subject?: string;
  /** The reading as `Tool(param:value)`. A rule with neither this nor a subject covers the whole tool. */
  param?: { name: string; value: string };
}

/** Splits a flag's value at the commas and spaces that lie outside parentheses. */
export function splitRules(text: string): string[] {
  return splitOutside(text, '()', /^[\s,]$/);
}

/** Throws a UserError that gives the cause, but not the place, when the text is no rule. */
export function parseRule(text: string): ParsedRule {
  const [, name, inner] = /^([\w.*-]+)\s*(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (name === undefined) throw new UserError('write one rule, as Tool or Tool(specifier)');
  const tool = TOOL_NAMES.get(name.toLowerCase()) ?? name.replaceAll('.', '_');
  const specifier = inner?.trim();
  if (specifier === undefined || specifier === '*') return { tool };
  if (/\)[\s,]*[A-Z]\w*\(/.test(specifier) && splitRules(text).length > 1) {
    throw new UserError('write one rule in each string');
  }
  if (specifier === '') throw new UserError(`the parentheses are empty; write ${tool} to cover every call`);
  const [, key, value] = /^(\w+):\s*(.+)$/s.exec(specifier) ?? [];
  const param = key === undefined || value === undefined ? undefined : { name: key, value };
  return { tool, ...readSpecifier(tool, specifier, param) };
}

function readSpecifier(
  tool: string,
  specifier: string,
  param: ParsedRule['param'],
): Omit<ParsedRule, 'tool'> {
  if (tool === 'Bash') {
    if (specifier === ':*') throw new UserError('put a command before :*');
    // `Bash(timeout:*)` is about the program of that name.
    if (param?.value === '*') return { subject: specifier };
    return param?.name === 'command' ? { subject: param.value } : { subject: specifier, param };
  }
  if (READ_TOOLS.includes(tool) || EDIT_TOOLS.includes(tool)) {
    if (specifier.startsWith('!')) throw new UserError('a path pattern cannot be negated');
    if (param?.name === 'file_path' || param?.name === 'path') return { subject: param.value };
    return { subject: specifier.replace(/:\*$/, '*'), param };
  }
  if (tool === 'WebFetch') {
    if (param?.name === 'domain') return { subject: hostPattern(param.value) };
    if (param?.name === 'url' || param?.name === 'prompt') return { param };
    throw new UserError('write it as WebFetch(domain:example.com)');
  }
  if (NAMED_TOOLS.includes(tool) || ABSENT_TOOLS.includes(tool)) return { subject: specifier, param };
  // `Bsh(rm:*)` is far more often a misspelt command rule than one about a parameter named `rm`.
  if (param && (param.value !== '*' || tool.startsWith('mcp__'))) return { param };
  throw new UserError(
    `${tool} is no tool that takes a specifier; check its spelling, or write ${tool}(param:value)`,
  );
}

function hostPattern(text: string): string {
  const host = /^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(text) ? `[${text}]` : text;
  if (!/^(\[.*\]|[^/:@?#]+)$/.test(host) || !URL.canParse(`http://${host}`)) {
    throw new UserError('give a host name alone, without scheme, port or path');
  }
  return new URL(`http://${host}`).hostname.replace(/\.$/, '');
}

/** An allow rule must say which tool, or at least which server, it opens. */
export function isTooVagueToAllow({ tool, subject, param }: ParsedRule): boolean {
  return (
    (param !== undefined && subject === undefined) || (tool.includes('*') && !/^mcp__[^*]+__/.test(tool))
  );
}

/** Why a well-formed rule may not do what its author expects. */
export function doubtAbout(rule: ParsedRule, kind: RuleKind): string | undefined {
  if (kind === 'allow' && isTooVagueToAllow(rule))
    return 'allows nothing: this form works only in deny and ask';
  if (TOOL_NAMES.has(rule.tool.toLowerCase()) || /^mcp__|\*/i.test(rule.tool)) return undefined;
  return kind === 'allow'
    ? undefined
    : 'names no built-in tool, so it applies only to a custom tool of that name';
}
