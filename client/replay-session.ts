import { UserError } from '../protocol/user-error.js';
import { listFamily } from '../store/listing.js';
import { type Divergence, loadReplayer } from '../worker/launch.js';
import { type Link, callTemporal } from './link.js';
import { runsOf } from './runs.js';
import { findSession } from './session.js';

export interface Replayed {
  workflow_id: string;
  run_id: string;
  events: number;
  divergence?: Divergence;
}

export async function* historiesOf(link: Link, workflowIds: string[]) {
  for (const id of workflowIds) {
    for (const run of await runsOf(link, id)) {
      const history = await callTemporal(link, ({ client }) =>
        client.workflow.getHandle(id, run.runId).fetchHistory(),
      );
      yield { ...run, history };
    }
  }
}

/** Replays every run that Temporal holds of a session and its subagents, or of one subagent. */
export async function* replayRuns(link: Link, id: string): AsyncGenerator<Replayed> {
  const { root_id: rootId } = await findSession(link, id);
  const ids = id === rootId ? (await listFamily(link.store.db, id)).map((member) => member.id) : [id];
  const replayAll = await loadReplayer();
  let isEmpty = true;
  for await (const { workflowId, runId, history, divergence } of replayAll(historiesOf(link, ids))) {
    isEmpty = false;
    yield { workflow_id: workflowId, run_id: runId, events: history.events?.length ?? 0, divergence };
  }
  if (isEmpty) {
    throw new UserError(
      `Temporal holds no history of ${id}: its retention may have passed. \`queryloop show ${id}\` still works.`,
    );
  }
}
