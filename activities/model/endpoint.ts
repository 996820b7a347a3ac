import Anthropic from '@anthropic-ai/sdk';
import { LRUCache } from 'lru-cache';
import type { Environment } from '../../protocol/options.js';
import { UserError } from '../../protocol/user-error.js';
import { type Model, modelNamed } from './catalogue.js';
import { fetchFor, proxiesOf } from './transport.js';

const DEFAULT_BASE_URL = 'https://api.anthropic.com';
const LOOKUP_TIMEOUT_MS = 2_000;
const MODEL_TTL_MS = 3_600_000;
const MAX_ENDPOINTS = 100;
const DEFAULT_OUTPUT_TOKENS = 32_000;

/** A server, with the credentials for it and what it has said of its models. */
export interface Endpoint {
  client: Anthropic;
  /** Without any login in it. */
  origin: string;
  models: LRUCache<string, Promise<Model>>;
}

const endpoints = new LRUCache<string, Endpoint>({ max: MAX_ENDPOINTS });

function headersOf(lines = ''): Record<string, string> {
  const pairs = [...lines.matchAll(/^\s*([^:\s]+)\s*:(.*)$/gm)];
  return Object.fromEntries(pairs.map(([, name = '', value = '']) => [name, value.trim()]));
}

/** Takes everything from `env`, so that no session falls back on the worker's own credentials. */
export function endpointOf(env: Environment): Endpoint {
  const apiKey = env.ANTHROPIC_API_KEY?.trim() || null;
  const authToken = (!apiKey && env.ANTHROPIC_AUTH_TOKEN?.trim()) || null;
  const baseURL = env.ANTHROPIC_BASE_URL?.trim() || DEFAULT_BASE_URL;
  const id = JSON.stringify([apiKey, authToken, baseURL, env.ANTHROPIC_CUSTOM_HEADERS, proxiesOf(env)]);
  const known = endpoints.get(id);
  if (known) return known;
  if (!apiKey && !authToken) {
    throw new UserError(
      'There is no API key. Export ANTHROPIC_API_KEY (or ANTHROPIC_AUTH_TOKEN) where you run queryloop; on a cluster, where the worker runs.',
    );
  }
  if (!/^[\x21-\x7e]+$/.test(apiKey ?? authToken ?? '')) {
    throw new UserError(
      'The API key holds a space or a character that no key has. Check ANTHROPIC_API_KEY and ANTHROPIC_AUTH_TOKEN.',
    );
  }
  if (!/^https?:\/\//i.test(baseURL) || !URL.canParse(baseURL)) {
    throw new UserError('ANTHROPIC_BASE_URL is not a URL. It must start with http:// or https://.');
  }
  const defaultHeaders = headersOf(env.ANTHROPIC_CUSTOM_HEADERS);
  // Temporal does the retrying, and the stall timer the timing out.
  const client = new Anthropic({
    apiKey,
    authToken,
    baseURL,
    // Our transport decodes nothing.
    defaultHeaders: { ...defaultHeaders, 'accept-encoding': 'identity' },
    fetch: fetchFor(new URL(baseURL), env),
    maxRetries: 0,
    streamIdleTimeout: null,
  });
  const endpoint = {
    client,
    origin: new URL(baseURL).origin,
    models: new LRUCache<string, Promise<Model>>({ max: 100, ttl: MODEL_TTL_MS }),
  };
  endpoints.set(id, endpoint);
  return endpoint;
}

/** Servers without the Models API answer in many ways, and none of them is a reason to stop. */
async function lookUp(client: Anthropic, known: Model): Promise<Model> {
  const info = await client.models
    .retrieve(known.id, {}, { signal: AbortSignal.timeout(LOOKUP_TIMEOUT_MS) })
    .catch(() => undefined);
  const types = info?.capabilities?.thinking?.types;
  const optional = types?.disabled?.supported ? 'optional' : 'always';
  return {
    id: known.id,
    windowTokens: info?.max_input_tokens || known.windowTokens,
    maxOutputTokens: info?.max_tokens || known.maxOutputTokens,
    thinking: types?.adaptive ? (types.adaptive.supported ? optional : 'none') : known.thinking,
    effort: info?.capabilities?.effort?.supported ?? known.effort,
  };
}

export function describeModel({ client, models }: Endpoint, name: string): Promise<Model> {
  const known = modelNamed(name);
  const described = models.get(known.id) ?? lookUp(client, known);
  if (!models.has(known.id)) models.set(known.id, described);
  return described;
}

/** Keeps what a refusal has shown of a model. Its window is left out: that can be one session's own setting. */
export async function learn(endpoint: Endpoint, model: Model): Promise<void> {
  const { windowTokens } = await describeModel(endpoint, model.id);
  endpoint.models.set(model.id, Promise.resolve({ ...model, windowTokens }));
}

/** The usual output cap. It is kept low so that most of the window is left for the conversation. */
export function outputCapOf(model: Model): number {
  return Math.min(DEFAULT_OUTPUT_TOKENS, model.maxOutputTokens, Math.floor(model.windowTokens / 4));
}

export function usableTokensOf(model: Model): number {
  return model.windowTokens - outputCapOf(model);
}
