import fc from 'fast-check';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { agent, collect } from '../support/agent.js';
import { TOO_LONG, apiError, capped, expectClosedLedger, heard, prose, read } from './support.js';

const append = (n) => call('Bash', { command: `echo ${n} >> log` });
const REPLIES = {
  append,
  read: () => ({ calls: [...read('big.txt').calls, ...read('none.txt').calls] }),
  talk: (n) => ({ text: prose(4_000), ...append(n) }),
  answer: () => 'Done.',
  empty: () => ({ blocks: [] }),
  capped: (n) => ({ ...capped('Cut'), ...append(n) }),
  tooLong: () => TOO_LONG,
  broken: (n) => ({ blocks: [...read('big.txt').calls, ...append(n).calls, { wait: 60 }], fault: 'reset' }),
  refusal: (n) => ({ ...append(n), stopReason: 'refusal' }),
  badRequest: () => apiError(400, 'Bad'),
};
const DISCARDED = ['capped', 'broken', 'refusal'];
const step = fc.record({
  reply: fc.constantFrom(...Object.keys(REPLIES), 'append', 'read', 'talk'),
  act: fc.constantFrom('nothing', 'nothing', 'nothing', 'send', 'start', 'interrupt'),
  /** Whether the reply waits for the act, or races with it. */
  waits: fc.boolean(),
});
const schedules = fc.sample(fc.array(step, { minLength: 12, maxLength: 12 }), {
  seed: 3,
  numRuns: 5,
});

test.each(schedules.map((schedule) => [schedule]))(
  'generated schedule %# keeps the invariants',
  async (schedule) => {
    const acts = [];
    const said = [];
    const say = async (how) => {
      const n = said.push(said.length) - 1;
      return { n, ...(await a.engine[how](`say-${n};`)) };
    };
    const neverBegun = [];
    let served = 0;
    const script = async () => {
      const n = served++;
      const { reply, act, waits } = schedule[n] ?? { reply: 'answer', act: 'nothing' };
      if (act !== 'nothing') acts.push(act === 'interrupt' ? a.engine.interrupt() : say(act));
      if (waits) await acts.at(-1);
      return REPLIES[reply](n);
    };
    const a = await agent(script, {
      files: { 'big.txt': prose(3_000) },
      model: { contextWindow: 20_000, thinking: true, summary: 'So far.' },
      options: { tools: ['Read', 'Bash'], allowedTools: ['Bash'], stepsPerRun: 5 },
    });
    const messages = new Map();
    const follow = async ({ n, promptId }) => {
      const turn = await collect(a.engine.follow(promptId));
      for (const message of turn.messages) messages.set(message.uuid, message);
      // An interrupt can end a turn before its prompt has reached the conversation.
      const isShown = turn.system('prompt').some(({ text }) => text === `say-${n};`);
      if (!isShown && turn.result.terminal_reason === 'aborted_streaming') neverBegun.push(n);
      const steps = turn.system('transition').map((transition) => transition.step);
      expect(steps).toEqual(steps.toSorted((x, y) => x - y));
      return turn.result;
    };
    for (let isLast = false; !isLast;) {
      isLast = served >= schedule.length;
      const result = await follow(await say('start'));
      for (const act of acts) await act.then((sent) => sent.promptId && follow(sent));
      acts.length = 0;
      if (isLast) expect(result.result).toBe('Done.');
    }

    expectClosedLedger([...messages.values()]);
    const effects = (a.file('log') ?? '').split('\n').filter(Boolean).map(Number);
    expect(effects).toEqual([...new Set(effects)].toSorted((x, y) => x - y));
    expect(effects.filter((n) => DISCARDED.includes(schedule[n].reply))).toEqual([]);
    expect(heard(a, /(?<=say-)\d+(?=;)/g).map(Number)).toEqual(said.filter((n) => !neverBegun.includes(n)));
  },
);
