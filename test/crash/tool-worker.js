import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorker, tool } from 'queryloop/worker';

const noting = (name, result) =>
  tool(name, 'Appends a line to f.', {}, (_input, { cwd }) => {
    appendFileSync(join(cwd, 'f'), 'x\n');
    return result;
  });

const tools = [noting('hang', new Promise(() => {})), noting('flood', 'y'.repeat(4_000_000))];
await (await createWorker({ tools })).run();
