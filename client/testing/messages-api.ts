import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { z } from 'zod';
import { Refusal, sendError, sendJson } from './api-error.js';
import { turnsOf } from './conversation.js';
import { modelCatalog, type ModelOptions, type ModelSpec } from './models.js';
import { breakpointsOf, PromptCache, type MessageUsage } from './prompt-cache.js';
import { Prompt } from './prompt.js';
import { play } from './reply-player.js';
import { partsOf, type MessageReply, type Reply } from './reply.js';
import { countBody, createBody, type RequestBody } from './request-body.js';
import { checkImages } from './rules/images.js';
import { checkMessages } from './rules/messages.js';
import { BINDING_BETA, checkParameters, checkWindow, hasBeta } from './rules/parameters.js';
import { checkShape } from './rules/shape.js';
import { checkTools } from './rules/tools.js';
import { describeRequest, responderFor, type Responder, type Script } from './script.js';

const DEFAULT_THOUGHT = 'Working out the next step.';

export interface MessagesOptions extends ModelOptions {
  /** Answers summary requests in place of the script. */
  summary?: Reply | Responder;
  /** Starts each reply with a signed thinking block, when the request has thinking on. */
  thinking?: boolean;
  /** `false` keeps only `model` and `max_tokens` of each body in `requests`, so that long runs stay small. */
  record?: boolean;
  /** `false` skips the rules on fields, tools and messages, for clients that use betas unknown here. */
  strict?: boolean;
}

export interface RecordedRequest {
  body: RequestBody;
  headers: IncomingHttpHeaders;
  bytes: number;
  /** `performance.now()` when the whole body had arrived, and when the response ended or was cut. */
  receivedAt: number;
  finishedAt?: number;
  /** As reported to the client. All zero for a scripted HTTP error. */
  usage: MessageUsage;
}

export interface RefusedRequest {
  status: number;
  message: string;
  body: unknown;
}

export interface Exchange {
  body: unknown;
  headers: IncomingHttpHeaders;
  bytes: number;
  receivedAt: number;
  response: ServerResponse;
  signal: AbortSignal;
}

/** The endpoints under `/v1/messages`. Each throws a `Refusal` where the API would answer with an error. */
export class MessagesApi {
  readonly requests: RecordedRequest[] = [];
  private readonly cache = new PromptCache();
  private readonly models: Map<string, ModelSpec>;
  private readonly respond: Responder;

  constructor(
    script: Script,
    private readonly options: MessagesOptions,
  ) {
    this.models = modelCatalog(options);
    this.respond = responderFor(script, options.summary);
  }

  specOf(model: string): ModelSpec {
    const spec = this.models.get(model);
    if (!spec) throw new Refusal(404, `model: ${model}`);
    return spec;
  }

  async countTokens(exchange: Exchange): Promise<void> {
    const { prompt } = await this.admit(exchange, countBody);
    sendJson(exchange.response, 200, { input_tokens: prompt.tokens });
  }

  async create(exchange: Exchange): Promise<void> {
    const { headers, response, signal } = exchange;
    const { body, spec, turns, prompt, breakpoints } = await this.admit(exchange, createBody);
    checkWindow(prompt.tokens, body, spec);
    const index = this.requests.length;
    const { usage } = this.record(exchange, body);
    const given = await this.respond({ ...describeRequest(body, turns), index, signal });
    signal.throwIfAborted();
    const reply = typeof given === 'string' ? { text: given } : given;
    if ('error' in reply) return sendError(response, reply.error);

    const { chain } = prompt;
    const input_transformations = hasBeta(headers, BINDING_BETA) ? chain.transformations : undefined;
    const display = body.thinking && 'display' in body.thinking ? body.thinking.display : undefined;
    await play(reply, this.partsFor(reply, body, spec), {
      response,
      signal,
      stream: body.stream === true,
      envelope: { model: body.model, input_transformations },
      usage: Object.assign(usage, this.cache.use(body, prompt, breakpoints, spec)),
      display: display ?? spec.defaultDisplay,
      sign: (thinking) => chain.sign(thinking, prompt.prefix),
    });
  }

  private async admit(exchange: Exchange, schema: z.ZodType<RequestBody>) {
    const { strict = true } = this.options;
    if (strict) checkShape(schema, exchange.body);
    // The body is kept as it was sent: zod's copy would reorder its keys.
    const body = exchange.body as RequestBody;
    const spec = this.specOf(body.model);
    const turns = turnsOf(body.messages);
    if (strict) {
      checkParameters(body, spec, exchange.headers);
      checkTools(body);
      checkMessages(body, turns, spec);
    }
    const prompt = new Prompt(body, turns, spec, await checkImages(turns, spec));
    return { body, spec, turns, prompt, breakpoints: breakpointsOf(prompt, body) };
  }

  private record({ headers, bytes, receivedAt, response }: Exchange, body: RequestBody): RecordedRequest {
    const { model, max_tokens } = body;
    const recorded: RecordedRequest = {
      body: this.options.record === false ? { model, max_tokens, messages: [] } : body,
      headers,
      bytes,
      receivedAt,
      usage: {
        input_tokens: 0,
        output_tokens: 0,
        cache_read_input_tokens: 0,
        cache_creation_input_tokens: 0,
      },
    };
    const finish = () => (recorded.finishedAt ??= performance.now());
    response.once('finish', finish).once('close', finish);
    this.requests.push(recorded);
    return recorded;
  }

  private partsFor(reply: MessageReply, { thinking }: RequestBody, spec: ModelSpec) {
    const parts = partsOf(reply);
    const thinks = thinking ? thinking.type !== 'disabled' : spec.thinksByDefault;
    const exact = reply.blocks !== undefined || reply.thinking !== undefined;
    return this.options.thinking && thinks && !exact ? [{ thinking: DEFAULT_THOUGHT }, ...parts] : parts;
  }
}
