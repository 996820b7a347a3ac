import type { Item, UserItem } from '../../protocol/log.js';
import { renderSkills } from '../project/skills.js';
import { AGENT } from '../tools/agent.js';
import type { Standing, Turn } from './config.js';
import { reminder } from './system-prompt.js';

function environmentOf({ config, options }: Turn): Standing {
  const { policy, worktree } = config;
  const lines = [
    `Workspace, and the shell's folder: ${policy.root}`,
    worktree && `It is a git worktree on the branch ${worktree.branch}. Change files only inside it.`,
    policy.additionalDirectories.length > 0 &&
      `Other folders that you may use: ${policy.additionalDirectories.join(', ')}`,
    `Platform: ${process.platform}. Date: ${new Date(config.startedAt).toISOString().slice(0, 10)} (UTC).`,
    policy.mode === 'plan' && 'Plan mode is on: change nothing. Investigate, then answer with a plan.',
    policy.mode === 'dontAsk' && 'Nobody can be asked: a call that needs approval is denied.',
    options.sandbox && 'Commands run in a sandbox, which limits their writes and their network.',
    config.tools.includes('Bash') &&
      'Your turn does not end while a background command runs: stop servers with TaskStop before you answer.',
  ];
  return { topic: 'environment', text: lines.filter(Boolean).join('\n'), effects: [{ cwd: policy.root }] };
}

function standingOf(turn: Turn): Standing[] {
  const { agents, skills, instructions, tools } = turn.config;
  const agentList = [
    'Values of subagent_type for the Agent tool:',
    ...agents.map((agent) => `- ${agent.name}: ${agent.description}`),
  ];
  return [
    environmentOf(turn),
    { topic: 'agents', text: tools.includes(AGENT) ? agentList.join('\n') : '' },
    { topic: 'skills', text: tools.includes('Skill') ? renderSkills(skills) : '' },
    instructions,
  ];
}

/** What has changed since the model was last told. It is appended, so the prefix stays as it is. */
export function standingNews(turn: Turn, items: readonly Item[]): UserItem[] {
  return standingOf(turn).flatMap(({ topic, text: given, effects }) => {
    const told = items.findLast((item): item is UserItem => item.kind === 'user' && item.topic === topic);
    const text = reminder(given || `The ${topic} given earlier no longer apply.`);
    if (told ? told.text === text : given === '') return [];
    return [{ kind: 'user', id: `${turn.id}-${topic}`, origin: 'standing', topic, text, effects }];
  });
}
