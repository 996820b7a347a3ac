import { mkdirSync, writeFileSync } from 'node:fs';
import { appendFile, readFile, rm } from 'node:fs/promises';
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { startPostgres } from '../../support/postgres.js';
import { bash } from '../agent.js';
import { MB, peakBytes, range, repeat } from '../measure.js';
import { count } from '../report.js';

const GROWTH = 10;
const FILES_PER_FOLDER = 100;
const LOG_LINE = `${'INFO request served in 12 ms'.padEnd(99, ' .')}\n`;

const oneCall = (call) => ({ steps: [[call]] });
const inputsOf = (large, unit) => `${count(large / GROWTH)} → ${count(large)} ${unit}`;

/** A whole turn, once through each way in. `plan` is a function where each turn needs its own. */
async function bothWays(agent, plan, { options, flags } = {}) {
  const fresh = () => (typeof plan === 'function' ? plan() : plan);
  const library = (await agent.run(await fresh(), options)).ms;
  return { library, cli: (await agent.runCli(await fresh(), flags)).ms };
}

async function bothSizes(agent, large, measure) {
  return {
    small: await measure(large / GROWTH),
    large: await measure(large),
    peak: peakBytes(agent.pids.worker),
  };
}

/** A workload of one row: `measure(agent, size)` is called with a tenth of `large`, and then with all of it. */
export async function feature(bench, { work, large, unit, setUp }, measure) {
  const outcomes = await bench.alone(
    async (agent) => ({ times: await bothSizes(agent, large, (size) => measure(agent, size)) }),
    setUp,
  );
  bench.report.features(outcomes, [{ work, inputs: inputsOf(large, unit), key: 'times' }]);
}

/** What is sought is in the file that sorts last, so that no search can stop early. */
async function plantTree(agent, path, files) {
  for (const folder of range(files / FILES_PER_FOLDER)) {
    agent.scope.assertOpen();
    mkdirSync(join(path, `module-${folder}`), { recursive: true });
    for (const file of range(FILES_PER_FOLDER))
      writeFileSync(
        join(path, `module-${folder}`, `${file}.ts`),
        `export const value = ${file};\n`.repeat(20),
      );
    await breathe();
  }
  writeFileSync(join(path, 'zz-last.ts'), 'export const needle = 1;\n');
}

export async function search(bench) {
  const large = bench.size(100_000, 1000);
  const calls = {
    rare: ['Grep for one line', 'Grep', 'needle', 'zz-last.ts'],
    common: ['Grep that matches every file', 'Grep', 'value', 'module-0'],
    glob: ['Glob that matches every file', 'Glob', '**/*.ts', 'module-0'],
  };
  const outcomes = await bench.alone(async (agent) => {
    const treeOf = (files) => join(agent.cwd, `tree-${files}`);
    for (const files of [large / GROWTH, large]) await plantTree(agent, treeOf(files), files);
    const times = {};
    for (const [key, [, name, pattern, expect]] of Object.entries(calls)) {
      times[key] = await bothSizes(agent, large, (files) =>
        bothWays(agent, oneCall({ name, input: { pattern, path: treeOf(files) }, expect })),
      );
    }
    return times;
  });
  const inputs = inputsOf(large, 'files');
  bench.report.features(
    outcomes,
    Object.entries(calls).map(([key, [work]]) => ({ work, inputs, key })),
  );
}

export async function log(bench) {
  const large = bench.size(1000, 10);
  const outcomes = await bench.alone(async (agent) => {
    const pathOf = (megabytes) => join(agent.cwd, `${megabytes}.log`);
    const megabyte = LOG_LINE.repeat(MB / LOG_LINE.length);
    for (const size of [large / GROWTH, large]) {
      await repeat(size, () => appendFile(pathOf(size), megabyte));
      await appendFile(pathOf(size), 'The last line.\n');
    }
    const read = (size, input, expect) =>
      bothWays(agent, oneCall({ name: 'Read', input: { file_path: pathOf(size), ...input }, expect }));
    return {
      start: await bothSizes(agent, large, (size) => read(size, {}, 'request served')),
      end: await bothSizes(agent, large, (size) =>
        read(size, { offset: (size * MB) / LOG_LINE.length }, 'The last line.'),
      ),
    };
  });
  bench.report.features(outcomes, [
    { work: "Read of a log's first page", inputs: inputsOf(large, 'MB'), key: 'start' },
    { work: 'Read of its last line', inputs: inputsOf(large, 'MB'), key: 'end' },
  ]);
}

export function output(bench) {
  const allowed = { options: { allowedTools: ['Bash'] }, flags: ['--allowedTools', 'Bash'] };
  return feature(
    bench,
    { work: 'A command that prints', large: bench.size(1000, 10), unit: 'MB' },
    (agent, size) => {
      const command = `yes '${LOG_LINE.trim()}' | head -c ${size * MB}; echo 'All printed.'`;
      return bothWays(agent, oneCall(bash(command, 'All printed.')), allowed);
    },
  );
}

export function hooks(bench) {
  const row = {
    work: 'A command hook before and after every Read',
    large: bench.size(100, 10),
    unit: 'steps',
  };
  return feature(bench, row, async (agent, steps) => {
    const tally = join(agent.cwd, 'tally');
    const matchers = [{ hooks: [{ type: 'command', command: `cat >/dev/null; printf . >>'${tally}'` }] }];
    const settings = { hooks: { PreToolUse: matchers, PostToolUse: matchers } };
    await rm(tally, { force: true });
    const times = await bothWays(agent, agent.reads(steps), {
      options: { settings },
      flags: ['--settings', JSON.stringify(settings)],
    });
    assert.equal((await readFile(tally)).length, 4 * steps, 'Each of two turns runs two hooks a step.');
    return times;
  });
}

export function subagents(bench) {
  const steps = bench.size(5, 2);
  const row = {
    work: `Subagents at once, ${count(steps)} Reads each`,
    large: bench.size(20, 10),
    unit: 'subagents',
  };
  return feature(bench, row, (agent, size) =>
    bothWays(agent, async () => {
      const children = await agent.plan(range(size).map(() => agent.reads(steps)));
      const calls = children.map(({ prompt, answer }) => ({
        name: 'Agent',
        input: { description: 'Read the notes', prompt },
        expect: answer,
      }));
      return { steps: [calls] };
    }),
  );
}

async function withPostgres(scope) {
  const starting = startPostgres();
  scope.defer(() =>
    starting.then(
      (server) => server.stop(),
      () => {},
    ),
  );
  return { QUERYLOOP_DATABASE_URL: (await starting).url };
}

export async function postgres(bench) {
  const row = { large: bench.size(100, 10), unit: 'steps' };
  const reads = (agent, steps) => bothWays(agent, agent.reads(steps));
  await feature(bench, { ...row, work: 'Reads, with the store in SQLite' }, reads);
  await feature(bench, { ...row, work: 'Reads, with the store in Postgres', setUp: withPostgres }, reads);
}
