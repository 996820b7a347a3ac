import { basename } from 'node:path';
import { type Finding, restrictionsOn } from './finding.js';
import { patternFor } from './path-pattern.js';
import { type Target, inMainCheckout, isWithin, statOf } from './paths.js';
import type { CompiledRule, Rules } from './rules.js';

export type Action = 'read' | 'edit';

/** Whatever is written to these, some other program will run or obey. */
export const PROTECTED_FOLDERS = ['.git', '.vscode', '.idea', '.husky', '.cargo', '.claude'];
export const PROTECTED_FILES = `.gitconfig .gitmodules .bashrc .bash_profile .zshrc .zshenv .zprofile .profile
  .ripgreprc .mcp.json .claude.json`.split(/\s+/);
const OPEN_IN_CLAUDE = /\/\.claude\/(commands|agents|skills|worktrees)(?=\/|$)/g;
const PROCESS_SECRETS = /^\/proc\/(.+\/)?(environ|cmdline|mem|kcore|fd)(\/|$)/;

export function coversFile({ files }: CompiledRule, action: Action, { written, real }: Target): boolean {
  if (files?.action !== action) return false;
  const spellings = new Set([real, written, inMainCheckout(real), inMainCheckout(written)]);
  return [...spellings].some((path) => files.matches(path));
}

/** What holds for a file whatever the allow rules say. */
export function restrictionsOnFile(rules: Rules, action: Action, target: Target): Finding[] {
  const subject = describe(action, target);
  const guard = guardOn(rules, action, target);
  return [
    ...restrictionsOn(subject, rules, (rule) => coversFile(rule, action, target)),
    ...(guard ? [{ level: 'guarded', reason: `${subject} needs approval: ${guard}.` } as const] : []),
  ].map((finding) => ({ ...finding, target }));
}

/** Empty when the workspace, the mode or an allow rule admits it. */
export function permissionForFile(rules: Rules, tool: string, action: Action, target: Target): Finding[] {
  const { real } = target;
  const isInside = isInWorkspace(rules, real);
  if (
    action === 'edit' ? isInside && rules.policy.mode === 'acceptEdits' : isInside || isReadable(rules, real)
  )
    return [];
  const general = action === 'read' ? 'Read' : 'Edit';
  const spellings = isWithin(rules.root, real) ? [real, inFirstRoot(rules, real)] : [real];
  const admits = ({ tool: named, subject, files }: CompiledRule) =>
    (named === general || named === tool) &&
    (subject === undefined || (!isLeftBehind(rules, real) && spellings.some((path) => files?.matches(path))));
  if (rules.allow.some(admits)) return [];
  const reason = `${describe(action, target)} needs approval${isInside ? '' : ': it is outside the workspace'}.`;
  // A rule for a folder covers all that is below it, which is too much for `/` or a home.
  const isBroad = statOf(real)?.isDirectory() && (action === 'edit' || isWithin(real, rules.policy.userHome));
  const rule = isBroad ? undefined : `${general}(${patternFor(real)})`;
  return [{ level: 'unlisted', reason, rule, target }];
}

function describe(action: Action, { written, real }: Target): string {
  return `${action === 'read' ? 'Reading' : 'Changing'} ${written}${real === written ? '' : ` (really ${real})`}`;
}

/** Where a file of this agent's worktree lies in the checkout that the rules were written for. */
function inFirstRoot({ formerRoots: [first], root }: Rules, real: string): string {
  if (first === undefined) return inMainCheckout(real);
  return isWithin(inMainCheckout(root), first) && inMainCheckout(first) === first
    ? inMainCheckout(real)
    : first + real.slice(root.length);
}

function isLeftBehind(rules: Rules, real: string): boolean {
  return !isWithin(rules.root, real) && rules.formerRoots.some((root) => isWithin(root, real));
}

function isInWorkspace(rules: Rules, real: string): boolean {
  if (isWithin(rules.root, real)) return true;
  return !isLeftBehind(rules, real) && rules.additionalDirectories.some((folder) => isWithin(folder, real));
}

function isReadable(rules: Rules, real: string): boolean {
  return isSavedOutput(rules, real) || rules.readable.some((folder) => isWithin(folder, real));
}

function isSavedOutput({ outputs }: Rules, real: string): boolean {
  return outputs.some((folder) => isWithin(folder, real));
}

function guardOn(rules: Rules, action: Action, target: Target): string | undefined {
  if (isState(rules, target.real) && !(action === 'read' && isSavedOutput(rules, target.real))) {
    return "it is in queryloop's state folder";
  }
  const spellings = [target.written, target.real];
  if (spellings.some((path) => PROCESS_SECRETS.test(path))) return "it holds a process's secrets";
  if (action === 'read') return undefined;
  if (holdsSettings(rules, target)) return 'permissions and hooks are read from it';
  return spellings.some((path) => isProtected(rules, path)) ? 'it is a protected path' : undefined;
}

export function isState({ home, root }: Rules, real: string): boolean {
  const isWorkspaceInState = root !== home && isWithin(home, root) && isWithin(root, real);
  return isWithin(home.toLowerCase(), real.toLowerCase()) && !isWorkspaceInState;
}

export function holdsSettings(rules: Rules, { written, real }: Target): boolean {
  const spellings = [written, real, inMainCheckout(real)].map((path) => path.toLowerCase());
  return rules.settingsFiles.some((file) => spellings.includes(file.toLowerCase()));
}

export function hasProtectedName(path: string): boolean {
  const name = basename(path).toLowerCase();
  return PROTECTED_FOLDERS.includes(name) || PROTECTED_FILES.includes(name);
}

/** The folders above the workspace do not count: a person chose to work there. */
function isProtected(rules: Rules, path: string): boolean {
  const root = [rules.root, rules.policy.root].find((folder) => isWithin(folder, path)) ?? '';
  const names = path.slice(root.length).toLowerCase().replace(OPEN_IN_CLAUDE, '').split('/');
  return (
    names.some((name) => PROTECTED_FOLDERS.includes(name)) || PROTECTED_FILES.includes(names.at(-1) ?? '')
  );
}
