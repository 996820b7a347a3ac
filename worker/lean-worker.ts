import { Worker } from '@temporalio/worker';

/**
 * Temporal's worker without its watchdog for workflow code that never yields. Node starts and joins a thread for
 * each watched call, about ten times a step, which costs twice what the workflow's own code does. Only `queryLoop`
 * runs here, and it awaits an activity in every round.
 */
export class LeanWorker extends Worker {
  protected static override createWorkflowCreator(
    ...[bundle, options, logger]: Parameters<typeof Worker.createWorkflowCreator>
  ) {
    const unwatched = Object.assign({}, options, { isolateExecutionTimeoutMs: undefined });
    return super.createWorkflowCreator(bundle, unwatched, logger);
  }
}
