// Gives the agent a tool of your own, which files tickets as JSON under ./tickets.
//   node custom-tool.js "File a ticket for each TODO in src"
import { mkdir, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { query } from 'queryloop';
import { createWorker, tool } from 'queryloop/worker';
import { z } from 'zod';

const folder = resolve('tickets');
const fileTicket = tool(
  'file_ticket',
  'Files one ticket for a person to work on.',
  { title: z.string(), details: z.string() },
  // The key is the same when a crash repeats the call, so a ticket is never filed twice.
  async (ticket, { idempotencyKey, signal }) => {
    await mkdir(folder, { recursive: true });
    await writeFile(resolve(folder, `${idempotencyKey}.json`), JSON.stringify(ticket), { signal });
    return `Filed ticket ${idempotencyKey}.`;
  },
  { annotations: { idempotentHint: true } },
);

const [prompt = 'File a ticket for each TODO in this folder.'] = process.argv.slice(2);
const taskQueue = 'tickets';
const worker = await createWorker({ taskQueue, tools: [fileTicket] });

await worker.runUntil(async () => {
  const options = { taskQueue, allowedTools: ['file_ticket'], permissionMode: 'dontAsk' };
  for await (const message of query({ prompt, options })) {
    if (message.type !== 'result') continue;
    console.log(message.is_error ? message.errors.join('\n') : message.result);
    process.exitCode = message.is_error ? 1 : 0;
  }
});
