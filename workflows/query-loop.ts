import type { LoopInput, LoopResult } from '../protocol/session.js';
import type { State } from '../protocol/state.js';
import type { Ending, Next } from './decide/next.js';
import { afterReply, afterSetback } from './decide/reply.js';
import { afterInvalidOutput } from './decide/stopping.js';
import { afterResults, withResults } from './decide/tools.js';
import { awaitStaged, govern, takeStaged } from './govern.js';
import { runTools } from './run-tools.js';
import { Session } from './session.js';
import { streamModel } from './stream-model.js';
import { tryToStop } from './try-to-stop.js';
import type { Turn } from './turn.js';

/** One session, or one subagent: runs a turn for each queued prompt, and completes with the last one's terminal. */
export function queryLoop(input?: LoopInput): Promise<LoopResult> {
  return new Session(input ?? {}).serve(runTurn);
}

/** The flat loop. Every recovery is a transition, taken here at the top. */
async function runTurn(session: Session, turn: Turn, first: State): Promise<Ending> {
  let state = first;
  for (;;) {
    const next = await takeStep(turn, state);
    if (next.type === 'stop') return next;
    state = takeStaged(turn, next.state);
    turn.take(state);
    await session.continueAsNewIfDue(turn, state);
  }
}

async function takeStep(turn: Turn, before: State): Promise<Next> {
  const governed = await govern(turn, before);
  if (governed.type !== 'ready') return governed;

  const { reply, early } = await streamModel(turn, governed.state);
  const state = turn.reach(afterReply(governed.state, reply));

  if (reply.type === 'calls') {
    const results = await runTools(turn, state, reply.calls, early);
    const progressed = withResults(state, results);
    return afterResults(progressed, results) ?? tryToStop(turn, progressed);
  }
  if (reply.type === 'answer') {
    if (!state.toolUseContext.limits.structuredOutput || reply.structured) return tryToStop(turn, state);
    const note = { type: 'structured_output' } as const;
    return afterInvalidOutput(state, { reason: 'next_turn', detail: 'no structured output', note });
  }
  // A collapse that is on its way is cheaper than a compaction.
  return afterSetback(reply.type === 'too_long' ? await awaitStaged(turn, state) : state, reply);
}
