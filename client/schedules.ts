import { randomBytes } from 'node:crypto';
import type { ScheduleDescription, ScheduleHandle, ScheduleSpec } from '@temporalio/client';
import type { Environment, TurnOptions } from '../protocol/options.js';
import {
  type LoopInput,
  WORKFLOW_TASK_TIMEOUT_MS,
  WORKFLOW_TYPE,
  checkPrompt,
  titleOf,
} from '../protocol/session.js';
import { asSummary, oneLine } from '../protocol/text.js';
import { UsageError, UserError, messageOf } from '../protocol/user-error.js';
import { loadSettings } from '../store/settings/index.js';
import { createTemplate, deleteTemplates, listTemplates } from '../store/templates.js';
import { readTurn, withdrawTurn } from '../store/turns.js';
import { taskQueueOf } from '../worker/launch.js';
import { type Link, callTemporal, reach, unlessNotFound } from './link.js';

/** What a firing does while the last one's session still runs or waits. */
const OVERLAP = { skip: 'SKIP', queue: 'BUFFER_ONE', interrupt: 'CANCEL_OTHER', allow: 'ALLOW_ALL' } as const;
export type Overlap = keyof typeof OVERLAP;

const MIN_INTERVAL_MS = 1_000;

export interface NewSchedule {
  name: string;
  prompt: string;
  options: TurnOptions & { cwd: string };
  spec: Pick<ScheduleSpec, 'cronExpressions' | 'timezone'> & { intervals?: { every: number }[] };
  /** The spec in the user's words. Temporal keeps only its own form. */
  when: string;
  overlap: Overlap;
}

/** A schedule as `schedule ls --json` prints it. */
export interface Schedule {
  name: string;
  when: string;
  overlap: string;
  prompt: string;
  cwd: string;
  paused: boolean;
  next_at?: string;
  /** The sessions of the last few firings, newest first. */
  sessions: string[];
}

function check({ name, prompt, spec }: NewSchedule): void {
  // With the time of a firing added, it must make a session's id.
  if (!/^[A-Za-z0-9][\w.-]{0,79}$/.test(name)) {
    throw new UsageError(
      'A schedule\'s name comes before its prompt, and has at most 80 letters, digits and characters of "_.-".',
    );
  }
  if (spec.intervals?.some(({ every }) => every % MIN_INTERVAL_MS !== 0))
    throw new UsageError('--every takes a whole number of seconds.');
  checkPrompt(prompt);
}

async function requireKey({ options }: NewSchedule, env: Environment): Promise<void> {
  const sources = [env, (await loadSettings(options, env)).env];
  if (sources.some((source) => source.ANTHROPIC_API_KEY?.trim() || source.ANTHROPIC_AUTH_TOKEN?.trim()))
    return;
  throw new UserError(
    "There is no API key, so every firing would fail. Export ANTHROPIC_API_KEY first: the schedule keeps this shell's environment.",
  );
}

function refusal({ name, when }: NewSchedule): (error: unknown) => never {
  return (error) => {
    if (error instanceof Error && error.name === 'ScheduleAlreadyRunning')
      throw new UserError(`The schedule ${name} exists already. Remove it first, or choose another name.`);
    // The SDK turns the server's complaint about a spec into a TypeError.
    if (!(error instanceof TypeError)) throw error;
    throw new UsageError(`Temporal does not take "${oneLine(when, 100)}": ${messageOf(error)}`);
  };
}

/** The prompt, options and environment go to the store. Temporal gets only their id. */
export async function createSchedule(link: Link, schedule: NewSchedule): Promise<Schedule> {
  check(schedule);
  const { name, prompt, options, spec, when, overlap } = schedule;
  const env = (await reach(link)).service.embedded ? link.env : undefined;
  if (env) await requireKey(schedule, env);
  const title = titleOf(prompt, link.env);
  const id = `t${randomBytes(9).toString('hex')}`;
  await link.store.write((tx) => createTemplate(tx, name, { id, prompt, options, env }));
  try {
    await callTemporal(link, ({ client }) =>
      client.schedule
        .create({
          scheduleId: name,
          spec,
          memo: { when },
          // Firings that were missed while the stack was down would all start at once if they may overlap.
          policies: {
            overlap: OVERLAP[overlap],
            catchupWindow: overlap === 'allow' ? '1 minute' : '365 days',
          },
          action: {
            type: 'startWorkflow',
            workflowType: WORKFLOW_TYPE,
            workflowId: name,
            taskQueue: taskQueueOf(link.env),
            args: [{ title, templateId: id } satisfies LoopInput],
            workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
            staticSummary: asSummary(title),
          },
        })
        .catch(refusal(schedule)),
    );
  } catch (error) {
    await link.store.write((tx) => withdrawTurn(tx, id));
    throw error;
  }
  // An earlier schedule of this name may have been deleted in Temporal UI.
  await link.store.write((tx) => deleteTemplates(tx, name, id));
  const created = await readSchedule(link, { id, name });
  if (created?.next_at !== undefined) return created;
  await removeSchedule(link, name);
  throw new UsageError(`"${oneLine(when, 100)}" names no time to come.`);
}

/** Undefined if Temporal has no schedule of ours by that name. */
function withSchedule<T>(
  link: Link,
  name: string,
  use: (found: ScheduleDescription, handle: ScheduleHandle) => Promise<T>,
): Promise<T | undefined> {
  return callTemporal(link, async ({ client }) => {
    const handle = client.schedule.getHandle(name);
    const found = await handle.describe();
    return found.action.workflowType === WORKFLOW_TYPE ? use(found, handle) : undefined;
  }).catch(unlessNotFound);
}

async function readSchedule(link: Link, { id, name }: { id: string; name: string }) {
  const template = await readTurn(link.store.db, id);
  if (!template) return undefined;
  return withSchedule<Schedule>(link, name, async ({ memo, policies, state, info }) => ({
    name,
    when: String(memo?.when),
    overlap: Object.entries(OVERLAP).find(([, policy]) => policy === policies.overlap)?.[0] ?? 'other',
    prompt: template.prompt,
    cwd: template.options.cwd,
    paused: state.paused,
    next_at: state.paused ? undefined : info.nextActionTimes[0]?.toISOString(),
    sessions: info.recentActions.map(({ action }) => action.workflow.workflowId).reverse(),
  }));
}

export async function listSchedules(link: Link): Promise<Schedule[]> {
  const templates = await listTemplates(link.store.db);
  const found = await Promise.all(templates.map((template) => readSchedule(link, template)));
  return found.filter((schedule) => schedule !== undefined);
}

/** Sessions that it has started go on. */
export async function removeSchedule(link: Link, name: string): Promise<void> {
  const wasActive = await withSchedule(link, name, (_found, handle) => handle.delete().then(() => true));
  const wasStored = await link.store.write((tx) => deleteTemplates(tx, name));
  if (!wasActive && !wasStored)
    throw new UserError(`There is no schedule ${oneLine(name, 100)}. \`queryloop schedule ls\` lists them.`);
}
