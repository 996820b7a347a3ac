import { Readable } from 'node:stream';
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import type { Environment } from '../../protocol/options.js';
import { UserError } from '../../protocol/user-error.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
/** The stall timer does the timing out. */
const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

/** From the session's environment. Empty, not absent, so that the worker's own does not apply. */
export function proxiesOf(env: Environment) {
  const read = (name: string) => env[name.toLowerCase()] ?? env[name] ?? '';
  return { httpProxy: read('HTTP_PROXY'), httpsProxy: read('HTTPS_PROXY'), noProxy: read('NO_PROXY') };
}

function dispatcherFor(baseUrl: URL, env: Environment): Dispatcher {
  if (LOOPBACK.test(baseUrl.hostname)) return new Agent(PATIENT);
  try {
    return new EnvHttpProxyAgent({ ...PATIENT, ...proxiesOf(env) });
  } catch {
    throw new UserError('HTTPS_PROXY or HTTP_PROXY is not a URL such as http://proxy.example.com:8080.');
  }
}

/**
 * The SDK's `fetch`. Node's own costs a step more than its tool call does, most of it in web streams, and knows no
 * proxies. It follows no redirect, so a key goes only where it was meant to.
 */
export function fetchFor(baseUrl: URL, env: Environment): typeof fetch {
  const dispatcher = dispatcherFor(baseUrl, env);
  return async (url, init) => {
    const {
      statusCode: status,
      headers,
      body,
    } = await request(url as string, { ...init, dispatcher } as object);
    const head = { status, headers: headers as Record<string, string> };
    if (status !== 200 || !String(headers['content-type']).startsWith('text/event-stream'))
      return new Response(Readable.toWeb(body) as ReadableStream, head);
    // The SDK reads events from any async iterable.
    return Object.defineProperty(new Response(null, head), 'body', { value: body });
  };
}
