import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../protocol/user-error.js';
import { Refusal, sendError, sendJson } from './api-error.js';
import {
  MessagesApi,
  type MessagesOptions,
  type RecordedRequest,
  type RefusedRequest,
} from './messages-api.js';
import { modelInfo } from './models.js';
import { newId } from './reply-player.js';
import { parseJson } from './rules/shape.js';
import type { Script } from './script.js';

const HOST = '127.0.0.1';
const DEFAULT_API_KEY = 'scripted-key';
const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const MODEL_ROUTE = 'GET /v1/models/';

export interface ScriptedModelOptions extends MessagesOptions {
  /** The only key accepted. */
  apiKey?: string;
  /** `false` answers the Models API with 404, as gateways and local servers do. */
  modelsApi?: boolean;
  /** Defaults to a free one. */
  port?: number;
}

export interface ScriptedModel extends AsyncDisposable {
  url: string;
  env: { ANTHROPIC_BASE_URL: string; ANTHROPIC_API_KEY: string };
  /** The accepted requests to `/v1/messages`, in order. */
  requests: RecordedRequest[];
  /** Requests that broke a rule, and those for which the script threw or ran out. Never scripted faults. */
  refused: RefusedRequest[];
  /** Cuts open streams and frees the port. */
  close(): Promise<void>;
}

interface Service {
  api: MessagesApi;
  apiKey: string;
  modelsApi: boolean;
  refused: RefusedRequest[];
}

/** Starts a loopback server that speaks the Messages API, refuses what the API refuses, and answers from a script. */
export async function scriptedModel(
  script: Script,
  options: ScriptedModelOptions = {},
): Promise<ScriptedModel> {
  const { apiKey = DEFAULT_API_KEY, modelsApi = true, port = 0 } = options;
  const service: Service = { api: new MessagesApi(script, options), apiKey, modelsApi, refused: [] };
  // Closing an idle connection races with the client's next request, which would be an unscripted fault.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    void serve(service, request, response);
  });
  await once(server.listen(port, HOST), 'listening');
  const url = `http://${HOST}:${(server.address() as AddressInfo).port}`;
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve()).closeAllConnections();
    });
  return {
    url,
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: apiKey },
    requests: service.api.requests,
    refused: service.refused,
    close,
    [Symbol.asyncDispose]: close,
  };
}

async function serve(service: Service, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { api, apiKey } = service;
  const { headers } = request;
  const route = `${request.method} ${request.url?.split('?')[0]}`;
  const signal = hangUpSignal(response);
  response.setHeader('request-id', newId('req'));
  let body: unknown;
  try {
    const raw = await readBody(request);
    const arrival = { headers, response, signal, bytes: raw.length, receivedAt: performance.now() };
    if (raw.length > 0) body = parseJson(raw.toString());
    if (headers.authorization !== `Bearer ${apiKey}` && headers['x-api-key'] !== apiKey) {
      throw new Refusal(401, 'invalid x-api-key');
    }
    if (route === 'POST /v1/messages') await api.create({ ...arrival, body });
    else if (route === 'POST /v1/messages/count_tokens') await api.countTokens({ ...arrival, body });
    else if (service.modelsApi && route.startsWith(MODEL_ROUTE)) {
      const id = decodeURIComponent(route.slice(MODEL_ROUTE.length));
      sendJson(response, 200, modelInfo(id, api.specOf(id)));
    } else sendError(response, { status: 404, message: 'Not found' });
  } catch (error) {
    const hungUp = request.readableAborted || error === signal.reason || Object(error).name === 'AbortError';
    if (hungUp && response.destroyed) return;
    // A 400, so that no client retries its way past a broken script.
    const refusal =
      error instanceof Refusal ? error : new Refusal(400, `The script threw: ${messageOf(error)}`);
    service.refused.push({ status: refusal.status, message: refusal.message, body });
    sendError(response, refusal);
  }
}

function hangUpSignal(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  response.once('close', () => {
    if (!response.writableEnded) controller.abort();
  });
  return controller.signal;
}

/** An oversized body is drained without being kept, so that the client gets its 413 and not a broken pipe. */
async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  request.on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes <= MAX_REQUEST_BYTES) chunks.push(chunk);
  });
  await once(request, 'end');
  if (bytes > MAX_REQUEST_BYTES) throw new Refusal(413, 'Request exceeds the maximum size');
  return Buffer.concat(chunks);
}
