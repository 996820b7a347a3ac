import { randomUUID } from 'node:crypto';
import { readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { inbox } from '../../client/index.js';
import { reach } from '../../client/link.js';
import { call } from '../../client/testing/index.js';
import { up } from '../../worker/launch.js';
import { runCli, until } from '../support/agent.js';
import { startCluster } from './cluster.js';

const POLICY =
  '--permission-mode dontAsk --allowedTools Edit(./**) --disallowedTools Edit(locked.txt) --max-turns 3 --model sonnet --effort low';
let cluster, root, outside;

beforeAll(async () => {
  cluster = await startCluster();
  [root, outside] = [cluster.folder('root'), cluster.folder('root-other')];
  symlinkSync(outside, join(root, 'link'));
  writeFileSync(join(root, 'file'), '');
  await cluster.worker(['--allow-root', 'root', ...POLICY.split(' ')]);
});
afterAll(() => cluster.stop());

const write = (file_path) => ({ name: 'Write', input: { file_path, content: 'written' } });

/** The workflow's result, or the message of its failure. */
async function start(input, { workflowId = randomUUID(), env = cluster.env } = {}) {
  const { client } = await reach({ env });
  return client.workflow
    .execute('queryLoop', { workflowId, taskQueue: 'queryloop', args: [input] })
    .catch((error) => (error.cause.cause ?? error.cause).message);
}

test('the Temporal CLI starts a session, which our CLI can then read', async () => {
  const cwd = cluster.folder('root/from cli');
  const input = JSON.stringify({ prompt: cluster.prompt({ calls: [write('a.txt')] }, 'Wrote it.'), cwd });
  const flags = ['--type', 'queryLoop', '-t', 'queryloop', '-w', 'from-cli', '--input', input, '-o', 'json'];
  const { result } = JSON.parse(await cluster.temporal('workflow', 'execute', ...flags));
  expect(result).toEqual({ reason: 'completed', result: 'Wrote it.' });
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('written');
  expect((await runCli(['wait', 'from-cli'], { env: cluster.env })).stdout).toBe('Wrote it.\n');
});

test(
  'another workflow runs a session as its child, and gets its whole answer',
  { timeout: 180_000 },
  async () => {
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    const connection = await NativeConnection.connect({ address: cluster.env.TEMPORAL_ADDRESS });
    const workflowsPath = join(import.meta.dirname, 'parent-workflow.ts');
    const worker = await Worker.create({ connection, taskQueue: 'theirs', workflowsPath });
    const answer = 'A long answer.'.repeat(500);
    const { client } = await reach(cluster);
    const options = { workflowId: 'parent', taskQueue: 'theirs', args: [cluster.prompt(answer), root] };
    const result = await worker.runUntil(client.workflow.execute('delegate', options));
    await connection.close();
    expect(result).toEqual({ reason: 'completed', result: answer });
  },
);

test.for([
  ['a neighbour whose name starts alike', () => outside],
  ['a link that leads out', () => join(root, 'link')],
  ['a path that climbs out', () => `${root}/../root-other`],
  ['a path that climbs out of a link', () => `${root}/link/..`],
  ['a folder that is not there', () => join(root, 'missing')],
  ['a file', () => join(root, 'file')],
])('%s is no workspace', async ([, cwd]) => {
  expect(await start({ prompt: cluster.prompt('Ran.'), cwd: cwd() })).toBe(
    `${cwd()} is not a folder under this worker's --allow-root.`,
  );
});

test.for([
  { permissionMode: 'bypassPermissions' },
  { allowedTools: ['Bash'] },
  { additionalDirectories: ['..'] },
  { settings: { permissions: { allow: ['Bash'] } } },
  { settingSources: [] },
  { mcpServers: {} },
  { systemPrompt: '' },
  { worktree: true },
  { cwd: '..' },
])('the option %j is refused', async (options) => {
  expect(await start({ prompt: cluster.prompt('Ran.'), cwd: root, options })).toContain(
    `Unrecognized key: "${Object.keys(options)[0]}"`,
  );
});

test('a relative folder, an empty prompt and an id that is no name are refused', async () => {
  expect(await start({ prompt: 'Go', cwd: 'root' })).toContain('must be an absolute path');
  expect(await start({ prompt: ' ', cwd: root })).toContain('The prompt is empty.');
  expect(await start({ prompt: 'Go', cwd: root }, { workflowId: '../up' })).toContain('A session id starts');
});

test("a session stays within the worker's rules, model and limits, and can only add to them", async () => {
  const cwd = cluster.folder('root/policy');
  const calls = ['ok.txt', 'locked.txt', 'mine.txt', '../link/out.txt', join(outside, 'out.txt')].map(write);
  const again = call('Bash', { command: 'touch ran' });
  const prompt = cluster.prompt({ calls }, again, again, again, 'Too far.');
  const options = { maxTurns: 50, model: 'opus', effort: 'max', disallowedTools: ['Edit(mine.txt)'] };
  expect(await start({ prompt, cwd, options })).toMatchObject({ reason: 'max_turns' });
  expect([readdirSync(cwd), readdirSync(outside)]).toEqual([['ok.txt'], []]);
  const sent = cluster.model.requests.filter(({ body }) => JSON.stringify(body.messages).includes(prompt));
  expect(sent.map(({ body }) => `${body.model.split('-')[1]} ${body.output_config.effort}`)).toEqual(
    Array(3).fill('sonnet low'),
  );
});

test("a stop gate that the starter asks for is answered by Temporal's own signal", async () => {
  const ended = start({ prompt: cluster.prompt('Held.'), cwd: root, options: { stopGates: ['review'] } });
  const { id, workflow_id } = await until(async () => (await inbox(cluster))[0]);
  const verdict = JSON.stringify({ id, decision: 'accept' });
  await cluster.temporal(
    'workflow',
    'signal',
    '-w',
    workflow_id,
    '--name',
    'stopVerdict',
    '--input',
    verdict,
  );
  expect(await ended).toEqual({ reason: 'completed', result: 'Held.' });
});

test('an inline prompt cannot join a session that exists', async () => {
  const input = { prompt: cluster.prompt('First.'), cwd: root };
  expect(await start(input, { workflowId: 'taken' })).toMatchObject({ result: 'First.' });
  expect(await start(input, { workflowId: 'taken' })).toBe(
    'A session named taken exists already. Choose another workflow id.',
  );
});

test('the embedded stack takes no inline prompt, nor a worker that would on its queue', async () => {
  const env = inject('stackEnv');
  await up(env);
  expect(await start({ prompt: 'Go', cwd: root }, { env })).toContain('This worker takes no inline prompts.');
  expect(await runCli(['worker', '--allow-root', root], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('needs its own task queue'),
  });
});

test('a policy that would bind nothing, and a root that is no folder, are wrong usage', async () => {
  const [unbound, missing] = await Promise.all([
    runCli(['worker', '--max-budget-usd', '5'], cluster),
    runCli(['worker', '--allow-root', join(root, 'file')], cluster),
  ]);
  expect(unbound).toMatchObject({ code: 2, stderr: expect.stringContaining('which need --allow-root') });
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('is not a folder') });
});

test("a client's session leaves only the start of its answer in the history", async () => {
  const prompt = cluster.prompt('A long answer.'.repeat(500));
  const flags = ['--session-id', 'from-client', '--cwd', root];
  await runCli(['-p', prompt, ...flags], { env: cluster.env });
  const { result } = await (await reach(cluster)).client.workflow.getHandle('from-client').result();
  expect(result).toHaveLength(300);
});
