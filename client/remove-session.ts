import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SIGNALS } from '../protocol/signals.js';
import { UserError, codeOf } from '../protocol/user-error.js';
import { homeOf, outputsDirOf, sessionDirOf } from '../store/home.js';
import { listFamily } from '../store/listing.js';
import { deleteSession } from '../store/removal.js';
import { stopCommands } from '../worker/launch.js';
import { workflowEnd } from './health.js';
import { type Link, callTemporal, signalIfRunning } from './link.js';
import { runsOf } from './runs.js';
import { findMainSession } from './session.js';

/** How long an interrupted turn gets to end by itself. With no worker, it never would. */
const INTERRUPT_PATIENCE_MS = 5_000;
const INTERRUPT_PACE_MS = 100;
const GRPC_NOT_FOUND = 5;

/** Again and again, since each interrupt ends one turn and more prompts may be queued. */
async function interruptAll(link: Link, id: string): Promise<void> {
  const deadline = Date.now() + INTERRUPT_PATIENCE_MS;
  while (Date.now() < deadline && (await workflowEnd(link, id)) === undefined) {
    await signalIfRunning(link, id, SIGNALS.interrupt);
    await sleep(INTERRUPT_PACE_MS);
  }
}

/** Temporal terminates a run that is still open. */
async function deleteHistories(link: Link, workflowId: string): Promise<void> {
  for (const workflowExecution of await runsOf(link, workflowId)) {
    await callTemporal(link, ({ client, service: { namespace } }) =>
      client.workflowService
        .deleteWorkflowExecution({ namespace, workflowExecution })
        .catch((error: { code?: number }) =>
          error.code === GRPC_NOT_FOUND ? undefined : Promise.reject(error),
        ),
    );
  }
}

/** Saved outputs stay for now: a fork's conversation may point to them. */
async function deleteOwnFiles(sessionDir: string): Promise<void> {
  const names = await readdir(sessionDir).catch((error: unknown) =>
    codeOf(error) === 'ENOENT' ? [] : Promise.reject(error),
  );
  const paths = names.map((name) => join(sessionDir, name));
  for (const path of paths) if (path !== outputsDirOf(sessionDir)) await rm(path, { recursive: true });
}

/** Deletes a session's histories, files and rows. The rows go last, so one that was cut short can be repeated. */
export async function deleteWhole(
  link: Link,
  id: string,
  { force }: { force?: boolean },
): Promise<{ hasForks: boolean }> {
  await findMainSession(link, id);
  if (force) await interruptAll(link, id);
  else if ((await workflowEnd(link, id)) === undefined)
    throw new UserError(`The session ${id} is running. Interrupt it first, or add --force.`);
  for (const member of await listFamily(link.store.db, id)) await deleteHistories(link, member.id);
  const dirOf = (rootId: string) => sessionDirOf(homeOf(link.env), rootId);
  await stopCommands(dirOf(id));
  await deleteOwnFiles(dirOf(id));
  const gone = await link.store.write((tx) => deleteSession(tx, id));
  for (const rootId of gone) await rm(dirOf(rootId), { recursive: true, force: true });
  await link.store.scrub();
  return { hasForks: gone.length === 0 };
}
