import { expect, test } from 'vitest';
import { CHECKS, faultsOf } from './checks.js';
import { VICTIMS, killAfter, killAt, plantFaults, sample, trial } from './trials.js';

const SEED = 'slice';
const calm = await trial();

test('undisturbed, the scenario has each of its effects once, a compaction and a veto', () => {
  expect(calm.files).toMatchObject({
    'effects.log': 'failing\napproved\ndelegated\nstop-hook\nvetoed\nstop-hook\n',
    'notes.txt': 'edited\nEND\n',
    'report.txt': 'written\n',
  });
  expect(calm.transcript.filter((line) => /^(answer|summary|completed)/.test(line))).toEqual([
    'answer: allow',
    'summary',
    'answer: veto',
    'answer: accept',
    'completed: main step 8',
  ]);
  // The subagent's, and the main agent's before and after each continue-as-new.
  expect(calm.workflowRuns).toBe(4);
});

test.concurrent('every check notices a planted fault', async () => {
  expect(Object.keys(faultsOf(await plantFaults(), calm))).toEqual(Object.keys(CHECKS));
});

test.concurrent.for([
  ['at boundaries', (at) => killAt(at, VICTIMS.both)],
  ['at random moments', (at) => killAfter(at, SEED)],
])('kills %s change nothing', { timeout: 180_000 }, async ([when, kill]) => {
  // A kill that is timed from one of the last boundaries could come after the end.
  const run = await kill(sample(calm.boundaries.slice(0, 40), 3, SEED + when));
  expect({ kills: run.struck.length, ...faultsOf(run, calm) }).toEqual({ kills: 3 });
});
