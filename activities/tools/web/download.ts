import { isIP } from 'node:net';
import { Agent, fetch, type Response } from 'undici';
import type { Guards } from '../tool.js';
import { isPublicAddress, privateHostError, publicLookup } from './addresses.js';

const MAX_REDIRECTS = 10;
const MAX_BODY_MB = 5;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);
const HEADERS = { 'user-agent': 'queryloop', accept: 'text/markdown, text/html;q=0.9, */*;q=0.8' };

export interface Download {
  type: 'page';
  url: URL;
  status: number;
  statusText: string;
  contentType: string;
  body: Buffer;
}

/** A redirect to a host that needs a permission of its own. */
interface Moved {
  type: 'moved';
  url: URL;
  status: number;
  statusText: string;
}

export function whyNotFetchable(url: string): string | undefined {
  if (!URL.canParse(url)) return `${url} is not a URL. Give a whole one, starting with https://.`;
  const { protocol, username, password } = new URL(url);
  if (protocol !== 'http:' && protocol !== 'https:')
    return `Only http and https URLs can be fetched, not ${protocol}`;
  return username || password ? 'A URL may not carry a user name or password.' : undefined;
}

/** Fetches `address`, whose host is already permitted, and checks each redirect afresh. */
export async function download(
  address: string,
  guards: Guards,
  signal: AbortSignal,
): Promise<Download | Moved> {
  let url = checked(address, guards);
  const permitted = url.hostname;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const dispatcher = agentFor(url, guards);
    try {
      const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: 'manual' });
      const { status, statusText, headers } = response;
      const location = REDIRECT_STATUSES.has(status) ? headers.get('location') : null;
      if (location === null) {
        const contentType = headers.get('content-type') ?? 'text/plain';
        return { type: 'page', url, status, statusText, contentType, body: await bodyOf(response) };
      }
      url = checked(new URL(location, url).href, guards);
      if (url.hostname !== permitted && guards.host(url.hostname) === 'ask') {
        return { type: 'moved', url, status, statusText };
      }
    } finally {
      await dispatcher.destroy();
    }
  }
  throw new Error(`It redirects more than ${MAX_REDIRECTS} times.`);
}

function checked(address: string, guards: Guards): URL {
  const advice = whyNotFetchable(address);
  if (advice) throw new Error(advice);
  const url = new URL(address);
  if (guards.host(url.hostname) === 'denied') throw new Error(`A rule denies fetching from ${url.hostname}.`);
  return url;
}

/** One agent a request, so that no connection made under one policy serves another. */
function agentFor({ hostname }: URL, guards: Guards): Agent {
  if (guards.host(hostname) === 'named') return new Agent();
  // A literal address is connected to without a lookup.
  const literal = hostname.replace(/^\[|\]$/g, '');
  if (isIP(literal) && !isPublicAddress(literal)) throw privateHostError(hostname);
  return new Agent({ connect: { lookup: publicLookup } });
}

/** The stream is already decompressed, so the limit holds for what a small download expands to. */
async function bodyOf(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_MB * 2 ** 20) throw new Error(`It is larger than ${MAX_BODY_MB} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
