import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { MB, diskBytes, median, memoryBytes } from '../measure.js';
import { count, figure } from '../report.js';

/** A model with a 200K window, which 10,000 Reads fill some thirty times. */
const FULL = { steps: 10_000, options: { model: 'claude-opus-4-5' }, sampleMs: 2000 };
const QUICK = { steps: 200, options: { model: 'claude-opus-4-5', contextWindow: 16_000 }, sampleMs: 100 };
const FLAT = 1.2;

/** Runs the turn, and meanwhile samples the stack's memory and the size of the home. */
async function runSampled(agent, { steps, options, sampleMs }) {
  const [job] = await agent.plan([agent.reads(steps)]);
  const { supervisor } = (await agent.status()).pids;
  const samples = [];
  const running = agent.runJobs([job], options);
  for (let turns; !turns; turns = await Promise.race([running, sleep(sampleMs)])) {
    const share = (await agent.progress(job)) / steps;
    samples.push({ share, memory: memoryBytes(supervisor), disk: diskBytes(agent.home) });
  }
  return { turn: (await running)[0], samples };
}

function growthOf(samples, steps) {
  const memoryIn = (from, to) =>
    median(samples.filter(({ share }) => share >= from && share < to).map(({ memory }) => memory));
  const [first, middle, last] = [samples[0], samples.find(({ share }) => share >= 0.5), samples.at(-1)];
  const bytesPerStep = (from, to) => (to.disk - from.disk) / ((to.share - from.share) * steps);
  return {
    memory: memoryIn(0.8, Infinity) / memoryIn(0.2, 0.4),
    megabytes: memoryIn(0.8, Infinity) / MB,
    disk: bytesPerStep(middle, last) / bytesPerStep(first, middle),
    perStep: bytesPerStep(first, last) / 1000,
  };
}

/** Elapsed time, not the median gap, so that trims, compactions and continue-as-new count. */
function slowdownOf({ requests }, tenth) {
  const span = (part) => part.at(-1).receivedAt - part[0].receivedAt;
  return span(requests.slice(-tenth - 1)) / span(requests.slice(0, tenth + 1));
}

async function timeReading(agent, { id, result, requests }) {
  const { step: steps } = requests.at(-1);
  const [shown, attached] = [await agent.cli(['show', id]), await agent.cli(['attach', id])];
  for (const { stdout } of [shown, attached]) assert.ok(stdout.includes(result), 'The answer was not shown.');
  const followed = await agent.client.call('attach', id);
  assert.equal(followed.counts.user, steps, 'attach() left out some tool results.');
  return { show: { cli: shown.ms }, attach: { cli: attached.ms, library: followed.ms } };
}

export async function long(bench) {
  const scale = bench.size(FULL, QUICK);
  const tenth = scale.steps / 10;
  const sessions = {};
  const outcomes = await bench.alone(async (agent) => {
    // It also brings the worker to full speed, so that a slow start does not flatter the end.
    const short = await agent.run(agent.reads(tenth), scale.options);
    const { turn, samples } = await runSampled(agent, scale);
    const { context_trimmed: trims = 0, compact_boundary: compactions = 0 } = turn.counts;
    assert.ok(trims + compactions > 0, 'The conversation was never shortened.');
    // A failure here must not cost the figures of the turn.
    try {
      const [small, large] = [await timeReading(agent, short), await timeReading(agent, turn)];
      const pair = (key) => ({ small: small[key], large: large[key] });
      sessions.value = { show: pair('show'), attach: pair('attach') };
    } catch (error) {
      Object.assign(sessions, bench.failure(error));
    }
    return {
      finished: `${figure(turn.ms / 1000)} s; trims: ${trims}, compactions: ${compactions}`,
      slowdown: slowdownOf(turn, tenth),
      ...growthOf(samples, scale.steps),
    };
  });
  bench.report.targets(outcomes, [
    { work: `One turn of ${count(scale.steps)} steps`, key: 'finished' },
    { work: `Its last ${count(tenth)} steps ÷ its first`, key: 'slowdown', unit: '×', atMost: 1.2 },
    { work: "The stack's memory, last fifth ÷ second fifth", key: 'memory', unit: '×', atMost: FLAT },
    { work: "The stack's memory in the last fifth", key: 'megabytes', unit: 'MB' },
    { work: 'Disk a step, second half ÷ first half', key: 'disk', unit: '×', atMost: FLAT },
    { work: 'Disk a step', key: 'perStep', unit: 'kB' },
  ]);
  const inputs = `${count(tenth)} → ${count(scale.steps)} steps`;
  bench.report.features(outcomes.queryloop?.value ? { queryloop: sessions } : outcomes, [
    { work: '`show`', inputs, key: 'show' },
    { work: '`attach`', inputs, key: 'attach' },
  ]);
}
