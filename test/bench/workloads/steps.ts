import assert from 'node:assert/strict';
import { bash, gapsOf, planOf } from '../agent.js';
import { QUERYLOOP, RECIPE, SDK } from '../contenders.js';
import { median, repeat, sum } from '../measure.js';

const CALL_EVERY_MS = 500;
/** Earlier calls are slower, so that running all four at once after the stream is not enough. */
const CALL_SECONDS = [1.7, 1.2, 0.7, 0.3];
const STEP_ALLOWANCE_MS = 100;

export async function gap(bench) {
  const [early, late, around] = bench.size([100, 500, 20], [10, 20, 3]);
  const outcomes = await bench.compare([QUERYLOOP, SDK, RECIPE], async (agent) => {
    const [job] = await agent.plan([agent.reads(late + around)]);
    const [turn] = await agent.send('run', [job]);
    const { requests, fault } = await agent.trace(job);
    const gaps = gapsOf(requests);
    const first = median(gaps.slice(0, early));
    if (agent.name === RECIPE && !fault && gaps.length >= early && /terminated|exceeds/i.test(turn.error))
      return { early: first, late: `terminated at step ${requests.length}` };
    const { counts } = await agent.verified(job, turn);
    assert.ok(!counts.compact_boundary && !counts.context_trimmed, 'The conversation was shortened.');
    return { early: first, late: median(gaps.slice(late - around)) };
  });
  bench.report.targets(outcomes, [
    {
      work: `Reply to next request, Reads, steps 1–${early}`,
      key: 'early',
      unit: 'ms',
      atMost: 1.5,
      ofSdk: true,
    },
    { work: `The same near step ${late}`, key: 'late', unit: 'ms', atMost: 1, ofSdk: true },
  ]);
}

export async function commandGap(bench, agent) {
  const echoes = (length) => planOf(length, (step) => bash(`echo "said ${step}."`, `said ${step}.`));
  const options = { allowedTools: ['Bash'] };
  await agent.run(echoes(bench.size(10, 1)), options);
  return median((await agent.run(echoes(bench.size(50, 10)), options)).gaps);
}

export async function command(bench) {
  const outcomes = await bench.compare([QUERYLOOP, SDK, RECIPE], async (agent) => ({
    gap: await commandGap(bench, agent),
  }));
  bench.report.targets(outcomes, [
    { work: 'Reply to next request, `echo` in Bash', key: 'gap', unit: 'ms', atMost: 2, ofSdk: true },
  ]);
}

export async function overlap(bench) {
  const calls = CALL_SECONDS.map((seconds) => ({
    ...bash(`sleep ${seconds} && echo "slept ${seconds}"`, `slept ${seconds}`),
    afterMs: CALL_EVERY_MS,
  }));
  const outcomes = await bench.compare([QUERYLOOP, SDK], async (agent) => {
    const { gaps } = await agent.run({ steps: await repeat(bench.size(3, 1), () => calls) });
    return { left: median(gaps) };
  });
  const lastMs = CALL_SECONDS.at(-1) * 1000;
  const work = `Left after a 2 s stream of four slow calls, the last of ${lastMs} ms`;
  bench.report.targets(outcomes, [{ work, key: 'left', unit: 'ms', atMost: lastMs + STEP_ALLOWANCE_MS }]);
}

export async function prompt(bench) {
  const steps = bench.size(200, 20);
  const outcomes = await bench.compare([QUERYLOOP, SDK], async (agent) => {
    const { requests } = await agent.run(agent.reads(steps));
    const total = (field) => sum(requests.map(({ usage }) => usage[field]));
    const read = total('cache_read_input_tokens');
    const all = read + total('cache_creation_input_tokens') + total('input_tokens');
    return { size: requests[0].bytes / 1024, cached: (100 * read) / all };
  });
  bench.report.targets(outcomes, [
    { work: 'First request, with all built-in tools', key: 'size', unit: 'KiB', atMost: 1 / 3, ofSdk: true },
    { work: `Prompt tokens read from cache in ${steps} steps`, key: 'cached', unit: '%', atLeast: 95 },
  ]);
}
