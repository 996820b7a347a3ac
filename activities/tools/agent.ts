import { z } from 'zod';
import { Effort } from '../../protocol/options.js';
import { titleOf } from '../../protocol/session.js';
import type { Store } from '../../store/index.js';
import { withdrawRequests } from '../../store/requests.js';
import type { Db } from '../../store/schema.js';
import { createSession } from '../../store/sessions.js';
import { countDelegated, createTurn, ownerOf, readTurn } from '../../store/turns.js';
import { modelNamed } from '../model/catalogue.js';
import type { Turn } from '../turn/config.js';
import type { Work } from '../work.js';
import { type Tool, type ToolOutput, failure } from './tool.js';

export const AGENT = 'Agent';
/** A subagent's subagent starts none of its own. */
export const MAX_AGENT_DEPTH = 2;
const MAX_AGENTS_PER_TURN = 500;
const DEFAULT_TYPE = 'general-purpose';

const schema = z.object({
  description: z.string().describe('The task in a few words.'),
  prompt: z.string().regex(/\S/),
  subagent_type: z.string().optional().describe(`Default ${DEFAULT_TYPE}.`),
  model: z.string().min(1).optional().describe('opus, sonnet or haiku. Default: yours.'),
  effort: Effort.optional(),
  isolation: z
    .literal('worktree')
    .optional()
    .describe('Work in a git worktree of its own, made from the last commit.'),
});
type Input = z.infer<typeof schema>;

/** Names both the subagent's session and its one turn. */
export function subagentIdOf(callId: string): string {
  return `agent-${callId}`;
}

async function reportOf(store: Store, callId: string): Promise<ToolOutput | undefined> {
  const child = await readTurn(store.db, subagentIdOf(callId));
  if (!child) return undefined;
  const { result } = child;
  if (!result) {
    await store.write((tx) => withdrawRequests(tx, ownerOf(child)));
    return failure('The subagent was ended before it reported. Check what it may have changed.');
  }
  const [why] = result.errors ?? [];
  const lines = [
    why !== undefined && `The subagent did not finish (${result.terminal_reason}). ${why}`,
    result.result !== why && result.result,
    result.worktree &&
      `Its changes are in the worktree ${result.worktree.path}, on the branch ${result.worktree.branch}. They are not merged.`,
  ];
  return { content: lines.filter(Boolean).join('\n\n'), isError: result.is_error };
}

/** The workflow runs the subagent as a child. `run` then collects its report, which is all that the parent sees. */
export function agentTool(store: Store, { config, owner }: Pick<Turn, 'config' | 'owner'>): Tool<Input> {
  return {
    name: AGENT,
    description:
      'Hands a task to a subagent, which works in a fresh context and returns only its report. Use it for broad searches and for independent parts of a large task. It knows nothing of this conversation, so put all that it needs in the prompt. Several calls in one reply run at once: give each its own files, or a worktree.',
    schema,
    pace: 'quick',
    afterCrash: 'rerun',
    isConcurrencySafe: () => true,
    access: (input) => ({ type: 'named', name: input.subagent_type ?? DEFAULT_TYPE }),
    label: (input) => input.description,
    async check({ subagent_type: type = DEFAULT_TYPE }) {
      const names = config.agents.map((agent) => agent.name);
      if (!names.includes(type))
        return `There is no subagent_type "${type}". Choose among: ${names.join(', ')}.`;
      const started = await countDelegated(store.db, owner.rootId, config.startedAt);
      return started < MAX_AGENTS_PER_TURN
        ? undefined
        : `This turn has started its ${MAX_AGENTS_PER_TURN} subagents. Do the rest yourself.`;
    },
    run: async (_input, { key }) => (await reportOf(store, key)) ?? failure('The subagent did not start.'),
    abandon: (_input, { key }) => reportOf(store, key),
  };
}

/** Stores the subagent's session and prompt. What only the main agent does is left out of its options. */
export async function storeSubagent(tx: Db, work: Work, given: unknown, toolUseId: string): Promise<void> {
  const { turn, owner, taskQueue } = work;
  const input = schema.parse(given);
  const agentType = input.subagent_type ?? DEFAULT_TYPE;
  const definition = turn.config.agents.find((agent) => agent.name === agentType);
  const {
    stopGates: _gates,
    outputFormat: _format,
    tokenBudget: _budget,
    toolSummaries: _labels,
    ...inherited
  } = turn.options;
  const model = input.model ?? definition?.model ?? 'inherit';
  const limits = [definition?.maxTurns, inherited.maxTurns].filter((limit) => limit !== undefined);
  const options = {
    ...inherited,
    model: model === 'inherit' ? turn.config.model : modelNamed(model).id,
    effort: input.effort ?? definition?.effort ?? inherited.effort,
    maxTurns: limits.length > 0 ? Math.min(...limits) : undefined,
    worktree: (input.isolation ?? definition?.isolation) === 'worktree',
  };
  const id = subagentIdOf(work.key);
  const { rootId, rootTurnId } = owner;
  // Only an environment that came with the prompt: a worker's own stays out of the store.
  const env = (await readTurn(tx, turn.id))?.env;
  await createSession(tx, {
    id,
    rootId,
    title: titleOf(input.description, turn.modelEnv),
    cwd: turn.config.policy.root,
    taskQueue,
  });
  await createTurn(tx, {
    id,
    sessionId: id,
    rootId,
    prompt: input.prompt,
    options,
    env,
    delegation: { parentTurnId: turn.id, rootTurnId, toolUseId, agentType },
  });
}
