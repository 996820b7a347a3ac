import { createHash } from 'node:crypto';
import { dirname } from 'node:path';
import type { TurnInfo } from '../../protocol/events.js';
import type { Environment } from '../../protocol/options.js';
import type { Settings } from '../../protocol/settings.js';
import { UserError } from '../../protocol/user-error.js';
import { trustOf } from '../../store/grants.js';
import { sessionDirOf } from '../../store/home.js';
import { type SessionRow, ancestorsOf } from '../../store/sessions.js';
import { loadSettings } from '../../store/settings/index.js';
import { userHomeOf } from '../../store/settings/sources.js';
import type { StoredTurn } from '../../store/turns.js';
import { commandEnv } from '../jobs/environment.js';
import { DEFAULT_MODEL, SMALL_MODEL, modelNamed } from '../model/catalogue.js';
import { modelEnvOf } from '../model/environment.js';
import {
  type Policy,
  buildPolicy,
  confinementOf,
  guardsOf,
  isToolHidden,
  narrowPolicy,
} from '../permissions/index.js';
import { statOf } from '../permissions/paths.js';
import { discoverAgents } from '../project/agents.js';
import { loadMemory, renderMemory } from '../project/memory.js';
import { discoverSkills } from '../project/skills.js';
import type { Where } from '../project/where.js';
import { createWorktree } from '../project/worktree.js';
import { toolNamesFor } from '../tools/registry.js';
import { type Owned, requireRegular } from '../work.js';
import type { Turn, TurnConfig } from './config.js';
import { systemPromptOf } from './system-prompt.js';

export interface Resolved {
  config: TurnConfig;
  servers: TurnInfo['mcp_servers'];
  notices: string[];
}

export function whereOf(
  policy: Policy,
  { env, options, config }: Pick<Turn, 'env' | 'options'> & { config: Pick<TurnConfig, 'claudeMdExcludes'> },
): Where {
  const guards = guardsOf(policy);
  const mayRead = (path: string) => guards.mayRead(path);
  return {
    root: policy.root,
    env,
    sources: options.settingSources,
    excludes: config.claudeMdExcludes,
    mayRead,
  };
}

/** The same for every turn of a session, so that a turn finds the worktree that the last one kept. */
export async function isolate(
  work: Owned,
  policy: Policy,
  env: Environment,
): Promise<Pick<TurnConfig, 'policy' | 'worktree'>> {
  requireRegular(work);
  const { sessionId, rootId } = work.owner;
  const name = `${sessionId === rootId ? 'session' : 'agent'}-${createHash('sha256').update(sessionId).digest('hex').slice(0, 10)}`;
  const worktree = await createWorktree(policy.root, name, env);
  return { worktree, policy: narrowPolicy(policy, { root: worktree.cwd }) };
}

async function requireTrust({ store }: Owned, { trust }: Settings): Promise<void> {
  const state = trust && (await trustOf(store.db, trust));
  if (!trust || state === 'trusted') return;
  const problem = state === 'changed' ? 'has changed since you trusted it' : 'is not trusted yet';
  throw new UserError(
    [
      `The configuration of ${trust.project} ${problem}. It asks for:`,
      ...trust.items.map((item) => `  ${item}`),
      'Nothing has run. To accept it, run `queryloop trust` in that folder or pass --trust. To run without it, pass --setting-sources user.',
    ].join('\n'),
  );
}

/** Reads everything that the main agent's turn depends on. Memory, skills, agents and MCP tools are fetched side by side. */
export async function resolveMain(work: Owned, stored: StoredTurn, session: SessionRow): Promise<Resolved> {
  const { options } = stored;
  const { cwd } = options;
  const given = stored.env ?? work.env;
  if (!statOf(cwd)?.isDirectory())
    throw new UserError(`The worker cannot find the folder ${cwd}. Choose another with --cwd.`);
  const settings = await loadSettings(options, given);
  await requireTrust(work, settings);
  const env = commandEnv({ ...given, ...settings.env });
  const places = {
    root: cwd,
    home: work.home,
    sessionDirs: [stored.rootId, ...(await ancestorsOf(work.store.db, session))].map((id) =>
      sessionDirOf(work.home, id),
    ),
    userHome: userHomeOf(given),
  };
  const where = whereOf(buildPolicy(settings, { ...places, readable: [] }), {
    env,
    options,
    config: settings,
  });

  if (Object.keys(settings.mcpServers).length > 0 || options.sandbox) requireRegular(work);
  const [memory, { skills, ...foundSkills }, { agents, ...foundAgents }] = await Promise.all([
    loadMemory(where),
    discoverSkills(where),
    discoverAgents(where),
  ]);
  const readable = skills.map((skill) => dirname(skill.path));
  const checkout = buildPolicy(settings, { ...places, readable });
  const { policy, worktree } = options.worktree
    ? await isolate(work, checkout, env)
    : { policy: checkout, worktree: undefined };
  if (options.sandbox)
    await (await import('../sandbox/index.js')).checkSandbox(confinementOf(policy), policy.root, env);
  const mcp = await work.mcp.list({ sessionId: stored.rootId, cwd: policy.root, env }, settings.mcpServers);

  const { hooks, mcpServers, claudeMdExcludes } = settings;
  const offered = toolNamesFor(work, options, { skills, mcpTools: mcp.tools });
  const modelEnv = modelEnvOf(given, settings.env);
  const config: TurnConfig = {
    model: modelNamed(options.model || modelEnv.ANTHROPIC_MODEL || settings.model || DEFAULT_MODEL).id,
    fallbackModel: options.fallbackModel && modelNamed(options.fallbackModel).id,
    smallModel: modelEnv.ANTHROPIC_DEFAULT_HAIKU_MODEL || SMALL_MODEL,
    projectDir: cwd,
    policy,
    worktree,
    hooks,
    mcpServers,
    claudeMdExcludes,
    env: settings.env,
    settingsEnv: settings.env,
    system: systemPromptOf(options),
    tools: offered.names.filter((name) => !isToolHidden(policy, name)),
    mcpTools: mcp.tools,
    skills,
    agents,
    instructions: {
      topic: 'instructions',
      text: renderMemory(memory.files),
      effects: [{ instructions: memory.files.map((file) => file.path) }],
    },
    depth: 0,
    startedAt: Date.now(),
  };
  const notices = [settings, memory, foundSkills, foundAgents, mcp, offered].flatMap(
    (found) => found.notices,
  );
  return { config, servers: mcp.servers, notices };
}
