import { promptTokensOf } from '../../protocol/content.js';
import type { SessionEvent } from '../../protocol/events.js';
import type { Entry, Item } from '../../protocol/log.js';
import { plus } from '../../protocol/pressure.js';
import type { Limits, Messages, ToolUseContext } from '../../protocol/state.js';
import type { Terminal } from '../../protocol/terminal.js';
import { UserError } from '../../protocol/user-error.js';
import { withdrawRequests } from '../../store/requests.js';
import { type SessionRow, readSession, updateSession } from '../../store/sessions.js';
import { type StoredTurn, ownerOf, readTurn, updateTurn } from '../../store/turns.js';
import { closeLedger } from '../calls/ledger.js';
import type { Conversation } from '../context/conversation.js';
import { snapshotOf } from '../context/rewrite.js';
import { sizeOf, sizeOfItems } from '../context/size.js';
import { fireHooks, hasHooks } from '../hooks/fire.js';
import { append, commit, notices, part, recorded } from '../journal.js';
import { hasPrice } from '../model/catalogue.js';
import { usableTokensOf } from '../model/endpoint.js';
import { unlessAborted } from '../mcp/abort.js';
import { specOf } from '../tools/registry.js';
import type { Attempt, Owned, Work } from '../work.js';
import { type Turn, modelFor } from './config.js';
import { turnOf } from './load.js';
import { taskNotes } from './notes.js';
import { noteItem, submitPrompt } from './prompt.js';
import { resolveSubagent } from './resolve-subagent.js';
import { type Resolved, resolveMain } from './resolve.js';
import { standingNews } from './standing.js';

const DEFAULT_MAX_STOP_VETOES = 8;
/** A run's history is replayed whenever a worker takes it over, so runs are kept short. */
const DEFAULT_STEPS_PER_RUN = 100;
const FRESH_WORKTREE =
  'This fork has a new worktree. Changes that were made before the fork are not in it, unless they are in the commit that it starts from.';

export type Begun =
  | {
      type: 'begun';
      messages: Messages;
      toolUseContext: ToolUseContext;
      staged?: string;
      searchable: boolean;
    }
  | { type: 'stop'; terminal: Terminal; searchable: boolean }
  /** No such prompt waits for this workflow. */
  | { type: 'skipped' };

/** What a session's last turn leaves to its next. */
export interface Kept {
  staged?: string;
}

/** Takes a prompt from the store, resolves the turn's configuration, and appends the prompt to the conversation. */
export async function beginTurn(
  attempt: Attempt,
  input: { turnId: string; firstRunId: string },
): Promise<Begun> {
  const { db } = attempt.store;
  const stored = await readTurn(db, input.turnId);
  const session =
    stored?.sessionId === attempt.workflowId ? await readSession(db, stored.sessionId) : undefined;
  if (!stored || !session) return { type: 'skipped' };
  const work = { ...attempt, owner: ownerOf(stored) };
  if (stored.state !== 'queued') {
    const isOurs = stored.claimedBy === input.firstRunId && session.turn_id === stored.id;
    return (isOurs && (await recorded<Begun>(work))) || { type: 'skipped' };
  }
  const claim = { state: 'begun', claimed_by: input.firstRunId } as const;
  try {
    const resolved = await (stored.delegation
      ? resolveSubagent(work, stored, stored.delegation)
      : resolveMain(work, stored, session));
    const { turn, outcome, parent, entries, events } = await open(work, stored, session, resolved);
    work.signal.throwIfAborted();
    return await commit<Begun>(work, outcome, async (tx) => {
      await updateTurn(tx, stored.id, { ...claim, config: JSON.stringify(turn.config) });
      await updateSession(tx, session.id, {
        turn_id: stored.id,
        terminal_reason: null,
        cwd: stored.options.cwd,
      });
      await append(tx, work, { parent, entries, events });
    });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const terminal = { reason: 'turn_setup_failed', cause: error.message } as const;
    return commit<Begun>(work, { type: 'stop', terminal, searchable: work.searchable }, async (tx) => {
      await updateTurn(tx, stored.id, claim);
      await updateSession(tx, session.id, { turn_id: stored.id });
    });
  }
}

