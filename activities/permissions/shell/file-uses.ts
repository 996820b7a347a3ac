import { basename, extname, join, resolve } from 'node:path';
import {
  type Action,
  coversFile,
  hasProtectedName,
  holdsSettings,
  isState,
  permissionForFile,
  restrictionsOnFile,
} from '../file-access.js';
import { type Finding, doubtsOn } from '../finding.js';
import { type Target, isWithin, realPath, statOf, targetOf } from '../paths.js';
import type { CompiledRule, Rules } from '../rules.js';
import type { Use } from './arguments.js';
import { UNKNOWN } from './expand.js';
import { matchesPathspec } from './git-changes.js';
import { trackedFiles } from './tracked.js';
import { MAX_TREE_ENTRIES, entriesBelow } from './tree.js';

/** What stands against one use of a path by the command `label`. */
export async function judgeUse(rules: Rules, use: Use, label: string): Promise<Finding[]> {
  if (use.action === 'mention') return use.path === UNKNOWN ? [] : judgeMention(rules, use, label);
  if (use.rewrites) return judgeRewrites(rules, use.path, use.rewrites, label);
  const action = use.action === 'edit' ? 'edit' : 'read';
  if (use.path === UNKNOWN) {
    const cause = `Which files ${label} touches is known only when it runs`;
    return [...doubtsOn(cause, rules, isAbout(action)), { level: 'unlisted', reason: `${cause}.` }];
  }
  const target = targetOf(use.path);
  const findings = judgeFile(rules, action, target);
  if (/^\/dev\/(tcp|udp)\//.test(target.written))
    findings.push({ level: 'change', reason: `${label} opens a connection.` });
  if (use.reach) findings.push(...(await judgeTree(rules, action, target, use.reach, label)));
  if (use.quotes) findings.push(...(await judgeQuotes(rules, target, use.quotes, label)));
  const sources = use.from?.filter((source) => source !== UNKNOWN) ?? [];
  for (const source of sources) findings.push(...(await judgeArrival(rules, source, use.path)));
  return findings;
}

function judgeFile(rules: Rules, action: Action, target: Target): Finding[] {
  return [...restrictionsOnFile(rules, action, target), ...permissionForFile(rules, 'Bash', action, target)];
}

function isAbout(action: Action): (rule: CompiledRule) => boolean {
  return (rule) => rule.files?.action === action;
}

/** We cannot tell what the program does with the file, so a rule about it asks and never denies. */
function judgeMention(rules: Rules, { path, mayChange }: Use, label: string): Finding[] {
  const target = targetOf(path);
  const cause = `${label} names ${target.written}`;
  if (holdsSettings(rules, target)) return [{ level: 'guarded', reason: `${cause}, which holds settings.` }];
  const exists = statOf(target.real) !== undefined;
  // An output need not exist yet.
  const isChanged = mayChange === true && (exists || extname(path) !== '');
  const mayApply = (rule: CompiledRule) =>
    (exists && rule.subject !== undefined && coversFile(rule, 'read', target)) ||
    (isChanged && coversFile(rule, 'edit', target));
  return [
    ...doubtsOn(cause, rules, mayApply),
    ...restrictionsOnFile(rules, isChanged ? 'edit' : 'read', target).filter(
      ({ level }) => level === 'guarded',
    ),
  ];
}

function judgeRewrites(rules: Rules, folder: string, pathspecs: string[], label: string): Promise<Finding[]> {
  const start = realPath(folder);
  return judgeTracked(rules, 'edit', `${label} may change`, {
    list: async () => (folder === UNKNOWN ? undefined : trackedFiles(start, 'tracked')),
    reaches: (path) => pathspecs.some((spec) => matchesPathspec(spec, start, path)),
  });
}

async function judgeTree(
  rules: Rules,
  action: Action,
  top: Target,
  reach: 'tree' | 'links',
  label: string,
): Promise<Finding[]> {
  if (!statOf(top.real)?.isDirectory()) return [];
  const holds = (path: string) => isWithin(top.real, path);
  const guarded =
    action === 'read'
      ? [rules.home, '/proc/self']
      : [rules.home, rules.root, ...rules.settingsFiles.filter(statOf)];
  const reached = guarded.find(holds) ?? (top.real.startsWith('/proc/') ? top.real : undefined);
  const findings: Finding[] = reached ? [{ level: 'guarded', reason: `${label} reaches ${reached}.` }] : [];
  const restrictions = [...rules.deny, ...rules.ask].filter(isAbout(action));
  const onlyGuardsCount = restrictions.length === 0 && reach === 'tree';
  if (onlyGuardsCount && action === 'read') return findings;
  const entries = await entriesBelow(top, reach, (folder) => !onlyGuardsCount || !isInstalled(rules, folder));
  if (!entries) {
    const cause = `${label} reaches more than ${MAX_TREE_ENTRIES} files`;
    return [
      ...findings,
      ...doubtsOn(cause, rules, isAbout(action)),
      { level: 'unlisted', reason: `${cause}.` },
    ];
  }
  const hit = entries.find((entry) => restrictions.some((rule) => coversFile(rule, action, entry)));
  if (hit)
    findings.push(
      ...doubtsOn(`${label} reaches ${hit.written}`, rules, (rule) => coversFile(rule, action, hit)),
    );
  const escapes = entries.filter(({ real }) => !holds(real) || isState(rules, real));
  return [
    ...findings,
    ...(action === 'edit' ? guardsAmong(rules, entries) : []),
    ...firstOfEachLevel(escapes.flatMap((entry) => judgeFile(rules, action, entry))),
  ];
}

function guardsAmong(rules: Rules, entries: Target[]): Finding[] {
  return entries
    .filter((entry) => hasProtectedName(entry.real) && !isInstalled(rules, entry))
    .flatMap((entry) => restrictionsOnFile(rules, 'edit', entry))
    .filter(({ level }) => level === 'guarded')
    .slice(0, 1);
}

/** Packages often ship their authors' `.vscode` or `.husky`, which nothing obeys there. */
function isInstalled({ root }: Rules, { real }: Target): boolean {
  return real
    .slice(isWithin(root, real) ? root.length : 0)
    .split('/')
    .includes('node_modules');
}

function judgeQuotes(
  rules: Rules,
  folder: Target,
  { reach, within }: NonNullable<Use['quotes']>,
  label: string,
): Promise<Finding[]> {
  const limits = within?.map((path) => resolve(folder.real, path));
  return judgeTracked(rules, 'read', `${label} may print`, {
    list: () => trackedFiles(folder.real, reach),
    reaches: (path) => limits?.some((limit) => isWithin(limit, path)) ?? true,
  });
}

/** Git reaches files that no argument names. They are listed only if a rule could cover one. */
async function judgeTracked(
  rules: Rules,
  action: Action,
  risk: string,
  { list, reaches }: { list: () => Promise<string[] | undefined>; reaches: (path: string) => boolean },
): Promise<Finding[]> {
  const restrictions = [...rules.deny, ...rules.ask].filter(isAbout(action));
  if (restrictions.length === 0) return [];
  const files = await list();
  if (!files) return doubtsOn(`Git cannot quickly list what ${risk}`, rules, isAbout(action));
  const covers = (path: string) => (rule: CompiledRule) =>
    coversFile(rule, action, { written: path, real: path });
  const hit = files.find((path) => reaches(path) && restrictions.some(covers(path)));
  return hit === undefined ? [] : doubtsOn(`${risk} the tracked file ${hit}`, rules, covers(hit));
}

/** A copy or move also writes the source's name in a folder, and every name below the source. */
async function judgeArrival(rules: Rules, source: string, destination: string): Promise<Finding[]> {
  const from = targetOf(source);
  const entries = await entriesBelow(from, 'tree');
  if (!entries) return [];
  const names = ['', ...entries.map(({ written }) => written.slice(from.written.length))];
  const top = statOf(destination)?.isDirectory() ? `${destination}/${basename(source)}` : destination;
  const isNew = !statOf(top);
  const { written, real } = targetOf(top);
  const targets = names.map((name) =>
    isNew ? { written: join(written, name), real: join(real, name) } : targetOf(top + name),
  );
  return firstOfEachLevel(targets.flatMap((target) => judgeFile(rules, 'edit', target)));
}

function firstOfEachLevel(findings: Finding[]): Finding[] {
  return [...new Map(findings.toReversed().map((finding) => [finding.level, finding])).values()];
}
