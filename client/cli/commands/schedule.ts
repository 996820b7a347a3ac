import { oneLine } from '../../../protocol/text.js';
import { UsageError, UserError } from '../../../protocol/user-error.js';
import { taskQueueOf } from '../../../worker/launch.js';
import { missingWorker } from '../../health.js';
import { openLink } from '../../link.js';
import { realFolder } from '../../options.js';
import {
  type NewSchedule,
  type Overlap,
  createSchedule,
  listSchedules,
  removeSchedule,
} from '../../schedules.js';
import { trust, trustNeeded } from '../../trust.js';
import type { TurnFlags } from '../define/turn-flags.js';
import { UNITS_MS } from '../define/values.js';
import { readPrompt } from '../read-prompt.js';
import { printTable } from '../table.js';
import { formatTime, isInteractive, print, printJson, say } from '../terminal.js';
import { optionsFromFlags } from '../turn-options.js';
import { offerTrust } from './trust.js';

const LINK = { onProgress: say };
const MAX_PROMPT_CHARS = 60;

interface CreateFlags extends TurnFlags {
  cron?: string;
  every?: number;
  timezone?: string;
  overlap: Overlap;
}

function timingOf({ cron, every, timezone: given }: CreateFlags): Pick<NewSchedule, 'spec' | 'when'> {
  if (every !== undefined)
    return { spec: { intervals: [{ every }] }, when: `every ${formatInterval(every)}` };
  if (!cron) throw new UsageError('Say when it runs, as in --cron "0 3 * * *" or --every 6h.');
  const timezone = given ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { spec: { cronExpressions: [cron], timezone }, when: `${cron} (${timezone})` };
}

/** In the largest unit that it is a whole number of. */
function formatInterval(ms: number): string {
  const [unit = '', size = 1] = Object.entries(UNITS_MS).findLast(([, each]) => ms % each === 0) ?? [];
  return `${ms / size}${unit}`;
}

export async function create(name: string, argument: string | undefined, flags: CreateFlags): Promise<void> {
  const timing = timingOf(flags);
  const options = { ...optionsFromFlags(flags), cwd: await realFolder(flags.cwd ?? '.') };
  const prompt = (await readPrompt(argument, 'required')) ?? '';
  const link = await openLink(LINK);
  if (isInteractive() && !flags.trust) await offerTrust(link, options);
  // Broken settings and missing trust are named now, not at three in the morning.
  const needed = await trustNeeded(link, options);
  if (needed && flags.trust) await trust(link, needed.request);
  else if (needed && needed.state !== 'trusted')
    throw new UserError(
      `The configuration of ${needed.request.project} is not trusted, so every firing would stop. Run \`queryloop trust\` there, or pass --trust or --setting-sources user.`,
    );
  const { next_at: next = '' } = await createSchedule(link, {
    name,
    prompt,
    options,
    ...timing,
    overlap: flags.overlap,
  });
  say(`Created ${name}. It first runs at ${formatTime(Date.parse(next))}.`);
  const missing = await missingWorker(link, taskQueueOf(link.env));
  if (missing !== undefined) say(missing);
}

export async function list({ json }: { json?: boolean }): Promise<void> {
  const schedules = await listSchedules(await openLink(LINK));
  if (json) return printJson(schedules);
  if (schedules.length === 0) return print('No schedules.');
  printTable(
    ['NAME', 'WHEN', 'OVERLAP', 'NEXT', 'LAST SESSION', 'PROMPT'],
    schedules.map(({ name, when, overlap, next_at: next, paused, sessions, prompt }) =>
      [
        name,
        when,
        overlap,
        next === undefined ? (paused ? 'paused' : 'never') : formatTime(Date.parse(next)),
        sessions[0] ?? '-',
        oneLine(prompt, MAX_PROMPT_CHARS),
      ].map((cell) => oneLine(cell, 200)),
    ),
  );
}

export async function remove(name: string): Promise<void> {
  await removeSchedule(await openLink(LINK), name);
  say(`Removed ${name}. Its sessions stay.`);
}
