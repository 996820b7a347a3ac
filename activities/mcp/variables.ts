import type { Environment } from '../../protocol/options.js';
import type { McpServerConfig } from '../../protocol/settings.js';

/** A shorter value is no secret, and would match by chance. */
const MIN_SECRET_CHARS = 8;

export interface Expansion {
  config: McpServerConfig;
  /** Variables with neither a value nor a default. They stay as written. */
  unset: string[];
  /** Puts `${VAR}` back in place of its value, for a message that will be stored. */
  conceal(message: string): string;
}

/** Fills in `${VAR}` and `${VAR:-default}`. */
export function expandConfig(written: McpServerConfig, env: Environment): Expansion {
  const unset = new Set<string>();
  const secrets = new Map<string, string>();
  const expand = (text: string) =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (token, name: string, fallback: string | undefined) => {
      const value = fallback === undefined ? env[name] : env[name] || fallback;
      if (value === undefined) unset.add(name);
      else if (value.trim().length >= MIN_SECRET_CHARS) secrets.set(value.trim(), `\${${name}}`);
      return value ?? token;
    });
  const expandValues = (record: Record<string, string>) =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, expand(value)]));
  const config =
    written.type === 'stdio'
      ? {
          ...written,
          command: expand(written.command),
          args: written.args.map(expand),
          env: expandValues(written.env),
        }
      : { ...written, url: expand(written.url), headers: expandValues(written.headers) };
  return {
    config,
    unset: [...unset],
    conceal: (message) =>
      [...secrets].reduce((text, [value, token]) => text.split(value).join(token), message),
  };
}
