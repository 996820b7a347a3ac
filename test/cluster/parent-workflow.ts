import { executeChild } from '@temporalio/workflow';
import { queryLoop } from 'queryloop/workflows';

/** A workflow of someone else's, on a queue of its own, that hands a task to queryloop. */
export async function delegate(prompt: string, cwd: string) {
  return executeChild(queryLoop, {
    taskQueue: 'queryloop',
    args: [{ prompt, cwd, options: { maxTurns: 2 } }],
  });
}
