// `--help` must be quick, so definitions import their commands only when they run.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { defineInbox } from './define/inbox.js';
import { defineInspect } from './define/inspect.js';
import { defineSchedule } from './define/schedule.js';
import { defineSessions } from './define/sessions.js';
import { defineStack } from './define/stack.js';
import { examples } from './define/help.js';

export function buildProgram(): Command {
  const { version } = createRequire(import.meta.url)('queryloop/package.json') as { version: string };
  const program = new Command('queryloop')
    .description('A coding agent that cannot be killed: its loop is a Temporal workflow.')
    .version(version, '-v, --version')
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();
  defineSessions(program.commandsGroup('Sessions:'));
  defineSchedule(program);
  defineInbox(program.commandsGroup('Answering:'));
  defineInspect(program.commandsGroup('Looking back:'));
  defineStack(program.commandsGroup('The stack:'));
  examples(program.commandsGroup('A tour:').command('demo'), 'demo', 'demo --yes')
    .description('watch a bug get fixed through an approval and a crash; needs no key')
    .option('-y, --yes', 'approve the edit without asking')
    .action(async (flags) => (await import('./commands/demo.js')).demo(flags));
  return examples(
    program,
    '-p "fix the failing test"',
    'run --detach --permission-mode acceptEdits "upgrade zod"',
    'inbox',
    'demo',
  );
}

/** `queryloop -p …` is `queryloop run …`. A bare word is never a prompt, since it may be a mistyped command. */
export function withCommand(program: Command, args: string[]): string[] {
  const named = program.commands.some((command) => command.name() === args[0]);
  return !named && args.some((arg) => /^(-[a-z]*p|--print$)/.test(arg)) ? ['run', ...args] : args;
}
