import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { QUERYLOOP, RECIPE, SDK } from '../contenders.js';
import { median, now, percentile, repeat } from '../measure.js';

const ANSWER_ONLY = { steps: [] };
/** Claude Code's print mode shows text as it streams only in this format. */
const SDK_STREAMING = ['--output-format', 'stream-json', '--include-partial-messages', '--verbose'];

const toFirstRequest = ({ requests, startedAt }) => requests[0].receivedAt - startedAt;

export async function startup(bench) {
  const typical = async (times, work) => median(await repeat(bench.size(times, 1), work));
  const outcomes = await bench.compare([QUERYLOOP, SDK, RECIPE], async (agent) => {
    const library = await typical(9, async () => toFirstRequest(await agent.run(ANSWER_ONLY)));
    if (!agent.cli) return { library };
    const cli = await typical(5, async () => toFirstRequest(await agent.runCli(ANSWER_ONLY)));
    const help = await typical(7, async () => {
      const { stdout, ms } = await agent.cli(['--help']);
      assert.match(stdout, /Usage/);
      return ms;
    });
    if (agent.name !== QUERYLOOP) return { library, cli, help };
    const cold = await typical(3, async () => {
      await agent.cli(['down']);
      return toFirstRequest(await agent.runCli(ANSWER_ONLY));
    });
    await agent.cli(['down']);
    rmSync(agent.home, { recursive: true });
    return { library, cli, help, cold, first: toFirstRequest(await agent.runCli(ANSWER_ONLY)) };
  });
  bench.report.targets(outcomes, [
    { work: 'Prompt to first request, library', key: 'library', unit: 'ms', atMost: 50 },
    { work: 'The same through the CLI', key: 'cli', unit: 'ms', atMost: 600 },
    { work: 'The same with the stack down', key: 'cold', unit: 'ms', atMost: 3000 },
    { work: 'The same in a new home', key: 'first', unit: 'ms', atMost: 3000 },
    { work: '`--help`', key: 'help', unit: 'ms', atMost: 150 },
  ]);
}

export async function tokens(bench) {
  const length = bench.size(200, 50);
  const outcomes = await bench.compare([QUERYLOOP, SDK], async (agent) => {
    const shownAt = new Map();
    const see = (text) => {
      for (const [, index] of text.matchAll(/token(\d+);/g))
        if (!shownAt.has(index)) shownAt.set(index, now());
    };
    const flags = agent.name === SDK ? SDK_STREAMING : [];
    const { tokenTimes } = await agent.runCli({ ...ANSWER_ONLY, tokens: length }, flags, see);
    assert.equal(shownAt.size, length, 'Some tokens were never shown.');
    const delays = tokenTimes.map((sentAt, index) => shownAt.get(String(index)) - sentAt);
    return { delay: percentile(delays, 95) };
  });
  bench.report.targets(outcomes, [
    {
      work: "A token from the model to the CLI's output, 95th percentile",
      key: 'delay',
      unit: 'ms',
      atMost: 100,
    },
  ]);
}
