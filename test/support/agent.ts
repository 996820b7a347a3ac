import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, onTestFinished } from 'vitest';
import { QueryEngine, answer, inbox } from '../../client/index.js';
import { reach } from '../../client/link.js';
import { scriptedModel } from '../../client/testing/index.js';
import { builtFile } from '../../activities/built-file.js';
import { kill, newStack, temporal } from './stack.js';
import { scratchFolder } from './tool-context.js';

export const PATIENT = { timeout: 30_000, interval: 20 };

/** Resolves with the first truthy value of `look`. */
export async function until(look) {
  let value;
  await expect.poll(async () => (value = await look()), PATIENT).toBeTruthy();
  return value;
}

/** A promise that a test opens by hand, to hold a reply or to learn that one was asked for. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** A turn's messages, and the parts of them that tests ask about. */
export async function collect(stream) {
  const messages = [];
  for await (const message of stream) messages.push(message);
  const system = (subtype) => messages.filter((message) => message.subtype === subtype);
  const isMain = (message) => message.parent_tool_use_id === null;
  return {
    messages,
    system,
    result: messages.at(-1),
    transitions: system('transition')
      .filter(isMain)
      .map((message) => message.reason),
    notices: system('notice').map((message) => message.text),
  };
}

/** Runs the built CLI. The promise also has the child, and what it has printed so far. */
export function runCli(args, { env, cwd, input }) {
  const stdio = [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'];
  const child = spawn(process.execPath, [builtFile('client/cli/main.js'), ...args], { env, cwd, stdio });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdin?.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const ended = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  return Object.assign(ended, { child, output });
}

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  return execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8' }).trim();
}

/**
 * A workspace, a scripted model and a session id. `ownStack` is for tests that kill or stop processes.
 * When the test ends, the model must have refused no request, unless `refusals` is true.
 */
export async function agent(
  script,
  { files, model: modelOptions, options: base, repository, ownStack, refusals, env: extra } = {},
) {
  const cwd = scratchFolder(files);
  if (repository)
    for (const step of ['init -q', 'add -A', 'commit -q --allow-empty -m start'])
      git(cwd, ...step.split(' '));
  const model = await scriptedModel(script, modelOptions);
  const stack = ownStack ? newStack() : undefined;
  const env = { ...(stack?.env ?? inject('stackEnv')), HOME: scratchFolder(), ...model.env, ...extra };
  onTestFinished(async () => {
    await model.close();
    await stack?.remove();
    if (!refusals) expect(model.refused.map((refusal) => refusal.message)).toEqual([]);
  });
  const id = base?.sessionId ?? randomUUID();
  const engine = new QueryEngine({ cwd, env, sessionId: id, ...base });
  onTestFinished(() => engine.close());
  const requests = async () => (await inbox({ env })).filter((request) => request.session_id === id);
  const handle = async (workflowId = id) => (await reach({ env })).client.workflow.getHandle(workflowId);
  return {
    id,
    cwd,
    env,
    model,
    engine,
    handle,
    requests,
    /** One turn through the library. */
    run: (prompt, options) => collect(engine.submitMessage(prompt, options)),
    cli: (...args) => runCli(args, { env, cwd }),
    /** Resolves with this session's requests once there are `count`. */
    waiting: (count = 1) => until(async () => requests().then((found) => found.length === count && found)),
    answer: (requestId, reply) => answer(requestId, reply, { env }),
    kill: (...roles) => kill(env, ...roles),
    temporal: (...args) => temporal(env, ...args),
    file: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : undefined),
    /** The messages of the model's nth request; the last by default. */
    sent: (index = -1) => model.requests.at(index).body.messages,
    /** The tool results in the last message of the model's nth request. */
    results: (index = -1) =>
      model.requests
        .at(index)
        .body.messages.at(-1)
        .content.filter((block) => block.type === 'tool_result')
        .map((block) => ({
          text: typeof block.content === 'string' ? block.content : '',
          isError: block.is_error ?? false,
        })),
    /** The history of every run of the session, oldest first. */
    async histories(workflowId = id) {
      const { client } = await reach({ env });
      const runs = [];
      for (let runId; runId !== '';) {
        runs.unshift(await client.workflow.getHandle(workflowId, runId).fetchHistory());
        runId = runs[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId ?? '';
      }
      return runs;
    },
  };
}
