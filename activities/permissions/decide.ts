import type { RuleKind } from '../../protocol/settings.js';
import type { Access } from '../tools/tool.js';
import { permissionForFile, restrictionsOnFile } from './file-access.js';
import { type Finding, restrictionsOn } from './finding.js';
import { type Target, targetOf } from './paths.js';
import { type Policy, ruleIn, withAllowRules } from './policy.js';
import {
  type CompiledRule,
  type Rules,
  compileRule,
  coversHost,
  coversTool,
  namesTool,
  rulesOf,
} from './rules.js';
import { exactRule } from './shell/command-pattern.js';
import { coversCommandLine, judgeCommandLine } from './shell/judge.js';
import { matchesWildcard } from './wildcard.js';

const MAX_ALWAYS_RULES = 10;
const MAX_ALWAYS_RULE_CHARS = 4_000;

export interface Call {
  tool: string;
  input: unknown;
  access: Access;
  cwd: string;
  /** What the PreToolUse hooks said. */
  hook?: 'allow' | 'ask';
}

export type Decision =
  | { type: 'allow' }
  | { type: 'deny'; reason: string }
  /** `always` holds the allow rules that would admit this call next time, and is empty when none would. */
  | { type: 'ask'; reason: string; always: string[] };

export async function decide(policy: Policy, call: Call): Promise<Decision> {
  const findings = await obstaclesTo(policy, call);
  const [first] = findings;
  if (!first) return { type: 'allow' };
  const { level, reason } = first;
  if (level === 'deny') return { type: 'deny', reason };
  if (level === 'change') {
    const state = policy.mode === 'plan' ? 'Plan mode is on' : 'This agent is read-only';
    return { type: 'deny', reason: `${state}, so nothing may change. ${reason}` };
  }
  if (policy.mode === 'dontAsk')
    return { type: 'deny', reason: `${reason} Nobody is asked in dontAsk mode.` };
  return { type: 'ask', reason, always: await rulesToAdmit(policy, call, findings) };
}

/** The files that the call needs approval for. */
export async function targetsOf(policy: Policy, call: Call): Promise<Target[]> {
  return (await obstaclesTo(policy, call)).flatMap(({ target }) => target ?? []);
}

/** The findings that count under this mode and hook verdict, the strictest first. */
async function obstaclesTo(policy: Policy, call: Call): Promise<Finding[]> {
  const findings = await findingsOn(rulesOf(policy), call);
  if (call.hook === 'ask') findings.push({ level: 'ask', reason: 'A PreToolUse hook asks for approval.' });
  const levels: Finding['level'][] = ['deny'];
  if (policy.readOnly) levels.push('change');
  levels.push('ask');
  if (policy.mode !== 'bypassPermissions')
    levels.push('guarded', ...(call.hook ? [] : ['unlisted' as const]));
  return levels.flatMap((level) => findings.filter((finding) => finding.level === level));
}

/** Each candidate is tried, so that `--always` never promises what it does not keep. */
async function rulesToAdmit(policy: Policy, call: Call, findings: Finding[]): Promise<string[]> {
  if (findings.some(({ level }) => level !== 'unlisted')) return [];
  const candidates = [[...new Set(findings.flatMap(({ rule }) => rule ?? []))]];
  if (call.access.type === 'command' && call.access.command.trim())
    candidates.push([exactRule(call.access.command)]);
  for (const rules of candidates) {
    if (rules.length > MAX_ALWAYS_RULES || rules.some(({ length }) => length > MAX_ALWAYS_RULE_CHARS))
      continue;
    if ((await obstaclesTo(withAllowRules(policy, rules), call)).length === 0) return rules;
  }
  return [];
}

async function findingsOn(rules: Rules, call: Call): Promise<Finding[]> {
  const { tool, access } = call;
  const restrictions = restrictionsOn(`This use of ${tool}`, rules, (rule) => coversCall(rule, call, 'deny'));
  const unlisted = (subject: string, rule?: string): Finding[] =>
    rules.allow.some((allowed) => coversCall(allowed, call, 'allow'))
      ? []
      : [{ level: 'unlisted', reason: `${subject} needs approval.`, rule }];
  switch (access.type) {
    case 'none':
    case 'named':
      return restrictions;
    case 'read':
    case 'edit': {
      const target = targetOf(access.path);
      return [
        ...restrictions,
        ...restrictionsOnFile(rules, access.type, target),
        ...permissionForFile(rules, tool, access.type, target),
        ...(access.type === 'edit' ? [{ level: 'change', reason: `${tool} changes a file.` } as const] : []),
      ];
    }
    case 'command':
      return [...restrictions, ...(await judgeCommandLine(rules, access.command, call.cwd))];
    case 'fetch': {
      const host = hostOf(access.url);
      const rule = /^([\w.-]+|\[.+\])$/.test(host) ? `WebFetch(domain:${host})` : undefined;
      return [...restrictions, ...unlisted(`Fetching from ${host || access.url}`, rule)];
    }
    case 'opaque':
      return [
        ...restrictions,
        ...unlisted(tool, tool),
        { level: 'change', reason: `${tool} may have effects.` },
      ];
  }
}

/** Paths and commands are matched where they are taken apart. */
function coversCall(rule: CompiledRule, { tool, input, access }: Call, kind: RuleKind): boolean {
  if (coversTool(rule, tool, kind)) return true;
  if (!namesTool(rule, tool, kind)) return false;
  const { param, subject } = rule;
  if (kind !== 'allow' && param && typeof input === 'object' && input !== null) {
    const value: unknown = Reflect.get(input, param.name);
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text !== undefined && matchesWildcard(param.value, text)) return true;
  }
  if (access.type === 'fetch') return coversHost(rule, hostOf(access.url));
  if (access.type !== 'named' || subject === undefined) return false;
  const pattern = subject.toLowerCase();
  return [pattern, pattern.replace(/[: ]\*$/, '')].some((form) =>
    matchesWildcard(form, access.name.toLowerCase()),
  );
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : '';
}

/** For a hook's `if`. True also when the call is too unclear to tell, since the hook may be a guard. */
export async function matchesRule(policy: Policy, text: string, call: Call): Promise<boolean> {
  const rule = compileRule(ruleIn(policy, text, 'a hook'), 'deny', policy);
  if (!namesTool(rule, call.tool, 'deny')) return false;
  const findings = await findingsOn({ ...rulesOf(policy), allow: [], ask: [], deny: [rule] }, call);
  return findings.some(({ level }) => level === 'deny' || level === 'ask');
}

/** Whether hooks with these `if` rules may allow the call: a match on one part of it is not enough. */
export async function isCoveredBy(policy: Policy, texts: string[], call: Call): Promise<boolean> {
  const allow = texts.map((text) => compileRule(ruleIn(policy, text, 'a hook'), 'allow', policy));
  if (allow.some((rule) => coversCall(rule, call, 'deny'))) return true;
  const { tool, access, cwd } = call;
  const rules = rulesOf(policy);
  if (access.type === 'command') {
    const patterns = allow.flatMap((rule) => rule.subject ?? []);
    return coversCommandLine(rules, patterns, access.command, cwd);
  }
  if (access.type !== 'read' && access.type !== 'edit') return false;
  return permissionForFile({ ...rules, allow }, tool, access.type, targetOf(access.path)).length === 0;
}

export function isToolHidden(policy: Policy, tool: string): boolean {
  return rulesOf(policy).deny.some((rule) => coversTool(rule, tool, 'deny'));
}
