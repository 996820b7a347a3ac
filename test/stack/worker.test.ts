import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { msToTs } from '@temporalio/common';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { builtFile } from '../../activities/built-file.js';
import { createWorker } from '../../worker/index.js';
import { freePorts, sparePorts } from '../../worker/stack/ports.js';
import { PATIENT } from '../support/agent.js';
import { newStack } from '../support/stack.js';
import { scratchFolder } from '../support/tool-context.js';
import { connect, scratchEnv } from './scratch.js';

const stack = newStack();
afterAll(() => stack.remove());

async function pollersOf(connection, namespace, name) {
  const { pollers } = await connection.workflowService.describeTaskQueue({ namespace, taskQueue: { name } });
  return pollers.map(({ identity }) => Number.parseInt(identity));
}

test("a worker with its own hooks is kept off the embedded worker's queue, and runs on its own", async () => {
  const { env } = stack;
  const service = await stack.start();
  const hooks = { Stop: [] };
  await expect(createWorker({ env, hooks })).rejects.toThrow('Set QUERYLOOP_TASK_QUEUE');
  await expect(
    createWorker({ env: { ...env, TEMPORAL_ADDRESS: service.address }, allowRoots: [scratchFolder()] }),
  ).rejects.toThrow('Set QUERYLOOP_TASK_QUEUE');
  await expect(createWorker({ env, allowRoots: [join(scratchFolder(), 'no')] })).rejects.toThrow(
    'not a folder',
  );
  await expect(createWorker({ env, policy: { maxTurns: 0 } })).rejects.toThrow('maxTurns');

  const connection = await connect(service);
  const worker = await createWorker({ env: { ...env, QUERYLOOP_TASK_QUEUE: 'mine' }, hooks });
  const result = await worker.runUntil(async () => {
    await expect.poll(() => pollersOf(connection, 'default', 'mine'), PATIENT).toEqual([process.pid]);
    return worker.taskQueue;
  });
  expect(result).toBe('mine');
  await (await createWorker({ env })).shutdown();
});

test('a cluster worker registers its search attributes, serves metrics, logs JSON and stops on a signal', async () => {
  const service = await stack.start();
  const connection = await connect(service);
  const namespace = 'team';
  const env = scratchEnv({ TEMPORAL_ADDRESS: service.address, TEMPORAL_NAMESPACE: namespace });
  await expect(createWorker({ env })).rejects.toThrow('Cannot use the namespace "team"');
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: msToTs('1 day'),
  });

  const metricsAddress = `127.0.0.1:${(await freePorts(sparePorts())).grpc}`;
  const launch = JSON.stringify(pathToFileURL(builtFile('worker/launch.js')));
  const script = `import(${launch}).then((m) => m.runWorker(${JSON.stringify({ metricsAddress })}))`;
  const child = spawn(process.execPath, ['-e', script], { env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const logs = text(child.stderr);
  await expect.poll(() => pollersOf(connection, namespace, 'queryloop'), PATIENT).toEqual([child.pid]);

  const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
  expect(customAttributes).toEqual({ QueryloopStatus: 2, QueryloopTerminalReason: 2 });
  expect(await (await fetch(`http://${metricsAddress}/metrics`)).text()).toContain('temporal_num_pollers');
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
  const lines = (await logs).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ level: 'info', state: 'STOPPED' }),
  );
});
