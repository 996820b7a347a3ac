import { QUERYLOOP, SDK } from '../contenders.js';
import { median, repeat } from '../measure.js';
import { count } from '../report.js';
import { secondsOf } from './load.js';
import { commandGap } from './steps.js';

const WARMING_ROUNDS = 3;

/** The other workloads meet a worker that V8 is still compiling. One that has been up for a while is past that. */
export async function warm(bench) {
  const [sessions, steps] = bench.size([50, 20], [4, 5]);
  const [early, late, around] = bench.size([100, 500, 20], [10, 20, 3]);
  const outcomes = await bench.compare([QUERYLOOP, SDK], async (agent) => {
    const round = () => agent.runMany(sessions, agent.reads(steps));
    await repeat(WARMING_ROUNDS, round);
    const rate = (sessions * steps) / secondsOf(await round());
    const { gaps } = await agent.run(agent.reads(late + around));
    const command = await commandGap(bench, agent);
    return { rate, early: median(gaps.slice(0, early)), late: median(gaps.slice(late - around)), command };
  });
  const after = `After ${count(WARMING_ROUNDS * sessions * steps)} steps`;
  bench.report.targets(
    outcomes,
    [
      { work: `${after}: ${sessions} sessions at once`, key: 'rate', unit: 'steps/s', atLeast: 2 },
      { work: `${after}: Reads, steps 1–${early}`, key: 'early', unit: 'ms', atMost: 1.5 },
      { work: `${after}: Reads near step ${late}`, key: 'late', unit: 'ms', atMost: 1 },
      { work: `${after}: \`echo\` in Bash`, key: 'command', unit: 'ms', atMost: 2 },
    ].map((row) => ({ ...row, ofSdk: true })),
  );
}
