import { randomBytes } from 'node:crypto';
import { promptTokensOf, textOf } from '../../protocol/content.js';
import type { SessionEvent } from '../../protocol/events.js';
import type { AssistantItem } from '../../protocol/log.js';
import { plus } from '../../protocol/pressure.js';
import type { Messages, TransitionTaken } from '../../protocol/state.js';
import type { Reply, Verdict } from '../../protocol/steps.js';
import { oneLine, redact } from '../../protocol/text.js';
import { withdrawRequests } from '../../store/requests.js';
import { readTurn } from '../../store/turns.js';
import { BYTES_PER_TOKEN, sizeOfItem } from '../context/size.js';
import { append, commit, notices, tell } from '../journal.js';
import { modelFor } from '../turn/config.js';
import type { Work } from '../work.js';
import { costOf } from './catalogue.js';
import { EarlyStarter } from './early-starter.js';
import { outputCapOf, usableTokensOf } from './endpoint.js';
import { Live } from './live.js';
import { budgetStop } from './meter.js';
import { judge } from './reply.js';
import type { Ask } from './request.js';
import { PATIENCE_ATTEMPTS, type Sent, isLastAttempt, modelError, retryLater, send } from './send.js';

const MAX_PREVIEW_CHARS = 120;
/** A window below this is more likely a misread message than a real one. */
const MIN_LEARNED_WINDOW_TOKENS = 8_000;
const DISCARD: SessionEvent = { type: 'discard' };

export interface ModelInput {
  messages: Messages;
  step: number;
  escalated: boolean;
  onFallbackModel: boolean;
  transitions: TransitionTaken[];
}

/** One step's request. A reply is committed whole or not at all, and a retry returns the one that was committed. */
export async function callModel(work: Work, input: ModelInput): Promise<Reply> {
  const { config } = work.turn;
  const transitions = input.transitions.map((transition): SessionEvent => ({
    type: 'transition',
    transition,
  }));
  const withoutReply = (verdict: Verdict, events: SessionEvent[] = []) =>
    commit<Reply>(work, { ...verdict, outputTokens: 0, costUsd: 0 }, (tx) =>
      append(tx, work, { parent: null, entries: [], events: [...transitions, ...events] }),
    );
  const overBudget = await budgetStop(work);
  if (overBudget) return withoutReply(overBudget);
  // The last attempt may have died mid-stream.
  if (work.number > 1) await tell(work, [DISCARD]);

  const model = await modelFor(work.turn, (input.onFallbackModel && config.fallbackModel) || config.model);
  const conversation = await work.conversations.at(work.owner.sessionId, input.messages.head);
  const ask: Ask = {
    model,
    conversation,
    maxTokens: input.escalated ? model.maxOutputTokens : outputCapOf(model),
    purpose: 'step',
  };
  const sent = await send(work, ask, (reply, meter) => {
    // Each request has its own id, so that nothing started for a failed one is taken for this one's.
    const replyId = `r${randomBytes(9).toString('hex')}`;
    return new Live(work, replyId, meter, new EarlyStarter(work, replyId, reply));
  });
  if (sent.type === 'reply') return record(work, input, sent, transitions);
  const verdict = await verdictOn(work, input, ask, sent);
  const told =
    verdict.type === 'overloaded'
      ? [`${model.id} is overloaded. Going on with ${config.fallbackModel}.`]
      : [];
  return withoutReply(verdict, [DISCARD, ...notices(told)]);
}

/**
 * The real window is the one that the server names or, if it names none, smaller than the request that it refused.
 * A request with images may have been refused for their bytes, which says nothing of the window.
 */
function learnedFrom({ model }: Ask, refused: Messages, named: number | undefined): number | undefined {
  const windowTokens = named ?? (refused.images === 0 ? refused.tokens : 0);
  return windowTokens >= MIN_LEARNED_WINDOW_TOKENS ? usableTokensOf({ ...model, windowTokens }) : undefined;
}

/**
 * An address that has not answered once in this turn is more likely wrong than down, and whoever has just sent the
 * prompt can mend it. Nobody is there when a schedule fires, perhaps before the network is up.
 */
async function isJustSent({ store, turn, owner }: Work, { step, transitions }: ModelInput): Promise<boolean> {
  const isFirst = step === 1 && transitions.length === 0 && owner.sessionId === owner.rootId;
  return isFirst && (await readTurn(store.db, turn.id))?.origin !== 'schedule';
}

async function verdictOn(
  work: Work,
  input: ModelInput,
  ask: Ask,
  fault: Exclude<Sent<Live>, { type: 'reply' }>,
): Promise<Verdict> {
  switch (fault.type) {
    case 'too_long':
      return {
        type: 'too_long',
        cause: fault.cause,
        usableTokens: learnedFrom(ask, input.messages, fault.windowTokens),
      };
    case 'rejected':
      return fault;
    case 'fatal':
      return modelError(fault.cause);
    case 'passing': {
      const persists = work.number >= PATIENCE_ATTEMPTS || isLastAttempt(work);
      const mayFallBack = work.turn.config.fallbackModel !== undefined && !input.onFallbackModel;
      if (persists && fault.how === 'overloaded' && mayFallBack) return { type: 'overloaded' };
      if (persists && fault.how === 'unreachable' && (await isJustSent(work, input)))
        return modelError(fault.cause);
      return retryLater(work, fault, [DISCARD]);
    }
  }
}

/** Some servers report too few tokens and then truncate silently, so the size in bytes sets a floor. */
function messagesAfter(messages: Messages, item: AssistantItem): Messages {
  const size = plus(messages, sizeOfItem(item));
  const floor = size.images === 0 ? Math.floor(size.bytes / BYTES_PER_TOKEN / 1.5) : 0;
  return {
    ...size,
    head: item.id,
    tokens: Math.max(floor, promptTokensOf(item.usage) + item.usage.output_tokens),
  };
}

async function record(
  work: Work,
  input: ModelInput,
  sent: Extract<Sent<Live>, { type: 'reply' }>,
  transitions: SessionEvent[],
): Promise<Reply> {
  const { reply, ask, meter, watcher } = sent;
  const rest = await watcher.close();
  const atMaximum = input.escalated || ask.maxTokens >= ask.model.maxOutputTokens;
  const { verdict, item } = judge(work, watcher.replyId, reply, { ...ask, atMaximum });
  const outcome: Reply = {
    ...verdict,
    messages: item && messagesAfter(input.messages, item),
    outputTokens: reply.usage.output_tokens,
    costUsd: Number(costOf(ask.model.id, reply.usage).toFixed(6)),
    preview:
      (item && oneLine(redact(textOf(item.content), work.turn.modelEnv), MAX_PREVIEW_CHARS)) || undefined,
  };
  const count = meter.take();
  const events = [...transitions, ...(item ? rest : [DISCARD])];
  const committed = await commit(work, outcome, async (tx) => {
    await count(tx);
    // Only a run that a reset has ended can have left any.
    await withdrawRequests(tx, work.owner);
    await append(tx, work, { parent: input.messages.head, entries: item ? [item] : [], events });
  });
  // An attempt that was given up for dead can still have been first.
  if (committed !== outcome) await Promise.all([work.store.write(count), tell(work, [DISCARD])]);
  else if (item) work.conversations.follow(work.owner.sessionId, input.messages.head, item);
  return committed;
}
