import { type Command, Option } from 'commander';
import { examples } from './help.js';
import { addTurnFlags } from './turn-flags.js';
import { durationMs } from './values.js';

const NIGHTLY = 'schedule create nightly "fix any flaky test" --cron "0 3 * * *" --worktree';

export function defineSchedule(program: Command): void {
  const commands = () => import('../commands/schedule.js');
  const schedule = examples(program.command('schedule'), NIGHTLY, 'schedule ls').description(
    'run a prompt again and again, each time as a new session',
  );
  const create = schedule
    .command('create')
    .description("create a schedule, with this shell's environment")
    .argument('<name>')
    .argument('[prompt]', 'the task; it may also be piped')
    .optionsGroup('When:')
    .option('--cron <expression>', 'such as "0 3 * * 1-5" or @daily')
    .option('--timezone <name>', "of --cron, such as Europe/Paris (default: this machine's)")
    .addOption(
      new Option('--every <duration>', 'such as 30m or 6h')
        .argParser(durationMs)
        .conflicts(['cron', 'timezone']),
    )
    .addOption(
      new Option('--overlap <policy>', 'what a firing does while the last session still runs or waits')
        .choices(['skip', 'queue', 'interrupt', 'allow'])
        .default('skip'),
    )
    .action(async (name, prompt, flags) => (await commands()).create(name, prompt, flags));
  examples(addTurnFlags(create), NIGHTLY, 'schedule create triage "label new issues" --every 6h');
  examples(schedule.command('ls'), 'schedule ls --json')
    .description('list the schedules')
    .option('--json', 'print JSON')
    .action(async (flags) => (await commands()).list(flags));
  examples(schedule.command('rm'), 'schedule rm nightly')
    .description('delete a schedule; its sessions stay')
    .argument('<name>')
    .action(async (name) => (await commands()).remove(name));
}
