import type { PermissionMode } from '../../protocol/options.js';
import { parseRule, splitRules } from '../../protocol/rule.js';
import type { Rule, Settings } from '../../protocol/settings.js';
import { outputsDirOf } from '../../store/home.js';

/** Everything that a decision depends on besides the call and the disk. It is JSON. */
export interface Policy {
  mode: PermissionMode;
  /** Nothing may change, whatever the mode and the rules. */
  readOnly: boolean;
  rules: Settings['rules'];
  root: string;
  /** The workspaces that this agent has left for a worktree, the first one first. */
  formerRoots: string[];
  additionalDirectories: string[];
  /** Folders outside the workspace that may be read unasked. */
  readable: string[];
  settingsFiles: string[];
  /** The state folder, and the parts of it that this session may read. */
  home: string;
  outputs: string[];
  userHome: string;
}

export interface Places {
  root: string;
  home: string;
  /** The session's own folder and, since a fork's conversation points to what they saved, its ancestors'. */
  sessionDirs: string[];
  userHome: string;
  readable: string[];
}

export interface Narrowing {
  root: string;
  mode?: PermissionMode;
  disallowedTools?: string[];
  readOnly?: boolean;
}

const NARROWEST_FIRST: PermissionMode[] = ['dontAsk', 'plan', 'default', 'acceptEdits', 'bypassPermissions'];

export function buildPolicy(
  settings: Settings,
  { root, home, sessionDirs, userHome, readable }: Places,
): Policy {
  return {
    mode: settings.mode,
    readOnly: settings.mode === 'plan',
    rules: settings.rules,
    root,
    formerRoots: [],
    additionalDirectories: settings.additionalDirectories,
    readable,
    settingsFiles: settings.files,
    home,
    outputs: sessionDirs.map(outputsDirOf),
    userHome,
  };
}

/** Throws a UserError for a malformed rule. */
export function withAllowRules(policy: Policy, rules: string[]): Policy {
  const allow = [...policy.rules.allow, ...rules.map((text) => ruleIn(policy, text, 'this session'))];
  return { ...policy, rules: { ...policy.rules, allow } };
}

/** The policy of a subagent or worktree. It admits nothing that its parent's would not admit in its own checkout. */
export function narrowPolicy(policy: Policy, narrowing: Narrowing): Policy {
  const { root, mode = policy.mode, disallowedTools = [], readOnly = false } = narrowing;
  const denied = disallowedTools
    .flatMap(splitRules)
    .map((text) => ruleIn(policy, text, "the agent's definition"));
  return {
    ...policy,
    mode: NARROWEST_FIRST.find((narrow) => narrow === mode || narrow === policy.mode) ?? policy.mode,
    readOnly: policy.readOnly || readOnly || mode === 'plan',
    rules: { ...policy.rules, deny: [...policy.rules.deny, ...denied] },
    root,
    formerRoots: root === policy.root ? policy.formerRoots : [...policy.formerRoots, policy.root],
  };
}

export function ruleIn(policy: Policy, text: string, source: string): Rule {
  parseRule(text);
  return { text, base: policy.formerRoots[0] ?? policy.root, source };
}
