import type { ServerResponse } from 'node:http';
import type { ScriptedError } from './reply.js';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  500: 'api_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** A request that the server turns down by its own rules. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details?: { error_code: string; paths: string[] },
  ) {
    super(message);
  }
}

export function invalid(message: string): never {
  throw new Refusal(400, message);
}

export function statusOf(type: string): number {
  return Number(Object.entries(ERROR_TYPES).find(([, known]) => known === type)?.[0] ?? 500);
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

export function sendEvent(response: ServerResponse, type: string, fields: object = {}): void {
  response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
}

/** Ends the response with an HTTP error, or with an error event if a stream has begun. */
export function sendError(response: ServerResponse, failure: ScriptedError | Refusal): void {
  const { status, code, headers = {}, ...given }: ScriptedError = failure;
  const type = given.type ?? ERROR_TYPES[status] ?? 'api_error';
  const details = failure instanceof Refusal ? failure.details : code && { error_code: code };
  const error = { type, message: failure.message ?? `Scripted ${type}`, details };
  if (response.headersSent) {
    sendEvent(response, 'error', { error });
    response.end();
    return;
  }
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
  sendJson(response, status, { type: 'error', error, request_id: response.getHeader('request-id') });
}
