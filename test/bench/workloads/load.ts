import { Client, Connection } from '@temporalio/client';
import { QUERYLOOP, RECIPE, SDK } from '../contenders.js';
import { cpuSeconds, median, now, repeat, sum, until } from '../measure.js';

/** No worker starts this fast: a request that arrives sooner was sent by the one that was killed. */
const IN_FLIGHT_MS = 100;

/** Timeouts and retries in the sessions' histories, and requests that the model got twice. */
async function countRetries(agent, turns) {
  const { address, namespace } = await agent.status();
  const connection = await Connection.connect({ address });
  agent.scope.defer(() => connection.close());
  const { workflow } = new Client({ connection, namespace });
  const histories = await Promise.all(turns.map(({ id }) => workflow.getHandle(id).fetchHistory()));
  const events = histories.flatMap((history) => history.events);
  const retried = events.filter(
    (event) =>
      event.workflowTaskTimedOutEventAttributes ||
      event.activityTaskTimedOutEventAttributes ||
      event.activityTaskStartedEventAttributes?.attempt > 1,
  );
  const repeats = turns.map(({ requests }) => requests.length - (requests.at(-1).step + 1));
  return retried.length + sum(repeats);
}

/** From the first prompt to the last result. */
export function secondsOf(turns) {
  const start = Math.min(...turns.map((turn) => turn.startedAt));
  return (Math.max(...turns.map((turn) => turn.startedAt + turn.ms)) - start) / 1000;
}

export async function throughput(bench) {
  const [sessions, steps] = bench.size([50, 20], [4, 5]);
  const outcomes = await bench.compare([QUERYLOOP, SDK, RECIPE], async (agent) => {
    const plan = agent.reads(steps);
    const pids = Object.entries({ ...agent.pids, client: agent.client.pid, model: agent.model.pid });
    const before = pids.map(([, pid]) => cpuSeconds(pid));
    const turns = await agent.runMany(sessions, plan);
    const cpu = Object.fromEntries(pids.map(([role, pid], index) => [role, cpuSeconds(pid) - before[index]]));
    const seconds = secondsOf(turns);
    const retries = agent.name === QUERYLOOP ? await countRetries(agent, turns) : undefined;
    return { rate: (sessions * steps) / seconds, seconds, cpu, retries };
  });
  bench.report.targets(outcomes, [
    {
      work: `${sessions} sessions at once, ${steps} Reads each`,
      key: 'rate',
      unit: 'steps/s',
      atLeast: 2,
      ofSdk: true,
    },
    { work: 'Timeouts and retries under that load', key: 'retries', unit: '', atMost: 0 },
  ]);
  bench.report.cpu(outcomes);
}

/** Kills the worker once the model has had five requests. Gives the seconds until its next. */
async function killDuring(agent, plan) {
  const { worker } = (await agent.status()).pids;
  const [job] = await agent.plan([plan]);
  const kill = async () => {
    await until('the fifth request', async () => (await agent.progress(job)) >= 5);
    process.kill(worker, 'SIGKILL');
    return now();
  };
  const [[{ requests }], killedAt] = await Promise.all([agent.runJobs([job]), kill()]);
  return (
    (requests.find(({ receivedAt }) => receivedAt > killedAt + IN_FLIGHT_MS).receivedAt - killedAt) / 1000
  );
}

export async function recovery(bench) {
  const outcomes = await bench.alone(async (agent) => {
    const kills = async (plan) => median(await repeat(bench.size(3, 1), () => killDuring(agent, plan)));
    return {
      streaming: await kills({ ...agent.reads(6), stallAt: 4 }),
      stepping: await kills(agent.reads(20)),
    };
  });
  bench.report.targets(outcomes, [
    {
      work: '`kill -9` of the worker to the next request, during a reply',
      key: 'streaming',
      unit: 's',
      atMost: 4,
    },
    { work: 'The same among instant steps', key: 'stepping', unit: 's', atMost: 4 },
  ]);
}
