import type { Verdict } from '../../protocol/steps.js';
import { modelFor } from '../turn/config.js';
import type { Work } from '../work.js';
import type { Ask } from './request.js';
import { PATIENCE_ATTEMPTS, modelError, retryLater, send } from './send.js';

type Aside = { type: 'text'; text: string } | { type: 'too_long' } | Extract<Verdict, { type: 'stop' }>;

/** Asks a model for text, outside the conversation. It is paid for like a step, and retried like one unless `retries` is lower. */
export async function askAside(
  work: Work,
  ask: Pick<Ask, 'conversation' | 'maxTokens'>,
  { name, retries }: { name?: string; retries?: number } = {},
): Promise<Aside> {
  const { model: usual, fallbackModel = usual } = work.turn.config;
  const model = await modelFor(work.turn, name ?? (work.number > PATIENCE_ATTEMPTS ? fallbackModel : usual));
  const maxTokens = Math.min(ask.maxTokens, model.maxOutputTokens);
  const sent = await send(work, { ...ask, model, maxTokens, purpose: 'aside' }, () => undefined);
  switch (sent.type) {
    case 'reply': {
      await work.store.write(sent.meter.take());
      const { stopReason, blocks } = sent.reply;
      if (stopReason === 'model_context_window_exceeded') return { type: 'too_long' };
      const texts = [...blocks.values()].flatMap(({ block }) =>
        block.type === 'text' && stopReason !== 'refusal' ? [block.text] : [],
      );
      return { type: 'text', text: texts.join('\n').trim().toWellFormed() };
    }
    case 'too_long':
      return { type: 'too_long' };
    case 'passing':
      return work.number > (retries ?? Infinity) ? modelError(sent.cause) : retryLater(work, sent);
    case 'rejected':
    case 'fatal':
      return modelError(sent.cause);
  }
}
