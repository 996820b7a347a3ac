import type Anthropic from '@anthropic-ai/sdk';
import { ApplicationFailure } from '@temporalio/common';
import type { SessionEvent } from '../../protocol/events.js';
import type { Verdict } from '../../protocol/steps.js';
import { plural, redact } from '../../protocol/text.js';
import { tell } from '../journal.js';
import type { Work } from '../work.js';
import { endpointOf, learn } from './endpoint.js';
import { type Fault, faultOf } from './faults.js';
import { Meter } from './meter.js';
import { type Ask, requestOf } from './request.js';
import { BrokenStream, Streamed, streamInto } from './stream.js';

/** At the longest delay, about eight hours. */
const DEFAULT_MAX_RETRIES = 500;
const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 60_000;
const DEFAULT_STALL_MS = 60_000;
/** A long prompt that is not cached can rightly be silent for minutes, so each retry waits longer. */
const MAX_STALL_FACTOR = 5;
const MAX_ADJUSTMENTS = 3;
/** Attempts before an overloaded model is left for the fallback, or an address that never answered is given up. */
export const PATIENCE_ATTEMPTS = 3;

/** Watches one request's stream. */
export interface Watcher {
  onEvent(event: Anthropic.RawMessageStreamEvent): void;
  /** Resolves when nothing more will be written on its behalf. */
  close(): Promise<unknown>;
}

export type Sent<W> =
  | { type: 'reply'; reply: Streamed; ask: Ask; meter: Meter; watcher: W }
  | Exclude<Fault, { type: 'adjust' }>;

/** One request, made again at once if the server says how to mend it. The caller counts a whole reply's cost. */
export async function send<W extends Watcher | undefined>(
  work: Work,
  ask: Ask,
  watch: (reply: Streamed, meter: Meter) => W,
  adjustments = 0,
): Promise<Sent<W>> {
  const { options, modelEnv } = work.turn;
  const endpoint = endpointOf(modelEnv);
  const reply = new Streamed();
  const meter = new Meter(work, ask.model.id, reply);
  const watcher = watch(reply, meter);
  const stallMs = (options.stallTimeoutMs ?? DEFAULT_STALL_MS) * Math.min(work.number, MAX_STALL_FACTOR);
  const request = requestOf(ask, options);
  try {
    await streamInto(reply, {
      client: endpoint.client,
      request,
      signal: work.signal,
      stallMs,
      onEvent: (event) => watcher?.onEvent(event),
    });
    if (reply.stopReason === 'server_timeout') throw new BrokenStream('the server ran out of time');
    return { type: 'reply', reply, ask, meter, watcher };
  } catch (error) {
    await watcher?.close();
    if (reply.messageId) await work.store.write(meter.take());
    work.signal.throwIfAborted();
    const fault = faultOf(error, ask, endpoint.origin);
    const cause = redact(fault.cause, modelEnv);
    if (fault.type !== 'adjust') return { ...fault, cause };
    if (adjustments >= MAX_ADJUSTMENTS)
      return { type: 'fatal', cause: `${endpoint.origin} refused the request (${cause}).` };
    await learn(endpoint, fault.ask.model);
    return send(work, fault.ask, watch, adjustments + 1);
  }
}

export function isLastAttempt({ number, turn }: Work): boolean {
  return number > (turn.options.maxRetries ?? DEFAULT_MAX_RETRIES);
}

/** Has Temporal try again, after a delay that no process waits out. Returns only when the retries are used up. */
export async function retryLater(
  work: Work,
  fault: Extract<Fault, { type: 'passing' }>,
  also: SessionEvent[] = [],
): Promise<Extract<Verdict, { type: 'stop' }>> {
  const { number: attempt } = work;
  if (isLastAttempt(work)) return modelError(`${fault.cause} Gave up after ${plural(attempt, 'attempt')}.`);
  const backoff = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (attempt - 1)) * (0.75 + Math.random() / 4);
  const delayMs = Math.ceil(Math.max(fault.delayMs ?? 0, backoff));
  const text = `${fault.cause} Trying again in ${Math.ceil(delayMs / 1000)} s.`;
  await tell(work, [...also, { type: 'retry', text, attempt, delayMs, status: fault.status }]);
  throw ApplicationFailure.create({
    message: fault.cause,
    type: 'ModelUnavailable',
    nextRetryDelay: delayMs,
    category: 'BENIGN',
  });
}

export function modelError(cause: string): Extract<Verdict, { type: 'stop' }> {
  return { type: 'stop', terminal: { reason: 'model_error', cause } };
}
