import { type Command, Option } from 'commander';
import { examples } from './help.js';
import { addTurnFlags } from './turn-flags.js';
import { collect } from './values.js';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'];
/** A prompt brings its own folder, and trust is given to one project at a time. */
const NOT_POLICY = ['--cwd', '--trust'];

export function defineStack(program: Command): void {
  const commands = () => import('../commands/stack.js');
  examples(program.command('up'), 'up', 'up --foreground')
    .description('start the embedded stack; other commands do so by themselves')
    .option('--foreground', 'supervise it in this process, as under systemd or launchd')
    .action(async (flags) => (await commands()).start(flags));
  examples(program.command('down'), 'down')
    .description('stop the embedded stack; sessions go on at the next start')
    .action(async () => (await commands()).stop());
  examples(program.command('status'), 'status --json')
    .description("show the stack's address, UI and processes")
    .option('--json', 'print JSON')
    .action(async (flags) => (await commands()).status(flags));
  const worker = program
    .command('worker')
    .summary('run a worker for the Temporal service at TEMPORAL_ADDRESS')
    .description(
      'Run a worker for the Temporal service at TEMPORAL_ADDRESS. With --allow-root it also takes prompts from other workflows, and the flags that it shares with `run` are their policy.',
    )
    .option('--task-queue <name>', 'the queue to serve (default: QUERYLOOP_TASK_QUEUE, or queryloop)')
    .option('--allow-root <folder>', 'take inline prompts for folders under this one; repeatable', collect)
    .option('--metrics <ip:port>', 'serve Prometheus metrics at /metrics')
    .addOption(
      new Option('--log-level <level>', 'of the JSON lines on standard error')
        .choices(LOG_LEVELS)
        .default('info'),
    )
    .action(async (flags) => (await commands()).work(flags));
  for (const option of addTurnFlags(program.createCommand()).options) {
    if (!NOT_POLICY.includes(option.long ?? '')) worker.addOption(option);
  }
  examples(
    worker,
    'worker --metrics 127.0.0.1:9464',
    'worker --allow-root /srv/repos --permission-mode acceptEdits --max-budget-usd 5',
  );
}
