import { FORMER_TOOL_NAMES, TOOL_NAMES, parseRule } from '../../protocol/rule.js';
import { type HookHandler, namesIn } from '../../protocol/settings.js';
import { splitOutside } from '../../protocol/text.js';
import { UserError } from '../../protocol/user-error.js';

export type Condition = Pick<HookHandler, 'matcher' | 'if'>;

const SPELLINGS = [...TOOL_NAMES.values(), ...FORMER_TOOL_NAMES.map(([former]) => former)];

/** A permission rule that, read as a regular expression, would match no tool. */
function isRule(text: string): boolean {
  const name = /^(\w+)\(.*\)$/s.exec(text)?.[1];
  if (name === undefined || !TOOL_NAMES.has(name.toLowerCase())) return false;
  try {
    const expression = new RegExp(text);
    return !SPELLINGS.some((tool) => expression.test(tool));
  } catch {
    return true;
  }
}

/** Splits at each `|` and `,` outside parentheses. */
function alternativesOf(matcher: string): string[] {
  return splitOutside(matcher, '()', /^[|,]$/)
    .map((text) => text.trim())
    .filter(Boolean);
}

function conditionOf(part: string): Condition {
  if (!isRule(part)) return { matcher: part };
  const { tool, subject = '' } = parseRule(part);
  if (tool === 'Bash' && /\.\*|\|/.test(subject))
    throw new UserError(
      'an expression tests only the tool\'s name; match Bash, and give the hook "if": "Bash(git push *)"',
    );
  return { matcher: tool, if: part };
}

/** What a tool event's matcher stands for: `Bash(git *)` is the matcher `Bash` with that `if`. */
export function conditionsOf(matcher: string): Condition[] {
  const parts = alternativesOf(matcher);
  return (parts.some(isRule) ? parts : [matcher]).map(conditionOf);
}

/** The listed names that no built-in or MCP tool has, each with what to do about it. */
export function doubtsAboutNames(matcher: string): string[] {
  return (namesIn(matcher) ?? []).flatMap((name) => {
    if (name === '' || SPELLINGS.includes(name) || /^mcp__.+__./.test(name)) return [];
    if (name.startsWith('mcp__'))
      return `${name} names no tool. For all of a server, write ${name.replace(/__$/, '')}__.*`;
    const meant = TOOL_NAMES.get(name.toLowerCase());
    return meant
      ? `${name} names no built-in tool. Write ${meant}`
      : `${name} names no built-in tool, so it applies only to a custom tool of that name`;
  });
}
