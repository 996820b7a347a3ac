import { basename } from 'node:path';
import type { SessionStatus } from '../../../protocol/session.js';
import { oneLine, plural, printable } from '../../../protocol/text.js';
import { stackStatus } from '../../../worker/launch.js';
import { linkTo, openLink } from '../../link.js';
import { type SessionSummary, readSummaries } from '../../list-sessions.js';
import { deleteWhole } from '../../remove-session.js';
import { type Replayed, replayRuns } from '../../replay-session.js';
import { detailsOf, readStory } from '../../show-session.js';
import { EXIT } from '../exit.js';
import { describeUsage } from '../progress.js';
import { howToAnswer } from '../request-view.js';
import { printTable } from '../table.js';
import { formatCount, formatDollars, formatDuration, print, printJson, say } from '../terminal.js';
import { Timeline } from '../timeline.js';

const LINK = { onProgress: say };
/** About a screenful. JSON has no default limit. */
const DEFAULT_ROWS = 30;
const MAX_TITLE_CHARS = 60;

function stateOf({ status, terminal_reason: reason }: SessionSummary): string {
  return reason ?? status;
}

interface ListFlags {
  json?: boolean;
  status?: SessionStatus;
  cwd?: string;
  limit?: number;
  all?: boolean;
}

export async function list({ json, status, cwd, limit, all }: ListFlags): Promise<void> {
  const link = await openLink(LINK);
  const filter = { status, cwd, limit };
  if (json) return printJson(await readSummaries(link, filter));
  const shown = all ? undefined : (limit ?? DEFAULT_ROWS);
  const sessions = await readSummaries(link, { ...filter, limit: shown && shown + 1 });
  if (sessions.length === 0) return print('No sessions.');
  printTable(
    ['SESSION', 'STATUS', 'ACTIVE', 'COST', 'FOLDER', 'PROMPT'],
    sessions
      .slice(0, shown)
      .map((session) => [
        session.session_id,
        stateOf(session),
        `${formatDuration(Date.now() - Date.parse(session.updated_at))} ago`,
        formatDollars(session.total_cost_usd),
        oneLine(basename(session.cwd), MAX_TITLE_CHARS),
        oneLine(session.title, MAX_TITLE_CHARS),
      ]),
  );
  if (sessions.length > (shown ?? Infinity)) say('There are older ones. Add --all to see them.');
}

function tally(names: string[]): string {
  const countOf = (name: string) => formatCount(names.filter((each) => each === name).length);
  return [...new Set(names)].map((name) => `${name} × ${countOf(name)}`).join(', ');
}

export async function show(id: string, { json, transcript }: { json?: boolean; transcript?: boolean }) {
  const link = await openLink(LINK);
  const story = await readStory(link, id);
  if (json) return printJson(detailsOf(story));
  const { details } = story;
  const fields = [
    ['Session', id],
    ['Status', stateOf(details)],
    ['Folder', oneLine(details.cwd, Infinity)],
    ['Fork of', details.forked_from],
    ['Total', `${describeUsage(details.usage)} · ${formatDollars(details.total_cost_usd)}`],
    ['Transitions', tally(details.transitions)],
    ['UI', linkTo(await stackStatus(link.env), id)],
  ] as const;
  const sections = [
    fields.flatMap(([name, value]) => (value ? [`${name.padEnd(11)}  ${value}`] : [])),
    new Timeline(story, transcript ? 'transcript' : 'brief').lines(),
    details.subagents.map(
      (agent) =>
        `Subagent ${agent.session_id} · ${stateOf(agent)} · ${oneLine(agent.title, MAX_TITLE_CHARS)}`,
    ),
    details.waiting.map((request) => `Waiting: ${oneLine(request.label, 200)}\n${howToAnswer(request)}`),
    details.status === 'completed' && details.result && !transcript ? [printable(details.result)] : [],
  ];
  print(sections.flatMap((lines) => (lines.length > 0 ? [lines.join('\n')] : [])).join('\n\n'));
}

function describeRun({ workflow_id: workflow, run_id: run, events, divergence }: Replayed): string {
  const name = `${workflow}, run ${run}: ${formatCount(events)} events`;
  if (!divergence) return `✓ ${name}`;
  const recorded = divergence.recorded.map((summary) => oneLine(summary, 200)).join('; ');
  return [
    `✗ ${name}`,
    `  It diverges at event ${divergence.event_id}${recorded && `, after which the history has: ${recorded}`}`,
    `  ${oneLine(divergence.cause, 1_000)}`,
  ].join('\n');
}

export async function replay(id: string, { json }: { json?: boolean }): Promise<void> {
  const runs: Replayed[] = [];
  for await (const run of replayRuns(await openLink(LINK), id)) {
    runs.push(run);
    if (!json) print(describeRun(run));
  }
  const diverged = runs.filter((run) => run.divergence).length;
  if (json) printJson(runs);
  else print(`${plural(runs.length, 'run')} replayed; ${diverged || 'none'} diverged.`);
  process.exitCode = diverged > 0 ? EXIT.failed : EXIT.ok;
}

export async function remove(ids: string[], flags: { force?: boolean }): Promise<void> {
  const link = await openLink(LINK);
  for (const id of new Set(ids)) {
    const { hasForks } = await deleteWhole(link, id, flags);
    say(`Removed ${id}.${hasForks ? ' What its forks need stays until they are removed too.' : ''}`);
  }
  if (link.env.TEMPORAL_ADDRESS)
    say('A worker with another QUERYLOOP_HOME keeps its files under sessions/ there. Delete those yourself.');
}
