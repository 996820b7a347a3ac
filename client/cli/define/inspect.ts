import { type Command, Option } from 'commander';
import { examples } from './help.js';
import { count } from './values.js';

export function defineInspect(program: Command): void {
  const commands = () => import('../commands/inspect.js');
  examples(program.command('ls'), 'ls', 'ls --status waiting --cwd .')
    .description('list sessions, the last active first')
    .addOption(
      new Option('--status <status>', 'only these').choices(['running', 'waiting', 'completed', 'stopped']),
    )
    .option('--cwd <folder>', 'only those of this workspace')
    .option('--limit <count>', 'at most this many (default: 30, and all with --json)', count)
    .addOption(new Option('--all', 'however many there are').conflicts('limit'))
    .option('--json', 'print JSON')
    .action(async (flags) => (await commands()).list(flags));
  examples(program.command('show'), 'show SESSION', 'show SESSION --transcript')
    .description("show a session's timeline, transitions, tokens and cost")
    .argument('<id>', "a session's or a subagent's")
    .option('--transcript', 'every message and result in full, also from before compactions')
    .option('--json', 'print JSON, with the whole transcript')
    .action(async (id, flags) => (await commands()).show(id, flags));
  examples(program.command('replay'), 'replay SESSION')
    .description("check a session's histories against this version's workflow code; no model or tool runs")
    .argument('<id>')
    .option('--json', 'print JSON')
    .action(async (id, flags) => (await commands()).replay(id, flags));
  examples(program.command('rm'), 'rm SESSION', 'rm SESSION --force')
    .description('delete sessions with their files and histories; their forks go on working')
    .argument('<ids...>')
    .option('-f, --force', 'interrupt one that is running')
    .action(async (ids, flags) => (await commands()).remove(ids, flags));
}
