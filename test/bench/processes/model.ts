// The scripted model. It plays the plan that a prompt names, checks every tool result, and keeps the times.
import { once } from 'node:events';
import { scriptedModel } from 'queryloop/testing';
import { now, range, repeat } from '../measure.js';
import { serve } from '../scope.js';

const JOB_NAME = /bench-job-\d+/;
const TOKEN_PACE_MS = 15;
const WARM_UP_REQUESTS = 200;
const CLOCK_OFFSET_MS = now() - performance.now();

const jobs = new Map();

/** Call ids carry their step, so that neither compaction nor a repeated request loses the place. */
function stepOf(job, { messages }) {
  const { content } = messages.findLast(({ role }) => role === 'user');
  const id = Array.isArray(content) && content.find((block) => block.tool_use_id)?.tool_use_id;
  return id ? Number(id.split('_').at(-2)) + 1 : (job.seen.at(-1)?.step ?? -1) + 1;
}

function check(job, step, results) {
  for (const { name, expect } of job.steps[step - 1] ?? []) {
    if (results.some(({ text, isError }) => !isError && text.includes(expect))) continue;
    job.fault ??= `${name} at step ${step} gave ${JSON.stringify(results).slice(0, 300)}, not "${expect}".`;
  }
}

function lastReply(job) {
  const tokens = range(job.tokens ?? 0).flatMap((index) => [
    { wait: TOKEN_PACE_MS },
    { wait: () => job.tokenTimes.push(now()) },
    `token${index}; `,
  ]);
  return { blocks: [{ chunks: [...tokens, job.answer] }] };
}

function respond({ body, firstText, lastText, results, isSummary, index, signal }) {
  const job = jobs.get(`${firstText} ${lastText}`.match(JOB_NAME)?.[0]);
  // Such as a request for the session's title.
  if (!job || !body.tools?.length) return 'Nothing to add.';
  if (isSummary) return `The work on ${job.prompt} goes on.`;
  const step = stepOf(job, body);
  const isRepeat = job.seen.at(-1)?.step === step;
  job.seen.push({ step, index });
  check(job, step, results);
  if (step === job.stallAt && !isRepeat) return { blocks: ['Working', { wait: once(signal, 'abort') }] };
  if (job.fault) return job.fault;
  if (step === job.steps.length) return lastReply(job);
  return {
    blocks: job.steps[step].flatMap(({ name, input, afterMs }, place) => [
      ...(afterMs ? [{ wait: afterMs }] : []),
      { name, input, id: `toolu_${index}_${step}_${place}` },
    ]),
  };
}

const model = await scriptedModel(respond, { record: false, strict: false });

/** So that the first contender does not pay for compiling the model's code. */
async function warmUp() {
  const messages = range(41).map((index) => ({ role: index % 2 ? 'assistant' : 'user', content: 'Hello' }));
  const body = JSON.stringify({ model: 'claude-opus-5-6', max_tokens: 100, stream: true, messages });
  const request = { method: 'POST', headers: { 'x-api-key': model.env.ANTHROPIC_API_KEY }, body };
  await repeat(WARM_UP_REQUESTS, async () => (await fetch(`${model.url}/v1/messages`, request)).text());
}

await warmUp();
serve({
  env: () => model.env,
  plan: (plans) =>
    plans.map((plan) => {
      const job = { prompt: `bench-job-${jobs.size}`, answer: `Finished ${jobs.size}.` };
      jobs.set(job.prompt, { ...plan, ...job, seen: [], tokenTimes: [] });
      return { ...job, length: plan.steps.length };
    }),
  progress: (prompt) => jobs.get(prompt).seen.length,
  trace(prompt) {
    const { seen, fault, tokenTimes } = jobs.get(prompt);
    const requests = seen.map(({ step, index }) => {
      const { receivedAt, finishedAt, bytes, usage } = model.requests[index];
      const times = { receivedAt: receivedAt + CLOCK_OFFSET_MS, finishedAt: finishedAt + CLOCK_OFFSET_MS };
      return { step, bytes, usage, ...times };
    });
    return { requests, fault, tokenTimes, refusal: model.refused.at(-1)?.message };
  },
});
