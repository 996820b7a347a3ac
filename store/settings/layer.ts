import type { PermissionMode } from '../../protocol/options.js';
import { doubtAbout, parseRule } from '../../protocol/rule.js';
import { HOOK_EVENTS, type Rule, type RuleKind, type Settings } from '../../protocol/settings.js';
import { hooksOf } from './hooks.js';
import { type Place, checked, validate } from './json.js';
import { misplacedKeys, refuseMisplacedGuards } from './misplaced.js';
import { Permissions, SettingsFile } from './schema.js';
import type { Source } from './sources.js';

/** Keys with which Claude Code restricts an agent and we do not. */
const UNSUPPORTED_GUARDS = [
  'sandbox',
  'allowedHttpHookUrls',
  'allowManagedHooksOnly',
  'allowManagedPermissionRulesOnly',
  'allowedMcpServers',
  'deniedMcpServers',
  'ignorePatterns',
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
    ...[...UNSUPPORTED_GUARDS, 'mcpServers'].filter((key) => key in file),
    ...Object.keys(permissions)
      .filter((key) => !(key in Permissions.shape))
      .map((key) => `permissions.${key}`),
  ].map((key) => `${source.name}: ${key} is not supported and has no effect.`);
  notices.push(...misplacedKeys(file, source.name));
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
      if (event)
        return hooksOf(event, groups, source, notices).map((hook) => ({ ...hook, ...originOf(source) }));
      notices.push(`${source.name}: hooks for the event ${name} are not supported and will not run.`);
      return [];
    }),
  };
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
