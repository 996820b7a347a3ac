import { dirname, join, resolve } from 'node:path';
import type { Environment, PermissionMode, TurnOptions } from '../../protocol/options.js';
import { splitRules } from '../../protocol/rule.js';
import type { HookHandler, RuleKind, Settings } from '../../protocol/settings.js';
import { UserError } from '../../protocol/user-error.js';
import { validate } from './json.js';
import { type Layer, layerOf, originOf, ruleOf } from './layer.js';
import { McpFile } from './schema.js';
import { type Source, sourcesOf, userHomeOf } from './sources.js';
import { type Server, trustOf } from './trust.js';

/**
 * Merges flags and every settings file. What `trust` lists is part of the result, so a caller must not use the
 * result until a person has agreed to it.
 */
export async function loadSettings(
  options: TurnOptions & { cwd: string },
  env: Environment,
): Promise<Settings> {
  const cwd = resolve(options.cwd);
  const sources = sourcesOf({ ...options, cwd }, env);
  const layers = sources.settings.filter(({ value }) => value !== undefined).map(layerOf);
  const servers = serversOf(sources.mcp, layers);
  const notices = layers.flatMap((layer) => layer.notices);
  const rules = (kind: RuleKind, name = '', flags: string[] = []) => [
    ...layers.flatMap((layer) => layer.rules[kind]),
    ...flags.flatMap(splitRules).map((text) => ruleOf(text, kind, { name, base: cwd }, [], notices)),
  ];
  const folders = (from: string, paths: string[] = []) =>
    paths.map((path) =>
      resolve(
        from,
        path.replace(/^~(?=\/|$)/, () => userHomeOf(env)),
      ),
    );
  const model = layers.findLast(({ file }) => file.model)?.file.model;
  const trust = trustOf(layers, servers);
  return {
    rules: {
      allow: rules('allow', '--allowedTools', options.allowedTools),
      ask: rules('ask'),
      deny: rules('deny', '--disallowedTools', options.disallowedTools),
    },
    mode: modeOf(options.permissionMode, layers),
    additionalDirectories: [
      ...layers.flatMap(({ source, file }) =>
        folders(source.projectDir ?? cwd, file.permissions?.additionalDirectories),
      ),
      ...folders(cwd, options.additionalDirectories),
    ],
    hooks: enabledHooks(layers),
    mcpServers: Object.fromEntries(servers.map(({ name, config }) => [name, config])),
    env: Object.fromEntries(layers.flatMap(({ file }) => Object.entries(file.env ?? {}))),
    ...(model && { model }),
    claudeMdExcludes: layers.flatMap(({ file }) => file.claudeMdExcludes ?? []),
    files: [...sources.settings, ...sources.mcp].flatMap(({ file }) => file ?? []),
    notices,
    ...(trust && { trust }),
  };
}

/** A managed `defaultMode` is a default like any other: the flag still chooses. */
function modeOf(flag: PermissionMode | undefined, layers: Layer[]): PermissionMode {
  const mode = flag ?? layers.findLast((layer) => layer.mode)?.mode ?? 'default';
  const ban = layers.find(({ file }) => file.permissions?.disableBypassPermissionsMode);
  if (mode === 'bypassPermissions' && ban) {
    throw new UserError(`${ban.source.name} disables bypassPermissions. Choose another --permission-mode.`);
  }
  return mode;
}

/** Only managed settings can turn off managed hooks. */
function enabledHooks(layers: Layer[]): HookHandler[] {
  const last = layers.findLast(({ file }) => file.disableAllHooks !== undefined);
  const enabled = last?.file.disableAllHooks
    ? layers.filter((layer) => layer.source.scope === 'managed' && layer !== last)
    : layers;
  return enabled.flatMap((layer) => layer.hooks.filter((hook) => !isListedInWorktree(hook, layer, enabled)));
}

/** A session that starts in a worktree reads two copies of the project's settings, and must not run a hook twice. */
function isListedInWorktree(hook: HookHandler, { source }: Layer, layers: Layer[]): boolean {
  const textOf = (handler: HookHandler) => JSON.stringify({ ...handler, projectDir: undefined });
  return layers.some(
    ({ source: { base }, hooks }) =>
      dirname(base) === join(source.base, '.claude/worktrees') && hooks.map(textOf).includes(textOf(hook)),
  );
}

function serversOf(sources: Source[], layers: Layer[]): Server[] {
  const disabled = layers.flatMap(({ file }) => file.disabledMcpjsonServers ?? []);
  return sources
    .filter(({ value }) => value !== undefined && JSON.stringify(value) !== '{}')
    .flatMap((source) =>
      Object.entries(validate(McpFile, source.value, source.name).mcpServers)
        .filter(([name]) => source.scope !== 'project' || !disabled.includes(name))
        .map(([name, config]) => ({ name, config: { ...config, ...originOf(source) }, source })),
    );
}
