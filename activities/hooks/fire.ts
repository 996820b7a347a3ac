import type { HookEvent } from '../../protocol/settings.js';
import { publish } from '../../store/events.js';
import { claim, readJournal, settle } from '../../store/journal.js';
import { thisMachine } from '../jobs/machine.js';
import { commit, notices, recorded } from '../journal.js';
import { type Call, isCoveredBy, matchesRule } from '../permissions/index.js';
import { statOf } from '../permissions/paths.js';
import { type Work, requireRegular } from '../work.js';
import { matchingHooks, runHooks } from './run-hooks.js';
import { writeTranscript } from './transcript.js';
import type { Hook, HookContext, HookFields, HookInput, HookOutcome } from './types.js';

const SILENCE: HookOutcome = { blocks: [], failures: [], allowRules: [], context: [], notices: [] };

export interface Firing {
  /** What matchers test. */
  subject?: string;
  /** How far the transcript should go. */
  head: string | undefined;
  /** For the tool events. */
  call?: Call;
}

export function hasHooks({ turn, hooks }: Work, event: HookEvent, subject?: string): boolean {
  return matchingHooks(turn.config.hooks, hooks, event, subject).length > 0;
}

function startHooksOf({ turn }: Work): HookContext['startHooks'] {
  return matchingHooks(turn.config.hooks, {}, 'SessionStart').filter((hook) => hook.type === 'command');
}

function journalOf({ store, owner: { rootId } }: Work): HookContext['journal'] {
  return {
    claim: (key) =>
      store.write(async (tx) => {
        if (await claim(tx, { rootId, key }, thisMachine())) return { first: true, machine: thisMachine() };
        const { intent: machine, outcome } = await readJournal<unknown, string>(tx, { rootId, key });
        return { first: false, machine, outcome };
      }),
    async settle(key, outcome) {
      await store.write((tx) => settle(tx, { rootId, key }, outcome));
    },
  };
}

/** A call is screened by its own activity and by the one that gathers a reply's questions, maybe at the same time. */
const underWay = new Map<string, Promise<HookOutcome>>();

/** Runs an event's hooks once under the attempt's key, and tells followers of their notices. With none, it does nothing. */
export async function fireHooks<Event extends HookEvent>(
  work: Work,
  event: Event,
  fields: HookFields[Event],
  firing: Firing,
): Promise<HookOutcome> {
  const hooks = matchingHooks(work.turn.config.hooks, work.hooks, event, firing.subject);
  if (hooks.length === 0 && (event !== 'SessionStart' || startHooksOf(work).length === 0)) return SILENCE;
  const earlier = await recorded<HookOutcome>(work);
  if (earlier) return earlier;
  requireRegular(work);
  const id = `${work.turn.sessionDir}/${work.key}`;
  const outcome =
    underWay.get(id) ??
    fire(work, hooks, { hook_event_name: event, ...fields }, firing).finally(() => underWay.delete(id));
  underWay.set(id, outcome);
  return outcome;
}

/** Scripts compare `file_path` as text, and count on it being absolute and free of `..`. */
function toolInputOf({ input, access }: Call): unknown {
  const namesFile = 'path' in access && typeof input === 'object' && input !== null && 'file_path' in input;
  return namesFile ? { ...input, file_path: access.path } : input;
}

async function fire(work: Work, hooks: Hook[], fields: object, { head, call }: Firing): Promise<HookOutcome> {
  const { turn, owner, key, signal } = work;
  const { config } = turn;
  const cwd = call && statOf(call.cwd)?.isDirectory() ? call.cwd : config.policy.root;
  const input = {
    session_id: owner.rootId,
    transcript_path: await writeTranscript(work, head),
    cwd,
    permission_mode: config.policy.mode,
    model: config.model,
    ...(config.agentType !== undefined && { agent_id: owner.sessionId, agent_type: config.agentType }),
    ...fields,
    ...(call && { tool_input: toolInputOf(call) }),
  } as HookInput;
  const outcome = await runHooks(hooks, input, {
    key,
    signal,
    cwd,
    root: config.policy.root,
    sessionDir: turn.sessionDir,
    projectDir: config.projectDir,
    env: turn.env,
    startHooks: startHooksOf(work),
    matchesRule: async (rule) => call !== undefined && matchesRule(config.policy, rule, call),
    isCoveredBy: async (rules) => call !== undefined && isCoveredBy(config.policy, rules, call),
    journal: journalOf(work),
  });
  const told = notices([...outcome.failures, ...outcome.notices]);
  return commit(work, outcome, async (tx) => told.length > 0 && publish(tx, owner, told));
}
