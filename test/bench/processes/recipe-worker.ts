import { exec } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { serve } from '../scope.js';

const TOOLS = {
  Read: ({ file_path }) => readFile(file_path, 'utf8'),
  Bash: async ({ command }) => (await promisify(exec)(command)).stdout,
};
const tools = Object.keys(TOOLS).map((name) => ({ name, input_schema: { type: 'object' } }));
const anthropic = new Anthropic({ maxRetries: 0 });

const activities = {
  async callModel(messages) {
    const stream = anthropic.messages.stream({ model: 'claude-opus-5-6', max_tokens: 8192, tools, messages });
    return (await stream.finalMessage()).content;
  },
  async runTool({ id, name, input }) {
    return { type: 'tool_result', tool_use_id: id, content: await TOOLS[name](input) };
  },
};

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  taskQueue: 'recipe',
  workflowsPath: fileURLToPath(new URL('../recipe/workflow.ts', import.meta.url)),
  activities,
});
serve({});
await worker.run();
