import type { SessionEvent, TurnResult } from '../../protocol/events.js';
import type { Messages, TransitionTaken } from '../../protocol/state.js';
import { type Terminal, explain } from '../../protocol/terminal.js';
import { clip, redact } from '../../protocol/text.js';
import { UserError, messageOf } from '../../protocol/user-error.js';
import { publish } from '../../store/events.js';
import { sessionDirOf } from '../../store/home.js';
import { withdrawRequests } from '../../store/requests.js';
import { updateSession } from '../../store/sessions.js';
import { ownerOf, readTurn, updateTurn } from '../../store/turns.js';
import { abandonEarly, closeLedger } from '../calls/ledger.js';
import { fireHooks } from '../hooks/fire.js';
import { abandonHooks } from '../hooks/run-hooks.js';
import { stopTask } from '../jobs/tasks.js';
import { abandon, commit, notices, part, recorded, tell } from '../journal.js';
import { releaseWorktree } from '../project/worktree.js';
import type { Attempt, Owned, Work } from '../work.js';
import type { Kept } from './begin.js';
import { loadTurn } from './load.js';
import { resultOf } from './result.js';
import { runningTasks } from './tasks.js';

/** What the workflow's result holds of the answer. Other workflows get more of it: they have no store to read. */
const PREVIEW_CHARS = 300;
const INLINE_RESULT_CHARS = 100_000;

export interface FinishInput {
  turnId: string;
  terminal: Terminal;
  head?: string;
  /** Work that has started and not reported. */
  open: string[];
  early: string[];
  steps: number;
  answer: string[];
  staged?: string;
  transitions: TransitionTaken[];
}

function isInterrupt({ reason }: Terminal): boolean {
  return reason === 'aborted_streaming' || reason === 'aborted_tools';
}

/** Ends whatever the turn still runs, answers every open call, and publishes the result. */
export async function finishTurn(attempt: Attempt, input: FinishInput): Promise<{ result: string }> {
  attempt.running.abortOthers(input.turnId, attempt.signal);
  const { db } = attempt.store;
  const known = await readTurn(db, input.turnId);
  if (known?.sessionId !== attempt.workflowId)
    throw new UserError('The store has no such turn for this session.');
  const owned = { ...attempt, owner: ownerOf(known) };
  const earlier = await recorded<{ result: string }>(owned);
  if (earlier) return earlier;

  const late = await closeOpenWork(owned, input.open);
  // The turn can have begun between the interrupt and the closing of its work.
  const stored = input.open.length > 0 ? ((await readTurn(db, input.turnId)) ?? known) : known;
  const work = stored.config ? { ...owned, turn: await loadTurn(attempt, input.turnId) } : undefined;
  const { head, worktree } = work ? await cleanUp(work, { ...input, head: late.head ?? input.head }) : {};
  const result: TurnResult = { ...(await resultOf(db, stored, input)), worktree };
  const transitions = (late.toldTransitions ? [] : input.transitions).map((transition): SessionEvent => ({
    type: 'transition',
    transition,
  }));
  const kept: Kept = { staged: input.staged };
  const preview = clip(
    redact(result.errors?.[0] ?? result.result, work?.turn.modelEnv ?? stored.env ?? attempt.env),
    stored.origin === 'inline' ? INLINE_RESULT_CHARS : PREVIEW_CHARS,
  );
  attempt.conversations.forget(stored.sessionId);
  attempt.turns.delete(stored.id);
  return commit(owned, { result: preview }, async (tx) => {
    await withdrawRequests(tx, owned.owner);
    await updateTurn(tx, stored.id, { state: 'done', result: JSON.stringify(result) });
    await publish(tx, owned.owner, [
      ...transitions,
      ...(result.is_error ? [{ type: 'discard' } as const] : []),
      { type: 'result', result },
    ]);
    const ended = { turn_id: stored.id, terminal_reason: input.terminal.reason, kept: JSON.stringify(kept) };
    await updateSession(tx, stored.sessionId, { ...ended, head });
  });
}

/** What was committed before the interrupt reached it stands: a recorded reply is never asked for again. */
async function closeOpenWork(
  work: Owned,
  keys: string[],
): Promise<{ head?: string; toldTransitions: boolean }> {
  const outcomes = await Promise.all(
    keys.map(async (key) => {
      const outcome = await abandon<{ messages?: Messages; outputTokens?: number }>({ ...work, key });
      await abandonHooks(sessionDirOf(work.home, work.owner.rootId), `${key}.`);
      return outcome;
    }),
  );
  return {
    head: outcomes.find((outcome) => outcome?.messages)?.messages?.head,
    toldTransitions: outcomes.some((outcome) => outcome?.outputTokens !== undefined),
  };
}

async function cleanUp(
  work: Work,
  { terminal, early, head: last }: FinishInput,
): Promise<{ head?: string; worktree?: TurnResult['worktree'] }> {
  const { config, sessionDir } = work.turn;
  const isMain = config.depth === 0;
  const why = isInterrupt(terminal) ? 'The user interrupted the turn' : 'The turn ended';
  const head = last && (await closeLedger(work, last, why));
  if (head) await Promise.all(early.map((key) => abandonEarly({ ...work, key }, head)));
  // After any other end of the main agent's turn they run on, and the next turn hears of them.
  const stopsTasks =
    head !== undefined && (isInterrupt(terminal) || (!isMain && terminal.reason !== 'completed'));
  if (stopsTasks)
    await Promise.all([...(await runningTasks(work, head)).keys()].map((id) => stopTask(sessionDir, id)));
  if (isMain) {
    if (terminal.reason !== 'completed' && !isInterrupt(terminal)) {
      const fields = {
        message: explain(terminal),
        title: `queryloop: ${terminal.reason}`,
        notification_type: 'idle_prompt',
      };
      await fireHooks(part(work, 'notify'), 'Notification', fields, {
        subject: fields.notification_type,
        head,
      });
    }
    await fireHooks(part(work, 'end'), 'SessionEnd', { reason: 'other' }, { subject: 'other', head });
    // Not awaited: a server that is slow to exit must not hold up the result.
    work.mcp.release(work.owner.rootId).catch(() => {});
  }
  return { head, worktree: await release(work) };
}

/** A worktree that cannot be judged is kept. */
async function release(work: Work): Promise<TurnResult['worktree']> {
  const { worktree } = work.turn.config;
  if (!worktree) return undefined;
  const { kept } = await releaseWorktree(worktree, work.turn.env).catch(async (error: unknown) => {
    await tell(work, notices([`The worktree was not removed: ${messageOf(error)}`]));
    return { kept: true };
  });
  return kept ? { path: worktree.path, branch: worktree.branch } : undefined;
}
