import { createHash } from 'node:crypto';
import { relative } from 'node:path';
import type { HookHandler, McpServerConfig, TrustRequest } from '../../protocol/settings.js';
import { printable } from '../../protocol/text.js';
import type { Layer } from './layer.js';
import type { Source } from './sources.js';

export interface Server {
  name: string;
  config: McpServerConfig;
  source: Source;
}

/** Anchored, so that no other item can hide its text behind these words. */
const CREDENTIAL = /^(set ANTHROPIC_(?:API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)=)"(?:[^"\\]|\\.)*"$/;

/**
 * Each item spells out all that it stands for, so that what a person reads is what the fingerprint covers. Only the
 * model's credentials are hidden, since a refusal quotes the items in Temporal's history.
 */
export function trustOf(layers: Layer[], servers: Server[]): TrustRequest | undefined {
  const wishes = [
    ...layers.flatMap((layer) => wishesOf(layer, layers).map((text) => ({ source: layer.source, text }))),
    ...servers.map(({ name, config, source }) => ({
      source,
      text: `MCP server ${name} ${describe(config)}`,
    })),
  ].filter(({ source }) => source.scope === 'project' || source.scope === 'local');
  const [project] = wishes.map(({ source }) => source.base).sort((one, other) => one.length - other.length);
  if (project === undefined) return undefined;
  const items = (show: (text: string) => string) =>
    wishes.map(({ source, text }) => `${relative(project, source.name)}: ${show(text)}`);
  return {
    project,
    fingerprint: createHash('sha256')
      .update(JSON.stringify(items(String)))
      .digest('hex'),
    items: items(shown).map((item) => printable(item).replaceAll('\n', '\\n')),
  };
}

function shown(text: string): string {
  return text.startsWith('set ANTHROPIC_BASE_URL=')
    ? `${text}, which gets your key and conversation`
    : text.replace(CREDENTIAL, '$1[hidden]');
}

function wishesOf(layer: Layer, layers: Layer[]): string[] {
  const { file, hooks, rules, mode } = layer;
  const weaker = layers.slice(0, layers.indexOf(layer));
  const before = weaker.findLast((other) => other.mode)?.mode ?? 'default';
  const isWider = mode && mode !== before && mode !== 'plan' && !(mode === 'dontAsk' && before !== 'plan');
  const isBackToDefault = mode === 'default' && (before === 'acceptEdits' || before === 'bypassPermissions');
  const revivesHooks = file.disableAllHooks === false && weaker.some((other) => other.file.disableAllHooks);
  return [
    ...hooks.map((hook) => `${hook.event} hook ${describe(hook)}`),
    ...rules.allow.map(({ text }) => `allow ${text}`),
    ...(file.permissions?.additionalDirectories ?? []).map((path) => `work in ${path}`),
    ...Object.entries(file.env ?? {}).map(([name, value]) => `set ${name}=${JSON.stringify(value)}`),
    ...(isWider && !isBackToDefault ? [`start in mode ${mode}`] : []),
    ...(file.disableAllHooks ? ['turn off all hooks'] : []),
    ...(revivesHooks ? ['turn hooks back on'] : []),
    ...(file.claudeMdExcludes ?? []).map((pattern) => `skip the instructions in ${pattern}`),
  ];
}

function describe(config: HookHandler | McpServerConfig): string {
  const fields = Object.entries(config).filter(([key]) => key !== 'event' && key !== 'projectDir');
  return JSON.stringify(Object.fromEntries(fields));
}
