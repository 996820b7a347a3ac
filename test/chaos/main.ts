// npm run chaos -- [--seed TEXT] [--lanes N] [--only PATTERN]
import '../support/scrub-env.js';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { noPostgres, startPostgres } from '../support/postgres.js';
import { CHECKS, faultsOf } from './checks.js';
import * as trials from './trials.js';

/** For each kind of fault, the boundaries are dealt out among this many sessions. */
const HANDS = 4;
const RANDOM_SESSIONS = 6;
const RANDOM_KILLS_A_SESSION = 16;
const POSTGRES_SESSIONS = 4;
const MIN_KILLS = 300;

const { seed, lanes, only } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    // A lane mostly waits for a timeout.
    lanes: { type: 'string', default: String(Math.min(16, 4 * availableParallelism())) },
    only: { type: 'string', default: '' },
  },
}).values;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Sessions to run, each with the boundaries at which it must be struck. */
function planOf(boundaries, postgres) {
  const some = (count, ...salt) => trials.sample(boundaries, count, [seed, ...salt].join());
  const dealt = (hand) => some(Infinity).filter((_, index) => index % HANDS === hand);
  const sessions = (kind, count, targetsOf, run) =>
    times(count, (index) => ({ kind, targets: targetsOf(index), run }));
  return [
    ...Object.entries(trials.VICTIMS).flatMap(([victim, roles]) =>
      sessions(`kill ${victim} at every boundary`, HANDS, dealt, (at) => trials.killAt(at, roles)),
    ),
    ...sessions(
      'kill at random moments',
      RANDOM_SESSIONS,
      (index) => some(RANDOM_KILLS_A_SESSION, 'random', index),
      (at) => trials.killAfter(at, [seed, ...at].join()),
    ),
    ...sessions('freeze the worker at every boundary', HANDS, dealt, trials.freezeAt),
    ...sessions('fill the disk at every boundary', HANDS, dealt, trials.fillDiskAt),
    ...sessions(
      'lose one of two workers on Postgres',
      POSTGRES_SESSIONS,
      (index) => some(1, 'postgres', index),
      ([at]) => postgres && trials.loseOneOfTwo(postgres, at),
    ),
  ].filter(({ kind }) => new RegExp(only).test(kind));
}

function tally(table, kind, run, faults) {
  const row = (table[kind] ??= {});
  const counts = Object.keys(CHECKS).map((name) => [name, faults[name]?.length ?? 0]);
  for (const [name, count] of [['sessions', 1], ['blows', run.struck.length], ...counts])
    row[name] = (row[name] ?? 0) + count;
}

function fail(what, details) {
  process.exitCode = 1;
  console.error(`FAILED ${what}\n${JSON.stringify(details, null, 2)}`);
}

const [calm, planted] = await Promise.all([trials.trial(), trials.plantFaults()]);
if (!calm.transcript.at(-1).startsWith('completed')) throw new Error(calm.transcript.join('\n'));
const table = {};
const noticed = faultsOf(planted, calm);
tally(table, 'planted faults (must not be 0)', planted, noticed);
if (Object.keys(CHECKS).some((name) => !noticed[name])) fail('to notice every planted fault', noticed);

const postgres = noPostgres()[0] ? undefined : await startPostgres();
const queue = planOf(calm.boundaries, postgres).values();
let kills = 0;
async function lane() {
  for (const { kind, targets, run: start } of queue) {
    const run = await start(targets).catch((error) => fail(kind, error.message) ?? null);
    if (run === null) continue;
    console.error(`${kind}: ${run ? `${run.struck.length} blows` : 'SKIPPED, as this machine cannot'}`);
    if (!run) continue;
    const faults = faultsOf(run, calm);
    const missed = targets.filter((boundary) => !run.boundaries.includes(boundary));
    if (Object.keys(faults).length + missed.length > 0) fail(kind, { ...faults, missed, struck: run.struck });
    if (/^(kill|lose)/.test(kind)) kills += run.struck.length;
    tally(table, kind, run, faults);
  }
}
await Promise.all(times(Number(lanes), lane)).finally(() => postgres?.stop());

if (only === '' && kills < MIN_KILLS) fail(`to make ${MIN_KILLS} kills`, { kills });
console.table(table);
const outcome = process.exitCode ? 'FAILED' : 'passed';
console.log(
  `Seed ${seed}: ${calm.boundaries.length} boundaries, ${kills} kills, ${Math.round(process.uptime())} s, ${outcome}.`,
);
