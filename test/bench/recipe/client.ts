import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';

const client = new Client({ connection: Connection.lazy({ address: process.env.TEMPORAL_ADDRESS }) });

/** The recipe, in the shape of the other contenders' `query`. */
export async function* query({ prompt }) {
  const workflowId = randomUUID();
  const result = await client.workflow.execute('agent', { taskQueue: 'recipe', workflowId, args: [prompt] });
  yield { type: 'result', result, session_id: workflowId };
}
