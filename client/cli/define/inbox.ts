import type { Command } from 'commander';
import { examples } from './help.js';

export function defineInbox(program: Command): void {
  const commands = () => import('../commands/inbox.js');
  const answering = (name: string, description: string, ...lines: string[]) =>
    examples(
      program.command(name).description(description).argument('<request>', 'its id, from `inbox`'),
      ...lines,
    );

  examples(program.command('inbox'), 'inbox', 'inbox REQUEST', 'inbox --json')
    .description('list everything that waits for a person')
    .argument('[request]', 'show only this one')
    .option('--json', 'print JSON')
    .action(async (id, flags) => (await commands()).inbox(id, flags));
  answering('approve', 'let a tool call run', 'approve REQUEST', 'approve REQUEST --always')
    .option('--always', 'also allow such calls for the rest of the session')
    .action(async (id, flags) => (await commands()).approve(id, flags));
  answering('deny', 'refuse a tool call', 'deny REQUEST --message "use the staging database"')
    .option('-m, --message <text>', 'tell the model why')
    .action(async (id, flags) => (await commands()).deny(id, flags));
  answering('answer', "answer the model's questions", 'answer REQUEST 2', 'answer REQUEST Postgres "1,3"')
    .argument('<answers...>', "one for each question: an option's number, or your own words")
    .action(async (id, answers) => (await commands()).answer(id, answers));
  answering('accept', 'let a turn pass a stop gate', 'accept REQUEST').action(async (id) =>
    (await commands()).accept(id),
  );
  answering('veto', 'send a turn back from a stop gate', 'veto REQUEST --reason "the e2e suite fails"')
    .requiredOption('--reason <text>', 'what the model must deal with')
    .action(async (id, flags) => (await commands()).veto(id, flags));
  examples(program.command('trust'), 'trust', 'trust --revoke')
    .description("trust this project's hooks, MCP servers and allow rules as they are now")
    .option('--cwd <folder>', 'the project (default: the current folder)')
    .option('--revoke', 'take the trust back')
    .action(async (flags) => (await import('../commands/trust.js')).trustProject(flags));
}
