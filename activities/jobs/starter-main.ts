// A small process that starts commands for a worker. `launch.ts` says why.
import { messageOf } from '../../protocol/user-error.js';
import type { Job } from './record.js';
import { type Command, type Limits, startJob } from './start.js';

export interface Order {
  id: number;
  job: Job;
  command: Command;
  limits: Limits;
}

export type Report = { id: number } & ({ type: 'started' | 'exited' } | { type: 'failed'; cause: string });

function report(news: Report): void {
  // A worker that has died hears nothing; its successor reads the job's record.
  process.send?.(news, () => {});
}

async function fill({ id, job, command, limits }: Order): Promise<void> {
  try {
    const launch = await startJob(job, command, limits);
    report({ id, type: 'started' });
    await launch?.exited;
    report({ id, type: 'exited' });
  } catch (error) {
    report({ id, type: 'failed', cause: messageOf(error) });
  }
}

process.on('message', (order: Order) => void fill(order));
process.on('disconnect', () => process.exit());
