import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TRANSITION_REASONS } from '../../protocol/state.js';
import { explain } from '../../protocol/terminal.js';
import {
  afterCollapse,
  afterCompaction,
  afterTrim,
  needsStaging,
  needsTrim,
  refillBreaker,
  tracking,
  whenCritical,
} from '../../workflows/decide/governance.js';
import { firstState, goOn, stop } from '../../workflows/decide/next.js';
import { afterReply, afterSetback } from '../../workflows/decide/reply.js';
import { afterVeto, budgetNudge } from '../../workflows/decide/stopping.js';
import { afterResults, batchesOf, withResults } from '../../workflows/decide/tools.js';

const sized = (tokens) => ({ head: 'r0', count: 1, tokens, bytes: 0, images: 0 });
const start = (limits = {}) =>
  firstState(sized(100), {
    turnId: 't',
    tasks: 0,
    limits: { usableTokens: 1_000, maxStopVetoes: 3, ...limits },
  });

const EVENTS = {
  calls: { type: 'calls', calls: [] },
  malformed: { type: 'calls', calls: [], malformed: true },
  answer: { type: 'answer' },
  vetoed: { type: 'answer' },
  capped: { type: 'capped' },
  cut: { type: 'cut', call: false },
  empty: { type: 'odd', how: 'empty' },
  unfinished: { type: 'unfinished' },
  tooLong: { type: 'too_long', cause: 'too long' },
  image: { type: 'rejected', content: 'images', cause: 'An image.' },
  thinking: { type: 'rejected', content: 'thinking', cause: 'Thinking.' },
  overloaded: { type: 'overloaded' },
};

/** What follows one reply. The model activity reports `capped` and `overloaded` only while they can be acted on. */
function decide(before, name, tokens = before.messages.tokens) {
  const isSpent =
    (name === 'capped' && before.counters.escalated) ||
    (name === 'overloaded' && before.counters.onFallbackModel);
  const reply = { ...EVENTS[isSpent ? 'cut' : name], messages: sized(tokens), outputTokens: 600, costUsd: 0 };
  const state = afterReply(before, reply);
  if (reply.type === 'calls') {
    const results = [{ type: 'done', id: 'r0.0', size: sized(0) }];
    return afterResults(withResults(state, results), results);
  }
  if (reply.type !== 'answer') return afterSetback(state, reply);
  return (
    budgetNudge(state) ??
    (name === 'vetoed' ? afterVeto(state, { type: 'veto', id: 'v', reason: 'no' }) : stop(state, 'completed'))
  );
}

test.each([
  ['calls answer', 'next_turn completed'],
  ['calls calls', 'next_turn max_turns', { maxTurns: 2 }],
  ['capped cut answer', 'max_output_tokens_escalate max_output_tokens_recovery completed', { maxTurns: 1 }],
  ['cut cut cut cut', `${'max_output_tokens_recovery '.repeat(3)}model_error`],
  ['capped calls capped', 'max_output_tokens_escalate next_turn max_output_tokens_escalate'],
  [
    'tooLong capped capped tooLong',
    'reactive_compact_retry max_output_tokens_escalate max_output_tokens_recovery prompt_too_long',
  ],
  ['tooLong vetoed tooLong', 'reactive_compact_retry stop_hook_blocking prompt_too_long'],
  ['tooLong calls tooLong', 'reactive_compact_retry next_turn reactive_compact_retry'],
  ['vetoed calls vetoed vetoed', 'stop_hook_blocking next_turn stop_hook_blocking stop_hook_prevented'],
  ['answer answer', 'token_budget_continuation completed', { tokenBudget: 1_300 }],
  ['answer', 'completed', { tokenBudget: 1_300, maxTurns: 1 }],
  ['image thinking image', 'next_turn next_turn image_error'],
  ['empty malformed empty', 'next_turn next_turn model_error'],
])('%s leads to %s', (events, expected, limits = {}) => {
  let state = start(limits);
  const reasons = events.split(' ').map((name) => {
    const next = decide(state, name);
    state = next.state;
    return next.type === 'stop' ? next.terminal.reason : state.transition.reason;
  });
  expect(reasons.join(' ')).toBe(expected);
});

test('a staged collapse is tried before compaction, and does not use up its try', () => {
  const { state } = decide(tracking(start(), { staged: 'k' }), 'tooLong');
  expect([state.transition.reason, state.hasAttemptedReactiveCompact]).toEqual([
    'collapse_drain_retry',
    false,
  ]);
  expect(decide(afterCollapse(state, sized(100)), 'tooLong').state.transition.reason).toBe(
    'reactive_compact_retry',
  );
});

