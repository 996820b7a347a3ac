import { type Command, Option } from 'commander';
import { examples } from './help.js';
import { addTurnFlags } from './turn-flags.js';

function addOutputFlags(command: Command): Command {
  return command
    .optionsGroup('Output:')
    .addOption(
      new Option('--output-format <format>', 'what standard output carries')
        .choices(['text', 'json', 'stream-json'])
        .default('text'),
    )
    .option('--include-partial-messages', 'with stream-json: the text as it streams')
    .option('--verbose', 'also show tool results, thinking and transitions');
}

export function defineSessions(program: Command): void {
  const commands = () => import('../commands/session.js');
  const run = program
    .command('run')
    .summary('start a turn in this folder and follow it; also -p')
    .description(
      'Start a turn in this folder and follow it. Closing the terminal leaves it running; Ctrl-C interrupts it.',
    )
    .argument('[prompt]', 'the task; it may also be piped')
    .optionsGroup('Session:')
    .option('-p, --print', 'the same as run')
    .option('--detach', "print the session's id once it has begun, and leave it running")
    .option('-r, --resume <id>', 'go on with this session')
    .option('-c, --continue', 'go on with the last session in this folder')
    .option('--session-id <id>', 'name the new session')
    .option('--fork-session', 'with --resume or --continue: branch off, and leave the original as it is')
    .option('--resume-session-at <step>', 'fork after this step, as `show` numbers them')
    .action(async (prompt, flags) => (await import('../commands/run.js')).run(prompt, flags));
  examples(
    addTurnFlags(addOutputFlags(run)),
    'run "fix the failing test" --allowedTools Edit "Bash(npm test:*)"',
    '-p "now add a test" --continue',
  );

  const attach = program
    .command('attach')
    .description('follow a session from the start of its current turn')
    .argument('<id>');
  examples(addOutputFlags(attach), 'attach SESSION').action(async (id, flags) =>
    (await commands()).attach(id, flags),
  );

  const wait = program.command('wait').description("wait for a session's result").argument('<id>');
  examples(addOutputFlags(wait), 'wait SESSION --output-format json').action(async (id, flags) =>
    (await commands()).wait(id, flags),
  );

  const send = program
    .command('send')
    .description('steer a session at its next step, or start its next turn')
    .argument('<id>')
    .argument('<text...>');
  examples(send, 'send SESSION "leave the lockfile alone"').action(async (id, words) =>
    (await commands()).send(id, words.join(' ')),
  );

  const interrupt = program
    .command('interrupt')
    .description("stop a session's turn now; it stays resumable")
    .argument('<id>');
  examples(interrupt, 'interrupt SESSION').action(async (id) => (await commands()).interrupt(id));
}
