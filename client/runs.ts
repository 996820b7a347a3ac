import { WORKFLOW_TYPE } from '../protocol/session.js';
import { type Link, callTemporal, unlessNotFound } from './link.js';

/** One Temporal history of a session. */
export interface Run {
  workflowId: string;
  runId: string;
}

/** The runs that Temporal still holds of a session or subagent, oldest first. */
export function runsOf(link: Link, workflowId: string): Promise<Run[]> {
  return callTemporal(link, async ({ client }) => {
    // The list lags a little, so the newest run is asked for by name.
    const newest = await client.workflow.getHandle(workflowId).describe().catch(unlessNotFound);
    const found = newest ? [newest] : [];
    const listed = [];
    for await (const run of client.workflow.list({ query: `WorkflowId = ${JSON.stringify(workflowId)}` }))
      if (run.runId !== newest?.runId) listed.push(run);
    return [...listed.sort((a, b) => a.startTime.getTime() - b.startTime.getTime()), ...found]
      .filter((run) => run.type === WORKFLOW_TYPE)
      .map(({ runId }) => ({ workflowId, runId }));
  });
}
