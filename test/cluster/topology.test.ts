import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { inbox } from '../../client/index.js';
import { call } from '../../client/testing/index.js';
import { openStore } from '../../store/index.js';
import { PATIENT, runCli, until } from '../support/agent.js';
import { freePort, noPostgres, startPostgres } from '../support/postgres.js';
import { startCluster } from './cluster.js';

let postgres, cluster, workers, metricsPorts, env, cwd;
const cli = (...args) => runCli(args, { env, cwd });

beforeEach(({ skip }) => skip(...noPostgres()));
beforeAll(async () => {
  if (noPostgres()[0]) return;
  postgres = await startPostgres();
  cluster = await startCluster({ QUERYLOOP_DATABASE_URL: postgres.url });
  metricsPorts = [await freePort(), await freePort()];
  workers = await Promise.all(
    metricsPorts.map((port) => cluster.worker(['--metrics', `127.0.0.1:${port}`], { WHOSE: 'worker' })),
  );
  cwd = cluster.folder('workspace');
  env = { ...cluster.env, QUERYLOOP_HOME: join(cluster.folder('client'), 'home'), WHOSE: 'client-secret' };
}, 180_000);
afterAll(async () => {
  await cluster?.stop();
  await postgres?.stop();
});

async function everythingStored() {
  const { db, close } = await openStore({ home: '', databaseUrl: postgres.url });
  const tables = await db.introspection.getTables();
  const dumps = await Promise.all(tables.map(({ name }) => sql`table ${sql.table(name)}`.execute(db)));
  await close();
  return JSON.stringify(dumps);
}

test("two workers serve an approval, a command and a subagent, in their environment and not the client's", async () => {
  const task = cluster.prompt(call('Read', { file_path: 'who.txt' }), ({ results }) => results[0].text);
  const prompt = cluster.prompt(
    call('Bash', { command: 'echo "$WHOSE:$QUERYLOOP_DATABASE_URL:$ANTHROPIC_API_KEY" >> who.txt' }),
    call('Agent', { description: 'Look', prompt: task }),
    ({ results }) => results[0].text,
  );
  const run = cli('-p', prompt, '--session-id', 'whole', '--output-format', 'json');
  const request = await until(async () => (await inbox({ env }))[0]);
  expect(request).toMatchObject({ session_id: 'whole', tool_name: 'Bash' });
  expect(existsSync(join(cwd, 'who.txt'))).toBe(false);
  expect((await cli('approve', request.id)).code).toBe(0);

  expect((await run).json()).toMatchObject({
    terminal_reason: 'completed',
    num_turns: 3,
    result: expect.stringContaining('worker::'),
  });
  expect(readFileSync(join(cwd, 'who.txt'), 'utf8')).toBe('worker::\n');
  expect(cluster.model.refused).toEqual([]);
  expect(existsSync(env.QUERYLOOP_HOME)).toBe(false);
  const shown = await cluster.temporal('workflow', 'show', '-w', 'whole', '-o', 'json');
  const history = shown.replace(/"data":\s*"([^"]*)"/g, (_, base64) =>
    Buffer.from(base64, 'base64').toString(),
  );
  for (const kept of [await everythingStored(), history]) {
    expect(kept).toContain('who.txt');
    expect(kept).not.toMatch(/client-secret|scripted-key|postgres:\/\//);
  }
  const query = 'WorkflowId = "whole" AND QueryloopTerminalReason = "completed"';
  await expect.poll(() => cluster.temporal('workflow', 'count', '-q', query), PATIENT).toContain('Total: 1');
});

test('workers serve Prometheus metrics of their work', async () => {
  expect((await cli('-p', cluster.prompt('Done.'))).stdout).toBe('Done.\n');
  const pages = await Promise.all(
    metricsPorts.map(async (port) => (await fetch(`http://127.0.0.1:${port}/metrics`)).text()),
  );
  for (const page of pages) expect(page).toMatch(/^temporal_worker_task_slots_available\{/m);
  expect(pages.join('')).toMatch(/^temporal_activity_execution_latency_count\{activity_type="callModel"/m);
});

test('a client whose queue has no worker says so, and goes on when one starts', async () => {
  const run = runCli(['-p', cluster.prompt('Late.')], { env: { ...env, QUERYLOOP_TASK_QUEUE: 'idle' }, cwd });
  await until(() => run.output.stderr.includes('No worker is polling the task queue "idle".'));
  await cluster.worker(['--task-queue', 'idle']);
  expect(await run).toMatchObject({ code: 0, stdout: 'Late.\n' });
});

test("a client whose store is not the workers' is told what to change", async () => {
  const apart = { ...env, QUERYLOOP_DATABASE_URL: '', QUERYLOOP_HOME: cluster.folder('apart') };
  expect(await runCli(['-p', 'Hello'], { env: apart, cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/same QUERYLOOP_DATABASE_URL/),
  });
});

test('a worker without --allow-root takes no inline prompt', async () => {
  const input = JSON.stringify({ prompt: cluster.prompt('Ran.'), cwd });
  await expect(
    cluster.temporal('workflow', 'execute', '--type', 'queryLoop', '-t', 'queryloop', '--input', input),
  ).rejects.toMatchObject({ stdout: expect.stringContaining('This worker takes no inline prompts.') });
});

test('a waiting session outlives a crash of Postgres and the workers that began it, whose logs are JSON', async () => {
  const prompt = cluster.prompt(call('Bash', { command: 'echo once >> later.txt' }), 'Done later.');
  const run = cli('-p', prompt, '--session-id', 'later');
  const request = await until(async () => (await inbox({ env })).find((one) => one.session_id === 'later'));
  await postgres.restart();
  expect(await Promise.all(workers.map((worker) => worker.stop('SIGTERM')))).toEqual([0, 0]);
  await cluster.worker();
  expect((await cli('approve', request.id)).code).toBe(0);
  expect(await run).toMatchObject({ code: 0, stdout: 'Done later.\n' });
  expect(readFileSync(join(cwd, 'later.txt'), 'utf8')).toBe('once\n');

  for (const { output } of workers) {
    const lines = output
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.at(-1)).toMatchObject({ level: 'info', time: expect.any(String), state: 'STOPPED' });
    expect(output).not.toContain('scripted-key');
    expect(output).not.toContain(new URL(postgres.url).password);
  }
});
