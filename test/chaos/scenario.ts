import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { QueryEngine, answer, inbox } from '../../client/index.js';
import { scriptedModel } from '../../client/testing/index.js';

export const STEER = 'Keep the notes short.';
export const VETO = 'Run the last check first.';
/** A session that shows nothing new for this long has lost something that it waits for. */
const STUCK_MS = 120_000;
const TOO_LONG_AT_STEP = 5;

// Every effect appends, and the Edit can match again, so that a repeat shows.
const FILES = {
  'notes.txt': 'END\n',
  'effect.sh': 'echo "$1" >> effects.log; sleep 0.1; echo "did $1"; exit "$2"\n',
  'gated.sh': 'echo approved >> effects.log\n',
};
const OPTIONS = {
  allowedTools: ['Edit', 'Write', 'Bash(sh effect.sh *)'],
  settings: { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'echo stop-hook >> effects.log' }] }] } },
  stopGates: ['review'],
  stepsPerRun: 4,
};

const bash = (command) => ({ name: 'Bash', input: { command } });
const STEPS = {
  main: [
    // The pause lets the Read start while its reply still streams.
    [{ name: 'Read', input: { file_path: 'notes.txt' } }, { wait: 100 }],
    [
      { name: 'Edit', input: { file_path: 'notes.txt', old_string: 'END', new_string: 'edited\nEND' } },
      bash('sh effect.sh failing 7'),
    ],
    [bash('sh gated.sh')],
    [{ name: 'Agent', input: { description: 'Help', prompt: 'Do your part.' } }],
    [{ name: 'Write', input: { file_path: 'report.txt', content: 'written\n' } }],
    [],
    [bash('sh effect.sh vetoed 0')],
    [],
  ],
  sub: [[bash('sh effect.sh delegated 0')], []],
};

/** Replies from the conversation alone, so that a request that is made again gets the same reply. */
function replyTo({ body, firstText, isSummary }) {
  const text = JSON.stringify(body.messages);
  const who = firstText.includes('Do your part.') ? 'sub' : 'main';
  const done = Math.max(0, ...[...text.matchAll(new RegExp(`${who} step (\\d)`, 'g'))].map(([, n]) => +n));
  if (isSummary) return { label: 'summary', reply: `Summary up to main step ${done}` };
  const label = `${who} step ${done + 1}`;
  if (done + 1 === TOO_LONG_AT_STEP && !text.includes('Summary up to'))
    return { label, reply: { error: { status: 400, message: 'prompt is too long' } } };
  return { label, reply: { blocks: [{ thinking: 'Hm.' }, label, ...STEPS[who][done]] } };
}

/** One line for each message that a crash must not lose, repeat or change. */
function lineOf(message) {
  if (message.type === 'assistant') return message.message.content.find((block) => block.text)?.text;
  if (message.type === 'user') return `result: ${JSON.stringify(message.message.content[0].content)}`;
  if (message.type === 'result') return `${message.terminal_reason}: ${message.result}`;
  if (message.subtype === 'compact_boundary') return 'summary';
  if (message.subtype === 'transition') return `transition: ${message.reason}`;
  if (message.subtype === 'request_settled') return `answer: ${message.decision}`;
  return undefined;
}

/** A person sends again what was refused, and never what was acknowledged. */
async function insist(act, signal) {
  while (!signal.aborted) {
    try {
      return await act();
    } catch (error) {
      if (/has recorded the answer|already/.test(error.message)) return undefined;
      await sleep(250);
    }
  }
  return undefined;
}

/** Steers and approves when asked, vetoes the first answer, and accepts the second. */
async function respond({ engine, env, signal }, { id, kind, preview }) {
  if (kind === 'approval') await insist(() => engine.send(STEER), signal);
  const verdict = preview === 'main step 6' ? { decision: 'veto', reason: VETO } : { decision: 'accept' };
  await insist(() => answer(id, kind === 'approval' ? { decision: 'allow' } : verdict, { env }), signal);
}

async function follow(engine, env, seen) {
  const ended = new AbortController();
  const watchdog = setTimeout(() => engine.close(), STUCK_MS);
  const responses = [];
  try {
    for await (const message of engine.submitMessage('Do the work.')) {
      if (message.subtype === 'request')
        responses.push(respond({ engine, env, signal: ended.signal }, message.request));
      const line = lineOf(message);
      if (line && seen.push(line)) watchdog.refresh();
    }
  } catch (error) {
    seen.push(`threw: ${error.message}`);
  }
  clearTimeout(watchdog);
  ended.abort();
  await Promise.all(responses);
}

/** Runs the scenario once, and returns what could be seen of it from outside the worker. */
export async function runScenario(stackEnv, model) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-chaos-')));
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const env = { ...stackEnv, ...model.env };
  const sessionId = randomUUID();
  await follow(new QueryEngine({ ...OPTIONS, cwd, env, sessionId }), env, model.seen);
  const files = readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), 'utf8')]);
  rmSync(cwd, { recursive: true });
  return {
    transcript: model.seen.map((line) => line.replaceAll(cwd, '.')),
    files: Object.fromEntries(files),
    askedAgain: model.askedAgain,
    refused: model.refused.map((refusal) => refusal.message),
    lastRequest: JSON.stringify(model.requests.at(-1)?.body.messages ?? []),
    unanswered: (await inbox({ env })).filter((request) => request.session_id === sessionId).length,
  };
}

/** The model of one run. A reply that the follower has `seen` is on record, so it must not be asked for again. */
export async function scenarioModel() {
  const [seen, askedAgain] = [[], []];
  const model = await scriptedModel((request) => {
    const { label, reply } = replyTo(request);
    if (seen.includes(label)) askedAgain.push(label);
    return reply;
  });
  return { ...model, seen, askedAgain };
}
