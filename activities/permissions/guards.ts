import { join } from 'node:path';
import type { RuleKind } from '../../protocol/settings.js';
import type { Confinement, Guards } from '../tools/tool.js';
import {
  type Action,
  PROTECTED_FILES,
  PROTECTED_FOLDERS,
  coversFile,
  restrictionsOnFile,
} from './file-access.js';
import { codeIn, gitFoldersOf } from './git-folders.js';
import { isWithin, statOf, targetOf } from './paths.js';
import type { Policy } from './policy.js';
import { type CompiledRule, coversHost, coversTool, rulesOf } from './rules.js';

/**
 * `searched` is the path of a call that has been let through. An ask rule or a guard on that path has had its answer,
 * so it hides nothing from the call.
 */
export function guardsOf(policy: Policy, searched?: string): Guards {
  const rules = rulesOf(policy);
  const isBypassed = policy.mode === 'bypassPermissions';
  const top = searched === undefined ? undefined : targetOf(searched);
  const unanswered = top
    ? { ...rules, ask: rules.ask.filter((rule) => !coversFile(rule, 'read', top)) }
    : rules;
  const isGuardLifted =
    isBypassed ||
    (top !== undefined && restrictionsOnFile(rules, 'read', top).some(({ level }) => level === 'guarded'));
  return {
    // A search cannot ask about each file, so it skips those that a Read would ask about, too.
    mayRead: (path) =>
      restrictionsOnFile(unanswered, 'read', targetOf(path)).every(
        ({ level }) => isGuardLifted && level === 'guarded',
      ),
    host(hostname) {
      const applies = (rule: CompiledRule) =>
        coversHost(rule, hostname) || coversTool(rule, 'WebFetch', 'deny');
      if (rules.deny.some(applies)) return 'denied';
      if (rules.ask.some(applies)) return 'ask';
      const allowing = rules.allow.filter(applies);
      if (allowing.some(({ subject }) => subject?.includes('*') === false)) return 'named';
      return isBypassed || allowing.length > 0 ? 'allowed' : 'ask';
    },
  };
}

export function confinementOf(policy: Policy): Confinement {
  const rules = rulesOf(policy);
  const regions = (action: Action, ...kinds: RuleKind[]) =>
    kinds
      .flatMap((kind) => rules[kind])
      .flatMap(({ files, subject }) =>
        subject !== undefined && files?.action === action ? files.regions : [],
      );
  // A sandbox lists the files that a glob matches, and cannot do that for the whole disk.
  const restricted = (action: Action) =>
    regions(action, 'deny', 'ask')
      .filter(({ folder, glob }) => folder !== '/' || glob === '')
      .map(({ folder, glob }) => join(folder, glob));
  const domains = (kind: RuleKind) =>
    rules[kind].flatMap(({ tool, subject }) => (tool === 'WebFetch' && subject ? subject : []));
  const allowed = regions('edit', 'allow').flatMap(({ folder, glob }) => (glob === '' ? folder : []));
  const overlapsFormerRoot = (folder: string) =>
    rules.formerRoots.some((root) => isWithin(root, folder) || isWithin(folder, root));
  const folders = [
    rules.root,
    ...rules.additionalDirectories.filter((folder) => !overlapsFormerRoot(folder)),
  ];
  const beyond = allowed.filter((folder) => !isWithin(rules.root, folder) && !overlapsFormerRoot(folder));
  const isRootInState = isWithin(rules.home, rules.root);
  const git = gitFoldersOf(rules.root, policy.userHome);
  return {
    writable: policy.readOnly ? [] : unique([...folders, ...beyond, ...git.writable]),
    unwritable: unique([
      ...folders.flatMap(protectedPathsIn),
      ...git.unwritable,
      ...rules.settingsFiles,
      ...(isRootInState ? [] : [rules.home]),
      ...restricted('edit'),
    ]),
    unreadable: unique([rules.home, ...restricted('read')]),
    readable: [...rules.outputs, ...(isRootInState ? [rules.root] : [])],
    allowedDomains: domains('allow'),
    deniedDomains: [...domains('deny'), ...domains('ask')],
  };
}

function protectedPathsIn(folder: string): string[] {
  return [...PROTECTED_FOLDERS, ...PROTECTED_FILES].flatMap((name) => {
    const path = join(folder, name);
    return name === '.git' && statOf(path)?.isDirectory() ? codeIn(path) : path;
  });
}

function unique(paths: string[]): string[] {
  return [...new Set(paths)];
}
