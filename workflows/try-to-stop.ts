import { CancellationScope, condition } from '@temporalio/workflow';
import type { Waiting } from '../protocol/requests.js';
import type { State } from '../protocol/state.js';
import { plural } from '../protocol/text.js';
import { settle } from './approvals.js';
import { type Next, goOn, isAtStepLimit, stop } from './decide/next.js';
import { afterVeto, budgetNudge } from './decide/stopping.js';
import { deliverNotes } from './govern.js';
import { type Turn, newKey } from './turn.js';

/** The model has answered. The turn is complete only if nothing and nobody has more for it. */
export async function tryToStop(turn: Turn, state: State): Promise<Next> {
  return (
    (await steered(turn, state)) ??
    (await awaitTasks(turn, state)) ??
    budgetNudge(state) ??
    (await askStopHooks(turn, state)) ??
    (await steered(turn, state)) ??
    (await askGates(turn, state)) ??
    (await steered(turn, state)) ??
    stop(state, 'completed')
  );
}

/** At the step limit the answer stands, and a prompt gets a turn of its own. */
function isSteered(turn: Turn, state: State): boolean {
  return turn.mailbox.steers().length > 0 && !isAtStepLimit(state);
}

/** A prompt that a hook blocks, or that the store does not hold, adds nothing and so costs no step. */
async function steered(turn: Turn, state: State): Promise<Next | undefined> {
  while (isSteered(turn, state)) {
    const told = await deliverNotes(turn, state);
    if (told.messages.head !== state.messages.head)
      return goOn(told, { reason: 'next_turn', detail: 'new prompt' });
  }
  return undefined;
}

async function awaitTasks(turn: Turn, state: State): Promise<Next | undefined> {
  const { tasks } = state.toolUseContext;
  if (tasks === 0) return undefined;
  const scope = new CancellationScope();
  const summary = `Wait for ${plural(tasks, 'background command')}`;
  const ended = scope
    .run(() => turn.run('awaitTasks', summary, { head: state.messages.head }))
    .then(() => true);
  let next: Next | undefined;
  while (!next) {
    next = (await Promise.race([ended, condition(() => isSteered(turn, state))]))
      ? goOn(state, { reason: 'next_turn', detail: 'background command', note: { type: 'tasks' } })
      : await steered(turn, state);
  }
  scope.cancel();
  return next;
}

async function askStopHooks(turn: Turn, state: State): Promise<Next | undefined> {
  if (!state.toolUseContext.limits.stopHooks) return undefined;
  const id = newKey();
  turn.mailbox.expect('stopVerdict', [id]);
  const input = {
    head: state.messages.head,
    answer: state.counters.answer,
    stopHookActive: state.stopHookActive,
  };
  const hooks = await turn.run('runStopHooks', 'Stop hooks', input, id);
  // The activity has sent its verdict as a signal, like any reviewer.
  const { decision, message = '' } = await turn.mailbox.waitForAnswer(id);
  if (hooks.stop !== undefined)
    return stop(state, 'stop_hook_prevented', `A Stop hook ended the turn: ${hooks.stop}`);
  return decision === 'veto' ? afterVeto(state, { type: 'veto', id, reason: message }) : undefined;
}

/** All gates are asked at once, and all must accept. A veto or a new prompt withdraws the rest. */
async function askGates(turn: Turn, state: State): Promise<Next | undefined> {
  const { mailbox } = turn;
  const gates = state.toolUseContext.limits.stopGates.map((name) => ({ name, id: newKey() }));
  if (gates.length === 0) return undefined;
  mailbox.expect(
    'stopVerdict',
    gates.map((gate) => gate.id),
  );
  const summary = `Ask a reviewer (see User Metadata): ${gates.map((gate) => gate.name).join(', ')}`;
  let open: Waiting[] = await turn.run('openGates', summary, { gates, answer: state.counters.answer });
  turn.announce(open);
  let next: Next | undefined;
  while (open.length > 0 && !next) {
    await condition(() => open.some(({ id }) => mailbox.answerTo(id)) || isSteered(turn, state));
    const request = open.find(({ id }) => mailbox.answerTo(id));
    const answer = request && mailbox.answerTo(request.id);
    if (!request || !answer) {
      next = await steered(turn, state);
      continue;
    }
    open = open.filter((other) => other !== request);
    const { decision, message = '' } = await settle(turn, request, answer);
    const gate = gates.find(({ id }) => id === request.id)?.name;
    if (decision !== 'accept')
      next = afterVeto(state, { type: 'veto', id: request.id, gate, reason: message });
  }
  await Promise.all(open.map((request) => settle(turn, request, { decision: 'withdrawn' })));
  return next;
}
