#!/usr/bin/env node
import { CommanderError } from 'commander';
import { printable } from '../../protocol/text.js';
import { UsageError, UserError, codeOf } from '../../protocol/user-error.js';
import { EXIT } from './exit.js';
import { buildProgram, withCommand } from './program.js';

for (const stream of [process.stdout, process.stderr]) {
  // A reader that has gone away, such as `head` or a closed terminal, ends only the watching.
  stream.on('error', (error) =>
    process.exit(codeOf(error) === 'EPIPE' ? (process.exitCode ?? EXIT.ok) : EXIT.failed),
  );
}

try {
  const program = buildProgram();
  await program.parseAsync(withCommand(program, process.argv.slice(2)), { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  } else {
    // A system error, such as a full disk, says all that there is to say. Anything else is our own fault.
    const isExplained = error instanceof UserError || (error instanceof Error && codeOf(error) !== undefined);
    console.error(isExplained ? `queryloop: ${printable(error.message)}` : error);
    if (process.exitCode !== EXIT.interrupted)
      process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}
