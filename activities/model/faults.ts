import { APIConnectionError, APIError } from '@anthropic-ai/sdk';
import type { Refused } from '../../protocol/state.js';
import { oneLine } from '../../protocol/text.js';
import { codeOf, messageOf } from '../../protocol/user-error.js';
import type { Ask } from './request.js';
import { NotAStream } from './stream.js';

const MAX_CAUSE_CHARS = 400;
const MIN_OUTPUT_TOKENS = 1_000;

/** What a failed request calls for. */
export type Fault = { cause: string } & (
  | { type: 'passing'; how: 'overloaded' | 'unreachable' | 'other'; delayMs?: number; status?: number }
  | { type: 'too_long'; windowTokens?: number }
  | { type: 'rejected'; content: Refused }
  /** The server has said what it would accept. */
  | { type: 'adjust'; ask: Ask }
  | { type: 'fatal' }
);

const TOO_LONG =
  /prompt (is )?too long|context (limit|length|size|window)|ContextWindowExceeded|request_too_large/i;
const ABOUT_IMAGES = /(?<![a-z])(images?|media)(?![a-z])/i;
const WINDOW = /> (\d+) maximum|context size \((\d+) tokens\)|maximum context length is (\d+)/;
const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT|ERR_SSL|ERR_TLS)|CERT|bad port/;

function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause !== undefined ? rootCauseOf(error.cause) : error;
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const delays = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    Number(after || NaN) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return delays.find((delay) => Number.isFinite(delay) && delay >= 0);
}

function adjusted(ask: Ask, message: string): Ask | undefined {
  const [, limit] = /max_tokens: \d+ > (\d+)/.exec(message) ?? [];
  if (limit)
    return { ...ask, maxTokens: Number(limit), model: { ...ask.model, maxOutputTokens: Number(limit) } };
  const [, input, window] = /exceed context limit: (\d+) \+ \d+ > (\d+)/.exec(message) ?? [];
  const room = Number(window) - Number(input);
  if (room >= MIN_OUTPUT_TOKENS && room < ask.maxTokens) return { ...ask, maxTokens: room };
  const refuses = (name: string) => message.includes(name) && /not support|not permitted/.test(message);
  if (ask.model.thinking !== 'none' && refuses('thinking'))
    return { ...ask, model: { ...ask.model, thinking: 'none' } };
  if (ask.model.effort && (refuses('effort') || refuses('output_config')))
    return { ...ask, model: { ...ask.model, effort: false } };
  return undefined;
}

function refusedRequest(error: APIError, ask: Ask, said: string): Fault | undefined {
  const message = error.apiMessage ?? error.message;
  const mended = error.status === 400 && adjusted(ask, message);
  if (mended) return { type: 'adjust', ask: mended, cause: said };
  if (error.status === 413 || (error.status !== 429 && TOO_LONG.test(`${error.type} ${message}`))) {
    const window = WINDOW.exec(message)?.slice(1).find(Boolean);
    return { type: 'too_long', cause: said, windowTokens: window ? Number(window) : undefined };
  }
  if (error.status !== 400) return undefined;
  if (/`(redacted_)?thinking`|signature/.test(message))
    return {
      type: 'rejected',
      content: 'thinking',
      cause: `The API refused the model's earlier thinking (${said}).`,
    };
  if (ABOUT_IMAGES.test(`${error.errorCode} ${message}`))
    return { type: 'rejected', content: 'images', cause: `The API refused an image (${said}).` };
  return undefined;
}

function adviceFor(status: number | undefined, ask: Ask, origin: string): string {
  if (status === 401)
    return `${origin} refused the API key. Export a valid ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or mend the one in your settings`;
  if (status !== undefined && status >= 300 && status < 400)
    return `${origin} redirects the request. Set ANTHROPIC_BASE_URL to the final address`;
  if (status === 404)
    return `${origin} has no model "${ask.model.id}". Check --model, ANTHROPIC_MODEL and ANTHROPIC_BASE_URL`;
  if (status === 402 || status === 429)
    return "The account has reached a spending limit. Raise it in the provider's console";
  return `${origin} refused the request`;
}

/** The status and the server's words. Of a gateway's error page, only the title. */
function wordsOf({ status, apiMessage, message }: APIError): string {
  const text = apiMessage ?? message.replace(`${status} `, '');
  const title = /^\s*<[^]*?<title>([^<]*)/i.exec(text)?.[1]?.replace(`${status} `, '');
  return oneLine([status, title ?? text].filter(Boolean).join(' '), MAX_CAUSE_CHARS);
}

export function faultOf(error: unknown, ask: Ask, origin: string): Fault {
  if (error instanceof NotAStream) {
    const cause = `${origin} answered with ${oneLine(error.message, 100)}, not with a plain event stream. Check ANTHROPIC_BASE_URL and the network.`;
    return { type: 'passing', how: 'unreachable', cause };
  }
  if (!(error instanceof APIError) || error instanceof APIConnectionError) {
    const root = rootCauseOf(error);
    const detail = oneLine(codeOf(root) ?? messageOf(root), MAX_CAUSE_CHARS);
    if (UNREACHABLE.test(detail))
      return {
        type: 'passing',
        how: 'unreachable',
        cause: `Cannot reach ${origin} (${detail}). Check ANTHROPIC_BASE_URL and the network.`,
      };
    return { type: 'passing', how: 'other', cause: `The model's reply broke off (${detail}).` };
  }
  const { status, type, errorCode, headers } = error as APIError;
  const said = wordsOf(error);
  const refused = refusedRequest(error, ask, said);
  if (refused) return refused;
  const verdict = headers?.get('x-should-retry');
  const passing =
    status === undefined
      ? !/^(invalid_request|authentication|permission|billing|not_found)_error$/.test(type ?? '')
      : status >= 500 || [408, 409, 429].includes(status);
  if (errorCode?.endsWith('spend_limit_reached') || verdict === 'false' || !(passing || verdict === 'true')) {
    return { type: 'fatal', cause: `${adviceFor(status, ask, origin)} (${said}).` };
  }
  const how = status === 529 || type === 'overloaded_error' ? 'overloaded' : 'other';
  return {
    type: 'passing',
    how,
    status,
    delayMs: retryAfterMs(headers),
    cause: `The API is not answering for now (${said}).`,
  };
}
