import { commit, part, recorded } from '../journal.js';
import { type Call, targetsOf } from '../permissions/index.js';
import type { Work } from '../work.js';

/** Notes the files that a command leads to at the time that a person is shown it. */
export async function noteTargets(work: Work, call: Call): Promise<void> {
  if (call.access.type !== 'command') return;
  const targets = await targetsOf(work.turn.config.policy, call);
  await commit(
    part(work, 'targets'),
    targets.map(({ real }) => real),
  );
}

/**
 * A file that an approved command has come to lead to, through a link or because the shell has left the folder that
 * was shown. A glob's new matches are no such file: the person approved the glob.
 */
export async function movedTarget(work: Work, call: Call, shownCwd: string): Promise<string | undefined> {
  const shown = await recorded<string[]>(part(work, 'targets'));
  if (!shown) return undefined;
  const targets = await targetsOf(work.turn.config.policy, call);
  return targets.find(
    ({ written, real }) => !shown.includes(real) && (real !== written || call.cwd !== shownCwd),
  )?.real;
}
