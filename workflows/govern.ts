import type { Note } from '../protocol/notes.js';
import type { State } from '../protocol/state.js';
import {
  afterCollapse,
  afterCompaction,
  afterTrim,
  needsStaging,
  needsTrim,
  refillBreaker,
  tracking,
  whenCritical,
} from './decide/governance.js';
import { type Ending, type Next, goOn, withTasks } from './decide/next.js';
import { type Turn, newKey } from './turn.js';

interface Ready {
  type: 'ready';
  state: State;
}

function contextOf({ messages, toolUseContext }: State) {
  return { messages, usableTokens: toolUseContext.limits.usableTokens };
}

/** Does what the transition asks for, delivers news, and makes the conversation fit. A plain step runs no activity. */
export async function govern(turn: Turn, before: State): Promise<Ready | Next> {
  const recovered = await recover(turn, before);
  if (recovered.type === 'stop') return recovered;
  let state = await deliverNotes(turn, recovered.state, recovered.state.transition?.note);
  if (needsTrim(state)) {
    state = afterTrim(
      state,
      (await turn.run('trimContext', 'Trim old tool results', contextOf(state))).messages,
    );
  }
  if (needsStaging(state)) state = stageCollapse(turn, state);
  if (!whenCritical(state)) return { type: 'ready', state };
  state = await awaitStaged(turn, state);
  if (whenCritical(state) === 'collapse') return goOn(state, { reason: 'collapse_drain_retry' });
  return compact(turn, state, 'auto');
}

async function recover(turn: Turn, state: State): Promise<Ready | Ending> {
  const { reason, drop } = state.transition ?? {};
  const { staged } = state.autoCompactTracking;
  if (reason === 'reactive_compact_retry') return compact(turn, state, 'reactive');
  if (reason === 'collapse_drain_retry' && staged !== undefined) {
    const { messages } = await turn.run('commitCollapse', 'Commit the staged collapse', {
      ...contextOf(state),
      staged,
    });
    return { type: 'ready', state: afterCollapse(state, messages) };
  }
  if (drop === undefined) return { type: 'ready', state };
  const { messages } = await turn.run('dropRefused', `Drop refused ${drop}`, { ...contextOf(state), drop });
  return { type: 'ready', state: { ...state, messages } };
}

/** Prompts leave the queue only once they are stored, so an interrupt here loses none. */
export async function deliverNotes(turn: Turn, state: State, note?: Note): Promise<State> {
  const ids = turn.mailbox.steers().map((prompt) => prompt.id);
  const steers = ids.map((id): Note => ({ type: 'prompt', id }));
  const notes = note ? [note, ...steers] : steers;
  if (notes.length === 0) return state;
  const summary = `Tell the model: ${[...new Set(notes.map(({ type }) => type))].join(', ')}`;
  const { messages, tasks } = await turn.run('addNotes', summary, { messages: state.messages, notes });
  turn.mailbox.drop(ids);
  return withTasks({ ...state, messages }, tasks);
}

function stageCollapse(turn: Turn, state: State): State {
  const key = newKey();
  turn.staging = turn
    .run('stageCollapse', 'Summarise old messages in the background', contextOf(state), key)
    .then(({ staged }) => void (turn.staged = staged ? key : undefined))
    // Compaction takes the place of a collapse that failed, and an interrupt reaches the turn by itself.
    .catch(() => {})
    .finally(() => (turn.staging = undefined));
  return tracking(state, { collapseTried: true });
}

/** Moves a collapse that is ready into the State. */
export function takeStaged(turn: Turn, state: State): State {
  const { staged } = turn;
  turn.staged = undefined;
  return staged === undefined ? state : tracking(state, { staged });
}

export async function awaitStaged(turn: Turn, state: State): Promise<State> {
  await turn.staging;
  return takeStaged(turn, state);
}

async function compact(turn: Turn, state: State, trigger: 'auto' | 'reactive'): Promise<Ready | Ending> {
  const broken = refillBreaker(state);
  if (broken) return broken;
  const outcome = await turn.run('compactContext', `Compact the conversation (${trigger})`, {
    ...contextOf(state),
    trigger,
  });
  switch (outcome.type) {
    case 'compacted':
      // A summary can take minutes, and what the user said meanwhile should not wait for a further step.
      return { type: 'ready', state: await deliverNotes(turn, afterCompaction(state, outcome.messages)) };
    case 'skipped':
      return { type: 'ready', state };
    case 'stop':
      return { type: 'stop', state, terminal: outcome.terminal };
  }
}
