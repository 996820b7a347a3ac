import type { Effects } from '../../protocol/content.js';
import type { Environment, TurnOptions } from '../../protocol/options.js';
import type { Settings } from '../../protocol/settings.js';
import type { Owner } from '../../store/store.js';
import type { McpToolInfo } from '../mcp/index.js';
import { type Model, modelNamed } from '../model/catalogue.js';
import { describeModel, endpointOf } from '../model/endpoint.js';
import type { Policy } from '../permissions/index.js';
import type { AgentDefinition } from '../project/agents.js';
import type { Skill } from '../project/skills.js';
import type { Worktree } from '../project/worktree.js';
import type { Guards, Tool } from '../tools/tool.js';

/** Something that the model must always know. It is told again when it changes. */
export interface Standing {
  topic: string;
  text: string;
  effects?: Effects[];
}

/** All that is resolved when a turn begins. It is stored, so a file that changes mid-turn changes no retry. */
export interface TurnConfig extends Pick<Settings, 'hooks' | 'mcpServers' | 'env' | 'claudeMdExcludes'> {
  model: string;
  fallbackModel?: string;
  smallModel: string;
  /** The settings' `env`, for model calls. Unlike `env`, it takes nothing from hooks. */
  settingsEnv?: Environment;
  /** The folder that the session started in. */
  projectDir: string;
  /** Its `root` is the workspace: the project, or a worktree of it. */
  policy: Policy;
  worktree?: Worktree;
  system: string;
  /** The names of the tools that are offered. */
  tools: string[];
  mcpTools: McpToolInfo[];
  skills: Skill[];
  agents: AgentDefinition[];
  /** Instruction files, kept so that a subagent need not look for them again. */
  instructions: Standing;
  /** 0 for the main agent. */
  depth: number;
  agentType?: string;
  /** When the main agent's turn began. */
  startedAt: number;
}

/** A turn, ready for use in this process. */
export interface Turn {
  id: string;
  owner: Owner;
  options: TurnOptions & { cwd: string };
  config: TurnConfig;
  sessionDir: string;
  /** With the model's credentials. */
  modelEnv: Environment;
  /** Without them: for commands, hooks and MCP servers. */
  env: Environment;
  guards: Guards;
  tools: ReadonlyMap<string, Tool>;
}

/** A model's limits. Where there is no usable key, the model call is what says so: by then the prompt is stored. */
export async function modelFor(
  { modelEnv, options }: Pick<Turn, 'modelEnv' | 'options'>,
  name: string,
): Promise<Model> {
  const model = await Promise.resolve()
    .then(() => describeModel(endpointOf(modelEnv), name))
    .catch(() => modelNamed(name));
  return { ...model, windowTokens: options.contextWindow ?? model.windowTokens };
}
