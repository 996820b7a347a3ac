// A user's own worker. Its tools note each start in the workspace, and the first start of each never returns.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createWorker, tool } from 'queryloop/worker';

const hanging = (name, annotations) =>
  tool(
    name,
    'Hangs once.',
    {},
    (_input, { cwd, idempotencyKey, signal }) => {
      const isRetry = existsSync(join(cwd, name));
      appendFileSync(join(cwd, name), `${idempotencyKey}\n`);
      signal.addEventListener('abort', () => appendFileSync(join(cwd, 'aborted'), name));
      return isRetry ? Promise.resolve('finished') : new Promise(() => {});
    },
    { annotations },
  );

const guard = async ({ tool_input: input }) => {
  if (input.file_path.endsWith('/throws')) throw new Error('the guard broke');
  return input.file_path.endsWith('/frozen') ? { decision: 'block', reason: 'It is frozen.' } : {};
};

const worker = await createWorker({
  tools: [hanging('charge', {}), hanging('upsert', { idempotentHint: true })],
  hooks: { PreToolUse: [{ matcher: 'Write', hooks: [guard] }] },
});
await worker.run();
