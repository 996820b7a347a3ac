import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Request } from '../../../protocol/requests.js';
import { plural } from '../../../protocol/text.js';
import { stackStatus, stopStack, up } from '../../../worker/launch.js';
import { answerRequest } from '../../inbox.js';
import { type Link, openLink } from '../../link.js';
import type { SDKMessage } from '../../messages.js';
import { QueryEngine } from '../../query-engine.js';
import { scriptedModel } from '../../testing/index.js';
import { RUN_LOG, TEST_COMMAND, script, writeProject } from '../demo-project.js';
import { EXIT } from '../exit.js';
import { describeRequest } from '../request-view.js';
import { isInteractive, paint } from '../terminal.js';
import { watch } from '../watch.js';

const POLL_MS = 20;

function narrate(text: string): void {
  process.stderr.write(`${paint('magenta', `[demo] ${text}`)}\n`);
}

async function testRuns(cwd: string): Promise<number> {
  return (await readFile(join(cwd, RUN_LOG), 'utf8').catch(() => '')).split('\n').length - 1;
}

/** Kills the worker once the test has started for the second time. Resolves with whether it did. */
async function killWorkerMidTest(cwd: string, signal: AbortSignal): Promise<boolean> {
  while (!signal.aborted && (await testRuns(cwd)) < 2) await sleep(POLL_MS);
  const { worker } = (await stackStatus(process.env)).pids;
  if (signal.aborted || worker === null) return false;
  process.kill(worker, 'SIGKILL');
  narrate(`The test is running. kill -9 ${worker}: the worker is dead, and the command lives on.`);
  return true;
}

async function* approving(link: Link, messages: AsyncIterable<SDKMessage>): AsyncGenerator<SDKMessage> {
  const approve = async (request: Request) => {
    process.stderr.write(`${describeRequest(request, process.stderr)}\n`);
    narrate(`This could wait for days. Approving it for you, as \`queryloop approve ${request.id}\` would.`);
    await answerRequest(link, request.id, { decision: 'allow' });
  };
  for await (const message of messages) {
    if (message.type === 'system' && message.subtype === 'request') await approve(message.request);
    else yield message;
  }
}

async function tour(cwd: string, approver: 'person' | 'demo'): Promise<void> {
  const options = {
    cwd,
    allowedTools: [`Bash(${TEST_COMMAND})`],
    settingSources: [],
    includePartialMessages: true,
  };
  const link = await openLink();
  const engine = new QueryEngine(options);
  const turn = engine.submitMessage('Fix the failing test.');
  const ended = new AbortController();
  const killed = killWorkerMidTest(cwd, ended.signal);
  const watching = { outputFormat: 'text', detail: 'normal', onCtrlC: () => engine.close() } as const;
  await watch(link, approver === 'demo' ? approving(link, turn) : turn, watching).finally(() =>
    ended.abort(),
  );
  if ((await killed) && process.exitCode === EXIT.ok) {
    narrate(
      `A new worker collected the command's output. The model asked for the test twice, and it ran ${plural(await testRuns(cwd), 'time')}.`,
    );
  }
  if (approver === 'demo' || process.exitCode === EXIT.interrupted) return;
  const { text } = await import('@clack/prompts');
  await text({
    message: 'Open the link to see the history. Press Enter to end the demo.',
    output: process.stderr,
  });
}

/** It has a home of its own, so the worker that it kills is nobody else's, and it reaches no real model. */
export async function demo({ yes }: { yes?: boolean }): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'queryloop-demo-'));
  const cwd = join(folder, 'project');
  const model = await scriptedModel(script);
  for (const name of Object.keys(process.env)) {
    if (/^(ANTHROPIC_|CLAUDE_|TEMPORAL_|QUERYLOOP_(DATABASE_URL|TASK_QUEUE)$)/.test(name))
      delete process.env[name];
  }
  const PATH = [dirname(process.execPath), process.env.PATH].join(delimiter);
  Object.assign(process.env, model.env, { PATH, QUERYLOOP_HOME: join(folder, 'home'), QUERYLOOP_PORT: '0' });
  const noteCtrlC = () => (process.exitCode = EXIT.interrupted);
  try {
    narrate(
      'The model is scripted, so no key is needed. Temporal, the worker, the tools and the crash are real.',
    );
    await writeProject(cwd);
    // The demo needs no git, and is the same without it.
    await promisify(execFile)('git', ['init', '-q'], { cwd }).catch(() => {});
    process.once('SIGINT', noteCtrlC);
    await up(process.env, narrate);
    process.off('SIGINT', noteCtrlC);
    if (process.exitCode === undefined) await tour(cwd, yes || !isInteractive() ? 'demo' : 'person');
  } finally {
    await Promise.all([model.close(), stopStack(process.env)]);
    await rm(folder, { recursive: true, force: true });
  }
  narrate(
    'The scratch project and its stack are removed. For real work, export ANTHROPIC_API_KEY and run: queryloop -p "your task"',
  );
}
