import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bash } from '../agent.js';
import { QUERYLOOP, SDK } from '../contenders.js';
import { MB, cpuSeconds, median, memoryBytes, range, repeat, until } from '../measure.js';
import { count } from '../report.js';

const INBOX_PACE_MS = 250;
const RESUMED = 5;

const needsApproval = (index) => ({ steps: [[bash(`touch made-${index} && echo made`, 'made')]] });

/** The memory and the share of one core that these processes use once they have settled. */
async function atRest(bench, pid) {
  const seconds = bench.size(10, 1);
  // V8 returns the garbage of a burst only after some forty seconds of quiet.
  await sleep(bench.size(60_000, 500));
  const before = cpuSeconds(pid);
  await sleep(seconds * 1000);
  return { cpu: (100 * (cpuSeconds(pid) - before)) / seconds, bytes: memoryBytes(pid) };
}

async function costOf(bench, pid, sessions, park) {
  const idle = await atRest(bench, pid);
  await park();
  const shareOf = (bytes) => (bytes - idle.bytes) / sessions / MB;
  const atOnce = shareOf(memoryBytes(pid));
  const parked = await atRest(bench, pid);
  return { each: shareOf(parked.bytes), atOnce, cpu: Math.max(0, parked.cpu - idle.cpu) };
}

/** The first session is part of the idle figure, so that the program's shared pages are not charged to the rest. */
async function waitInSdk(bench, agent) {
  const sessions = bench.size(10, 2);
  const [first, ...rest] = await agent.plan(range(sessions + 1).map(needsApproval));
  const options = { permissionMode: 'default' };
  await agent.send('hold', [first], options);
  return costOf(bench, agent.client.pid, sessions, () => agent.send('hold', rest, options));
}

async function timeToResume(agent, job, id, index) {
  const request = (await agent.client.call('inbox')).find((request) => request.session_id === id);
  const approvedAt = await agent.client.call('approve', request.id);
  const { requests } = await agent.verified(job, await agent.client.call('attach', id));
  assert.ok(existsSync(join(agent.cwd, `made-${index}`)), 'The approved command did not run.');
  return requests[1].receivedAt - approvedAt;
}

async function timeToList(bench, agent, command, least) {
  const times = await repeat(bench.size(3, 1), async () => {
    const { stdout, ms } = await agent.cli([command, '--json']);
    assert.ok(JSON.parse(stdout).length >= least, `\`${command}\` listed too little.`);
    return ms;
  });
  return median(times);
}

async function waitInQueryloop(bench, agent, sessions) {
  const jobs = await agent.plan(range(sessions).map(needsApproval));
  let ids;
  const cost = await costOf(bench, (await agent.status()).pids.supervisor, sessions, async () => {
    ids = await agent.send('start', jobs);
    const allWait = async () => (await agent.client.call('list', 'inbox')).length === sessions;
    await until('every session to ask', allWait, INBOX_PACE_MS);
  });
  const inbox = await timeToList(bench, agent, 'inbox', sessions);
  const ls = await timeToList(bench, agent, 'ls', 1).catch((error) => bench.failure(error).label);
  const resumes = await repeat(RESUMED, (place) => {
    const index = Math.round((place * (sessions - 1)) / (RESUMED - 1));
    return timeToResume(agent, jobs[index], ids[index], index);
  });
  return { ...cost, inbox, ls, resume: Math.max(...resumes) };
}

export async function waiting(bench) {
  const sessions = bench.size(1000, 20);
  const outcomes = await bench.compare([QUERYLOOP, SDK], (agent) =>
    agent.name === SDK ? waitInSdk(bench, agent) : waitInQueryloop(bench, agent, sessions),
  );
  bench.report.targets(outcomes, [
    {
      work: `${count(sessions)} sessions waiting for approval: memory each`,
      key: 'each',
      unit: 'MB',
      atMost: 0.25,
    },
    { work: 'The same just after they have all started', key: 'atOnce', unit: 'MB' },
    { work: 'Their CPU, as a share of one core', key: 'cpu', unit: '%', atMost: 2 },
    { work: `Approval to next request, slowest of ${RESUMED}`, key: 'resume', unit: 'ms', atMost: 500 },
    { work: '`inbox` among them', key: 'inbox', unit: 'ms', atMost: 1000 },
    { work: '`ls` among them', key: 'ls', unit: 'ms', atMost: 1000 },
  ]);
}
