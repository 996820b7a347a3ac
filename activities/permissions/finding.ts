import type { Target } from './paths.js';
import type { CompiledRule, Rules } from './rules.js';

/** One thing that stands between a call and running. A call without findings runs. */
export interface Finding {
  /**
   * `deny`, `ask`: a rule says so, or might. `change`: it matters only where nothing may change.
   * `guarded`: only a person or `bypassPermissions` lifts it. `unlisted`: an allow rule or a hook would.
   */
  level: 'deny' | 'change' | 'ask' | 'guarded' | 'unlisted';
  reason: string;
  /** The narrowest allow rule that would lift it. */
  rule?: string;
  /** The file that it is about. */
  target?: Target;
}

const RESTRICTIONS = ['deny', 'ask'] as const;

/** The findings of the first deny rule and the first ask rule that apply. */
export function restrictionsOn(
  subject: string,
  rules: Rules,
  applies: (rule: CompiledRule) => boolean,
): Finding[] {
  return RESTRICTIONS.flatMap((level) => {
    const rule = rules[level].find(applies);
    const verb = level === 'deny' ? 'is denied by' : 'needs approval under';
    return rule ? { level, reason: `${subject} ${verb} the rule ${rule.label}.` } : [];
  });
}

/** Asks when the call is too unclear to tell whether a deny or ask rule applies. */
export function doubtsOn(cause: string, rules: Rules, mayApply: (rule: CompiledRule) => boolean): Finding[] {
  const rule = rules.deny.find(mayApply) ?? rules.ask.find(mayApply);
  return rule ? [{ level: 'ask', reason: `${cause}, so the rule ${rule.label} may apply.` }] : [];
}
