import { UserError } from '../../protocol/user-error.js';
import type { Delegation, StoredTurn } from '../../store/turns.js';
import { isToolHidden, narrowPolicy } from '../permissions/index.js';
import type { AgentDefinition } from '../project/agents.js';
import { AGENT, MAX_AGENT_DEPTH } from '../tools/agent.js';
import { STRUCTURED_OUTPUT } from '../tools/structured-output.js';
import type { Owned } from '../work.js';
import type { TurnConfig } from './config.js';
import { loadTurn } from './load.js';
import { type Resolved, isolate } from './resolve.js';
import { systemPromptOf } from './system-prompt.js';

const CHANGING_TOOLS = ['Write', 'Edit', AGENT];

/** A subagent never has a tool that its parent lacks. */
function toolsOf(parent: TurnConfig, definition: AgentDefinition): string[] {
  const listed = definition.tools?.map((text) =>
    text
      .replace(/\(.*/s, '')
      .replace(/^Task$/, AGENT)
      .replace(/(__)?\*$/, ''),
  );
  const isListed = (name: string) =>
    listed?.some((entry) => entry === '' || name === entry || name.startsWith(`${entry}__`)) ?? true;
  const withheld = [
    STRUCTURED_OUTPUT,
    ...(definition.readOnly ? CHANGING_TOOLS : []),
    ...(parent.depth + 1 >= MAX_AGENT_DEPTH ? [AGENT] : []),
  ];
  return parent.tools.filter((name) => isListed(name) && !withheld.includes(name));
}

/** A subagent's turn is its parent's, narrowed by its definition. Nothing is read from the project again. */
export async function resolveSubagent(
  work: Owned,
  { options }: StoredTurn,
  delegation: Delegation,
): Promise<Resolved> {
  const parent = await loadTurn(work, delegation.parentTurnId);
  const definition = parent.config.agents.find((agent) => agent.name === delegation.agentType);
  if (!definition) throw new UserError(`There is no agent named ${delegation.agentType}.`);
  const { permissionMode: mode, disallowedTools, readOnly } = definition;
  const shared = narrowPolicy(parent.config.policy, {
    root: parent.config.policy.root,
    mode,
    disallowedTools,
    readOnly,
  });
  const { policy, worktree } = options.worktree
    ? await isolate(work, shared, parent.env)
    : { policy: shared, worktree: undefined };
  const config: TurnConfig = {
    ...parent.config,
    model: options.model ?? parent.config.model,
    policy,
    worktree,
    system: systemPromptOf({ appendSystemPrompt: options.appendSystemPrompt }, definition.prompt),
    tools: toolsOf(parent.config, definition).filter((name) => !isToolHidden(policy, name)),
    depth: parent.config.depth + 1,
    agentType: definition.name,
  };
  return { config, servers: [], notices: [] };
}