async function open(owned: Owned, stored: StoredTurn, session: SessionRow, resolved: Resolved) {
  const first = { ...owned, turn: await turnOf(owned, stored, resolved.config) };
  requirePrices(first.turn);
  const limits = await unlessAborted(limitsOf(first), owned.signal);
  const head = await headOf(first, session);
  const source = head === undefined ? 'startup' : session.turn_id === null ? 'fork' : 'resume';
  const started = stored.delegation
    ? undefined
    : await fireHooks(part(first, 'start'), 'SessionStart', { source }, { subject: source, head });
  const config = { ...resolved.config, env: { ...resolved.config.env, ...started?.env } };
  const turn = started?.env ? await turnOf(owned, stored, config) : first.turn;
  const work = { ...owned, turn };

  const prompt = await submitPrompt(work, stored, head);
  const { model, tools, policy, skills, agents } = config;
  const names = (list: { name: string }[]) => list.map(({ name }) => name);
  const info = {
    cwd: policy.root,
    model,
    tools,
    mcp_servers: resolved.servers,
    permissionMode: policy.mode,
    skills: names(skills),
    agents: names(agents),
  };
  const warnings = source === 'fork' && config.worktree ? [FRESH_WORKTREE] : [];
  const events: SessionEvent[] = [{ type: 'started', info }, ...notices([...resolved.notices, ...warnings])];
  const { searchable } = owned;
  const objection = started?.stop ?? prompt.objection;
  if (objection !== undefined) {
    const outcome: Begun = {
      type: 'stop',
      terminal: { reason: 'hook_stopped', cause: objection },
      searchable,
    };
    return { turn, outcome, parent: null, entries: [], events };
  }

  const before = head === undefined ? undefined : await work.conversations.at(session.id, head);
  const context = [...warnings, ...(started?.context ?? [])].map((text, index) =>
    noteItem(`${turn.id}-start-${index}`, text),
  );
  const { items: ended, tasks } = await taskNotes(work, head);
  const { entries, messages } = extended(turn, before, [
    ...standingNews(turn, before?.items ?? []),
    ...ended,
    ...context,
    ...prompt.items,
  ]);
  const toolUseContext = { turnId: turn.id, agentId: stored.delegation && session.id, limits, tasks };
  const { staged } = JSON.parse(session.kept ?? '{}') as Kept;
  const outcome: Begun = { type: 'begun', messages, toolUseContext, staged, searchable };
  return { turn, outcome, parent: head ?? null, entries, events };
}

/** A workflow that was terminated has had no chance to answer its calls or withdraw its questions. */
async function headOf(work: Work, session: SessionRow): Promise<string | undefined> {
  const { head, forked_at: inherited } = session;
  if (session.turn_id !== null && session.terminal_reason === null) {
    await work.store.write((tx) => withdrawRequests(tx, work.owner));
  }
  // The calls of an inherited reply are its own session's to answer.
  if (head === null || head === inherited) return head ?? undefined;
  return closeLedger(work, head, 'Its workflow was terminated');
}

function requirePrices({ options, config }: Turn): void {
  const models = [config.model, config.fallbackModel, options.toolSummaries ? config.smallModel : undefined];
  const unpriced = models.find((id) => id !== undefined && !hasPrice(id));
  if (options.maxBudgetUsd === undefined || unpriced === undefined) return;
  throw new UserError(
    `--max-budget-usd cannot be kept, because the price of "${unpriced}" is not known. Choose another model, or bound the turn with --max-turns.`,
  );
}

async function limitsOf(work: Work): Promise<Limits> {
  const { options, config } = work.turn;
  return {
    usableTokens: usableTokensOf(await modelFor(work.turn, config.model)),
    maxTurns: options.maxTurns,
    tokenBudget: options.tokenBudget,
    maxStopVetoes:
      options.maxStopVetoes ??
      (Number(work.turn.env.CLAUDE_CODE_STOP_HOOK_BLOCK_CAP) || DEFAULT_MAX_STOP_VETOES),
    stopHooks:
      config.agentType === undefined
        ? hasHooks(work, 'Stop')
        : hasHooks(work, 'SubagentStop', config.agentType),
    notificationHooks: hasHooks(work, 'Notification'),
    stopGates: options.stopGates ?? [],
    approvalTimeoutMs: options.approvalTimeoutMs,
    structuredOutput: options.outputFormat !== undefined,
    toolSummaries: options.toolSummaries ?? false,
    stepsPerRun: options.stepsPerRun ?? DEFAULT_STEPS_PER_RUN,
  };
}

/** The prefix stays frozen unless this turn's system prompt or tools differ from the session's. */
function extended(
  turn: Turn,
  before: Conversation | undefined,
  added: Item[],
): { entries: Entry[]; messages: Messages } {
  const prefix = { system: turn.config.system, tools: [...turn.tools.values()].map(specOf) };
  const isFrozen =
    before?.system === prefix.system && JSON.stringify(before.tools) === JSON.stringify(prefix.tools);
  const snapshot = isFrozen
    ? undefined
    : snapshotOf(`${turn.id}-prefix`, before ? 'prefix' : 'start', { ...prefix, items: before?.items ?? [] });
  const entries = snapshot ? [snapshot, ...added] : added;
  const base = snapshot ?? before ?? { ...prefix, items: [] };
  const size = plus(sizeOf(base), sizeOfItems(added));
  const tokens = Math.max(size.tokens, before ? measuredTokens(before) + sizeOfItems(added).tokens : 0);
  return { entries, messages: { ...size, tokens, head: entries.at(-1)?.id ?? '' } };
}

/** What the API last counted, plus what came after; 0 if the conversation has been rewritten since. */
function measuredTokens({ items, fromSnapshot = 0 }: Conversation): number {
  const index = items.findLastIndex((item) => item.kind === 'assistant');
  const reply = items[index];
  if (reply?.kind !== 'assistant' || index < fromSnapshot) return 0;
  return promptTokensOf(reply.usage) + reply.usage.output_tokens + sizeOfItems(items.slice(index + 1)).tokens;
}
