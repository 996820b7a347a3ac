// Preloaded into a real worker. At each point it asks the test, and stands still until the test has replied.
import { AsyncLocalStorage } from 'node:async_hooks';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { isMainThread } from 'node:worker_threads';

const current = new AsyncLocalStorage();

async function trip(phase, { name, input }, outcome) {
  const { activityInfo } = await import('@temporalio/activity');
  const { workflowId, runId } = activityInfo().workflowExecution;
  const body = JSON.stringify({ phase, name, input, outcome, workflowId, runId, pid: process.pid });
  return (await fetch(process.env.TRIPWIRE_URL, { method: 'POST', body })).json();
}

function wired([name, run]) {
  const wrapped = async (input) => {
    const activity = { name: /^[A-Z]/.test(name) ? 'runTool' : name, input };
    const changes = await trip('before', activity);
    const outcome = await current.run(activity, run, { ...input, ...changes }).catch(async (error) => {
      await trip('failed', activity);
      throw error;
    });
    if (outcome?.type !== 'deferred') await trip('after', activity, outcome);
    return outcome;
  };
  return [name, wrapped];
}

/** Edit and Write move the new content into place, and then open its folder to flush it. */
function wireFileChanges() {
  const [rename, open] = [fs.renameSync, fs.promises.open];
  fs.renameSync = (from, to) => {
    rename(from, to);
    if (current.getStore()) current.getStore().moved = true;
  };
  fs.promises.open = async (...args) => {
    const activity = current.getStore();
    if (activity?.moved) await trip('written', Object.assign(activity, { moved: false }));
    return open(...args);
  };
  syncBuiltinESMExports();
}

// The supervisor loads this too, on the way to its workers.
if (isMainThread && !process.argv[1].endsWith('supervisor-main.js')) {
  const { Worker } = await import('@temporalio/worker');
  const create = Reflect.get(Worker, 'create');
  Worker.create = function (options) {
    const activities = Object.fromEntries(Object.entries(options.activities).map(wired));
    return create.call(this, { ...options, activities });
  };
  wireFileChanges();
}
