import type { Environment } from '../../protocol/options.js';

const KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
const CONNECTION = ['ANTHROPIC_BASE_URL', 'ANTHROPIC_CUSTOM_HEADERS', ...KEYS];

function without(env: Environment, names: string[]): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

function modelVariablesOf(env: Environment): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => name.startsWith('ANTHROPIC_') && value?.trim()),
  );
}

/** A key and a token are one choice: else the weaker source's key would outrank the stronger one's token. */
function merged(weak: Environment, strong: Environment): Environment {
  return { ...without(weak, KEYS.some((name) => strong[name]) ? KEYS : []), ...strong };
}

/**
 * The environment of model calls: `given`, with the `ANTHROPIC_*` variables of the settings where it has none. A
 * server's own credentials go with it, so whichever source names the server decides them.
 */
export function modelEnvOf(given: Environment, settings: Environment = {}): Environment {
  const [own, set] = [modelVariablesOf(given), modelVariablesOf(settings)];
  const rest = { ...given, ...set, ...own };
  const [ownUrl, setUrl] = [own.ANTHROPIC_BASE_URL, set.ANTHROPIC_BASE_URL];
  const isOverruled = ownUrl && setUrl && ownUrl !== setUrl;
  const chosen = isOverruled ? own : setUrl && !ownUrl ? merged(own, set) : merged(set, own);
  return { ...rest, ...Object.fromEntries(CONNECTION.map((name) => [name, chosen[name]])) };
}
