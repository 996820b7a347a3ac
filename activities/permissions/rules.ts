import { LRUCache } from 'lru-cache';
import {
  EDIT_TOOLS,
  type ParsedRule,
  READ_TOOLS,
  isTooVagueToAllow,
  parseRule,
} from '../../protocol/rule.js';
import type { Rule, RuleKind } from '../../protocol/settings.js';
import { type PathPattern, pathPattern } from './path-pattern.js';
import { realPath } from './paths.js';
import type { Policy } from './policy.js';
import { matchesWildcard } from './wildcard.js';

const MAX_CACHED_POLICIES = 256;
/** Compiling resolves links, which may change. */
const CACHE_TTL_MS = 5_000;

export interface CompiledRule extends ParsedRule {
  /** The rule and where it came from, for messages. */
  label: string;
  /** Set for the tools that read or edit files. */
  files?: PathPattern & { action: 'read' | 'edit' };
}

/** A policy that is ready to be asked. Its folders are real paths. */
export interface Rules
  extends Record<RuleKind, CompiledRule[]>, Omit<Policy, 'mode' | 'readOnly' | 'rules' | 'userHome'> {
  policy: Policy;
}

const cache = new LRUCache<string, Rules>({ max: MAX_CACHED_POLICIES, ttl: CACHE_TTL_MS });

export function rulesOf(policy: Policy): Rules {
  const key = JSON.stringify(policy);
  const rules = cache.get(key) ?? compile(policy);
  if (!cache.has(key)) cache.set(key, rules);
  return rules;
}

function compile(policy: Policy): Rules {
  const list = (kind: RuleKind) => policy.rules[kind].map((rule) => compileRule(rule, kind, policy));
  return {
    policy,
    allow: list('allow').filter((rule) => !isTooVagueToAllow(rule)),
    ask: list('ask'),
    deny: list('deny'),
    root: realPath(policy.root),
    formerRoots: policy.formerRoots.map(realPath),
    additionalDirectories: policy.additionalDirectories.map(realPath),
    readable: policy.readable.map(realPath),
    settingsFiles: [...new Set([...policy.settingsFiles, ...policy.settingsFiles.map(realPath)])],
    home: realPath(policy.home),
    outputs: policy.outputs.map(realPath),
  };
}

export function compileRule(rule: Rule, kind: RuleKind, policy: Policy): CompiledRule {
  const parsed = parseRule(rule.text);
  const action = READ_TOOLS.includes(parsed.tool)
    ? 'read'
    : EDIT_TOOLS.includes(parsed.tool)
      ? 'edit'
      : undefined;
  const pattern = parsed.subject ?? (parsed.tool === 'Read' || parsed.tool === 'Edit' ? '//' : undefined);
  return {
    ...parsed,
    label: `${rule.text} from ${rule.source}`,
    ...(action && pattern && { files: { action, ...pathPattern(pattern, rule, kind, policy) } }),
  };
}

/** `Read` and `Edit` stand for every tool of their kind, and `mcp__server` for every tool of that server. */
export function namesTool(rule: ParsedRule, tool: string, kind: RuleKind): boolean {
  if (rule.tool === 'Read') return READ_TOOLS.includes(tool);
  if (rule.tool === 'Edit') return EDIT_TOOLS.includes(tool);
  const [pattern, name] =
    kind === 'allow' ? [rule.tool, tool] : [rule.tool.toLowerCase(), tool.toLowerCase()];
  return (
    matchesWildcard(pattern, name) || (/^mcp__(?!.*__)/.test(pattern) && name.startsWith(`${pattern}__`))
  );
}

export function coversTool(rule: ParsedRule, tool: string, kind: RuleKind): boolean {
  return rule.subject === undefined && rule.param === undefined && namesTool(rule, tool, kind);
}

export function coversHost({ tool, subject }: ParsedRule, hostname: string): boolean {
  const host = hostname.toLowerCase().replace(/\.$/, '');
  return tool === 'WebFetch' && subject !== undefined && matchesWildcard(subject, host);
}
