import type { PermissionMode } from '../../protocol/options.js';
import { doubtAbout, parseRule } from '../../protocol/rule.js';
import {
  HOOK_EVENTS,
  type HookEvent,
  type HookHandler,
  type Rule,
  type RuleKind,
  type Settings,
} from '../../protocol/settings.js';
import { messageOf } from '../../protocol/user-error.js';
import { type Place, problemAt, validate } from './json.js';
import { Hook, HookGroups, Permissions, SettingsFile } from './schema.js';
import type { Source } from './sources.js';

/** Keys with which Claude Code restricts an agent and we do not. */
const UNSUPPORTED_GUARDS = [
  'sandbox',
  'allowedHttpHookUrls',
  'allowManagedHooksOnly',
  'allowManagedPermissionRulesOnly',
  'allowedMcpServers',
  'deniedMcpServers',
];

/** What one source says, checked. */
export interface Layer extends Pick<Settings, 'rules' | 'hooks' | 'notices'> {
  source: Source;
  file: SettingsFile;
  mode?: PermissionMode;
}

export function layerOf(source: Source): Layer {
  const file = validate(SettingsFile, source.value, source.name);
  refuseMisplacedGuards(file, source.name);
  const { permissions = {} } = file;
  const notices = [
    ...UNSUPPORTED_GUARDS.filter((key) => key in file),
    ...Object.keys(permissions)
      .filter((key) => !(key in Permissions.shape))
      .map((key) => `permissions.${key}`),
  ].map((key) => `${source.name}: ${key} is not supported and has no effect.`);
  const rules = (kind: RuleKind) =>
    (permissions[kind] ?? []).map((text, index) =>
      ruleOf(text, kind, source, ['permissions', kind, index], notices),
    );
  const mode = permissions.defaultMode;
  if (mode === 'auto') notices.push(`${source.name}: the mode auto is not supported and counts as default.`);
  return {
    source,
    file,
    notices,
    mode: mode === 'auto' || mode === 'manual' ? 'default' : mode,
    rules: { allow: rules('allow'), ask: rules('ask'), deny: rules('deny') },
    hooks: Object.entries(file.hooks ?? {}).flatMap(([name, groups]) => {
      const event = HOOK_EVENTS.find((known) => known.toLowerCase() === name.toLowerCase());
      if (event) return hooksOf(event, groups, source, notices);
      notices.push(`${source.name}: hooks for the event ${name} are not supported and will not run.`);
      return [];
    }),
  };
}

/** Unknown keys are ignored, but not those that are plainly a guard in the wrong place or case. */
function refuseMisplacedGuards(file: SettingsFile, name: string): void {
  for (const key of Object.keys(file)) {
    if (
      /^(deny|ask|disallowedTools)$/i.test(key) ||
      /^(?!permissions$|hooks$)([pP]ermissions?|Hooks)$/.test(key)
    ) {
      throw problemAt(name, [key], 'write {"permissions": {"deny": […], "ask": […]}, "hooks": {…}}');
    }
  }
  for (const key of Object.keys(file.permissions ?? {})) {
    if (/^(deny|denied|ask|disallow(ed)?(Tools)?)$/i.test(key) && !(key in Permissions.shape)) {
      throw problemAt(name, ['permissions', key], 'the lists are named allow, ask and deny');
    }
  }
}

function checked<T>(read: (text: string) => T, text: string, source: Pick<Source, 'name'>, place: Place): T {
  try {
    return read(text);
  } catch (error) {
    throw problemAt(source.name, place, `${JSON.stringify(text)} is not valid: ${messageOf(error)}`);
  }
}

export function ruleOf(
  text: string,
  kind: RuleKind,
  source: Pick<Source, 'name' | 'base' | 'projectDir'>,
  place: Place,
  notices: string[],
): Rule {
  const doubt = doubtAbout(checked(parseRule, text, source, place), kind);
  if (doubt) notices.push(`${source.name}: the ${kind} rule ${text} ${doubt}.`);
  return { text: text.trim(), base: source.base, source: source.name, ...originOf(source) };
}

export function originOf({ projectDir }: Pick<Source, 'projectDir'>): { projectDir?: string } {
  return projectDir === undefined ? {} : { projectDir };
}

function hooksOf(event: HookEvent, groups: unknown, source: Source, notices: string[]): HookHandler[] {
  return validate(HookGroups, groups, source.name, ['hooks', event]).flatMap(({ matcher, hooks }, group) => {
    const at = ['hooks', event, group];
    if (matcher && matcher !== '*') checked(RegExp, matcher, source, [...at, 'matcher']);
    return hooks.flatMap((entry, index) => {
      if (entry.type !== 'command' && entry.type !== 'http') {
        notices.push(
          `${source.name}: a ${event} hook of type ${entry.type} is not supported and will not run.`,
        );
        return [];
      }
      const hook = validate(Hook, entry, source.name, [...at, 'hooks', index]);
      if (hook.if) checked(parseRule, hook.if, source, [...at, 'hooks', index, 'if']);
      return { event, ...(matcher && { matcher }), ...hook, ...originOf(source) };
    });
  });
}
