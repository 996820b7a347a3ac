import { UserError } from '../../protocol/user-error.js';
import { sessionDirOf } from '../../store/home.js';
import { type StoredTurn, ownerOf, readTurn } from '../../store/turns.js';
import { commandEnv } from '../jobs/environment.js';
import { modelEnvOf } from '../model/environment.js';
import { guardsOf } from '../permissions/index.js';
import { toolsFor } from '../tools/registry.js';
import type { Services } from '../work.js';
import type { Turn, TurnConfig } from './config.js';

export async function turnOf(services: Services, stored: StoredTurn, config: TurnConfig): Promise<Turn> {
  const given = stored.env ?? services.env;
  const base = {
    id: stored.id,
    owner: ownerOf(stored),
    options: stored.options,
    config,
    sessionDir: sessionDirOf(services.home, stored.rootId),
    modelEnv: modelEnvOf(given, config.settingsEnv),
    env: commandEnv({ ...given, ...config.env }),
    guards: guardsOf(config.policy),
  };
  const offered = (await toolsFor(services, base)).filter((tool) => config.tools.includes(tool.name));
  return { ...base, tools: new Map(offered.map((tool) => [tool.name, tool])) };
}

/** A turn that has begun. */
export async function loadTurn(services: Services, id: string): Promise<Turn> {
  const cached = services.turns.get(id);
  if (cached) return cached;
  const stored = await readTurn(services.store.db, id);
  if (!stored?.config)
    throw new UserError('The turn is not in the store. Its session may have been removed.');
  const turn = await turnOf(services, stored, stored.config as TurnConfig);
  services.turns.set(id, turn);
  return turn;
}
