import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { range } from './measure.js';

const FILE_LINES = 32;
const LINE_BYTES = 64;

/** The time from the end of each reply to the next request. */
export const gapsOf = (requests) =>
  requests.slice(1).map((request, index) => request.receivedAt - requests[index].finishedAt);

/** A plan is `{steps}`, each step the calls of one reply. A call's result must hold its `expect`. */
export const planOf = (length, callAt) => ({ steps: range(length).map((step) => [callAt(step)]) });

export const bash = (command, expect) => ({ name: 'Bash', input: { command }, expect });

/** A running contender, with the model that scripts it. Whatever it runs is checked against the plan. */
export class Agent {
  constructor(parts) {
    Object.assign(this, parts);
  }

  /** Reads of 2 KB, each of another file, so that no contender can answer "unchanged since you read it". */
  reads(length) {
    mkdirSync(join(this.cwd, 'notes'), { recursive: true });
    return planOf(length, (step) => {
      const path = join(this.cwd, 'notes', `${step}.txt`);
      const lines = range(FILE_LINES).map((line) => `Note ${step}, line ${line}:`);
      const text = lines.map((line) => `${line.padEnd(LINE_BYTES - 1, ' some words')}\n`).join('');
      if (!existsSync(path)) writeFileSync(path, text);
      return { name: 'Read', input: { file_path: path }, expect: lines.at(-1) };
    });
  }

  plan(plans) {
    return this.model.call('plan', plans);
  }

  /** Calls a method of the client process with the jobs' prompts. */
  send(method, jobs, options) {
    const prompts = jobs.map((job) => job.prompt);
    return this.client.call(method, prompts, { cwd: this.cwd, ...options });
  }

  trace(job) {
    return this.model.call('trace', job.prompt);
  }

  progress(job) {
    return this.model.call('progress', job.prompt);
  }

  /** Joins the model's record to the client's, and throws unless every step was done and the answer arrived. */
  async verified(job, turn) {
    const trace = await this.trace(job);
    if (trace.fault) throw new Error(trace.fault);
    const steps = new Set(trace.requests.map((request) => request.step)).size;
    const said = turn.error ?? turn.result ?? trace.refusal;
    assert.ok(
      steps === job.length + 1 && turn.result?.includes(job.answer),
      `The turn made ${steps} of ${job.length + 1} requests and ended with: ${said}`,
    );
    return { ...turn, ...trace, gaps: gapsOf(trace.requests) };
  }

  /** One turn for each job, all at once, through the library. */
  async runJobs(jobs, options) {
    const turns = await this.send('run', jobs, options);
    return Promise.all(jobs.map((job, index) => this.verified(job, turns[index])));
  }

  async runMany(count, plan, options) {
    return this.runJobs(await this.plan(range(count).map(() => plan)), options);
  }

  async run(plan, options) {
    return (await this.runMany(1, plan, options))[0];
  }

  /** One turn through the CLI. */
  async runCli(plan, flags = [], onText) {
    const [job] = await this.plan([plan]);
    const { stdout, ...times } = await this.cli(['-p', job.prompt, ...flags], { onText });
    return this.verified(job, { ...times, result: stdout });
  }
}