test('a step with room needs no governance, and a trim that freed nothing is not repeated at once', () => {
  const at = (tokens, state = decide(start(), 'calls').state) => ({ ...state, messages: sized(tokens) });
  const needs = (state) => [needsTrim(state), needsStaging(state), whenCritical(state)];
  expect([690, 700, 900].map((tokens) => needs(at(tokens)))).toEqual([
    [false, false, undefined],
    [true, true, undefined],
    [true, false, 'compact'],
  ]);
  expect([790, 810].map((tokens) => needsTrim(at(tokens, afterTrim(at(700), sized(700)))))).toEqual([
    false,
    true,
  ]);
});

test('batches keep the order of the calls, and a call with effects runs alone', () => {
  fc.assert(
    fc.property(fc.array(fc.record({ safe: fc.boolean() })), (calls) => {
      const batches = batchesOf(calls);
      expect(batches.flat()).toEqual(calls);
      expect(batches.filter((batch) => batch.length > 1 && batch.some(({ safe }) => !safe))).toEqual([]);
    }),
    { seed: 3 },
  );
});

const MAX_ROUNDS_WITHOUT_RESULTS = 300;

/** Plays a schedule round and round, as the loop would. `freedTo` is what a collapse or a compaction leaves. */
function play(schedule, limits, seen) {
  let state = start(limits);
  let idleRounds = 0;
  let hasCompactedReactively = false;
  for (let round = 0; round < 2 * MAX_ROUNDS_WITHOUT_RESULTS; round++) {
    const { name, tokens, freedTo, stages } = schedule[round % schedule.length];
    const before = state;
    const reason = state.transition?.reason;
    if (reason === 'collapse_drain_retry') state = afterCollapse(state, sized(freedTo));
    if (needsStaging(state))
      state = tracking(state, { collapseTried: true, staged: stages ? 'k' : undefined });
    const remedy = reason === 'reactive_compact_retry' ? 'compact' : whenCritical(state);
    let next;
    if (remedy === 'compact') {
      if (hasCompactedReactively) throw new Error('Compacted again with no progress.');
      hasCompactedReactively = reason === 'reactive_compact_retry';
      next = refillBreaker(state);
      state = afterCompaction(state, sized(freedTo));
    }
    next ??=
      remedy === 'collapse' ? goOn(state, { reason: 'collapse_drain_retry' }) : decide(state, name, tokens);
    // Continue-as-new can come between any two rounds.
    state = JSON.parse(JSON.stringify(next.state));
    if (state.turnCount < before.turnCount || state.turnCount > (limits.maxTurns ?? Infinity))
      throw new Error('The step count is out of bounds.');
    if (next.type === 'stop') return next.terminal;
    seen.add(state.transition.reason);
    const progressed = remedy !== 'collapse' && EVENTS[name].type === 'calls';
    idleRounds = progressed ? 0 : idleRounds + 1;
    hasCompactedReactively &&= !progressed;
    if (idleRounds > MAX_ROUNDS_WITHOUT_RESULTS) throw new Error('The loop spins.');
  }
  return undefined;
}

test('on any schedule steps only grow, compaction never feeds itself, and only tool results keep a turn alive', () => {
  const tokens = fc.constantFrom(100, 750, 950);
  const round = fc.record({
    name: fc.constantFrom(...Object.keys(EVENTS)),
    tokens,
    freedTo: tokens,
    stages: fc.boolean(),
  });
  const optional = (max) => fc.option(fc.integer({ min: 1, max }), { nil: undefined, freq: 2 });
  const seen = new Set();
  fc.assert(
    fc.property(
      fc.array(round, { minLength: 1, maxLength: 12 }),
      fc.record({ maxTurns: optional(20), tokenBudget: optional(10_000) }),
      (schedule, limits) => {
        const terminal = play(schedule, limits, seen);
        if (terminal === undefined) expect(limits.maxTurns).toBeUndefined();
        else
          expect(explain(terminal)).toMatch(
            terminal.reason === 'completed' ? /^$/ : /\. .*(resume|rephrase)/i,
          );
      },
    ),
    { seed: 3, numRuns: 5_000 },
  );
  expect(seen).toEqual(new Set(TRANSITION_REASONS));
});
