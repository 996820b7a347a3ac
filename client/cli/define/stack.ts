import type { Command } from 'commander';
import { examples } from './help.js';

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
}
