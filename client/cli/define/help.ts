import type { Command } from 'commander';

/** Each line follows `queryloop`. */
export function examples(command: Command, ...lines: string[]): Command {
  return command.addHelpText(
    'after',
    `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.map((line) => `  $ queryloop ${line}`).join('\n')}`,
  );
}
