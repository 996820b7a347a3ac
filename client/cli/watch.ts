import { printable } from '../../protocol/text.js';
import { stackStatus } from '../../worker/launch.js';
import { type Link, linkTo } from '../link.js';
import type { SDKMessage, SDKResultMessage } from '../messages.js';
import { Desk } from './desk.js';
import { EXIT } from './exit.js';
import { type Detail, Progress, describeResult } from './progress.js';
import { isInteractive, paint, print, printJson } from './terminal.js';

export interface OutputFlags {
  outputFormat: 'text' | 'json' | 'stream-json';
  includePartialMessages?: boolean;
  verbose?: boolean;
}

export interface Watching extends OutputFlags {
  detail: Detail;
  onCtrlC(): void;
}

/** Text is shown as it streams; `stream-json` carries the pieces only when asked to. */
export function wantsPartials({ outputFormat, includePartialMessages }: OutputFlags): boolean {
  return outputFormat === 'text' || (outputFormat === 'stream-json' && includePartialMessages === true);
}

export function detailOf({ outputFormat, verbose }: OutputFlags): Detail {
  if (outputFormat !== 'text') return 'quiet';
  return verbose ? 'verbose' : 'normal';
}

function printResult(result: SDKResultMessage, { outputFormat }: OutputFlags, shown: string): void {
  if (outputFormat === 'json') return printJson(result);
  const isOnScreen = process.stdout.isTTY && process.stderr.isTTY && shown.endsWith(result.result);
  if (outputFormat !== 'text' || isOnScreen || result.result === result.errors?.[0]) return;
  // A pipe or a file gets the answer exactly.
  print(process.stdout.isTTY ? printable(result.result) : result.result);
}

/** Shows a session's messages, puts its requests to the user, and sets the exit status from its last result. */
export async function watch(
  link: Link,
  messages: AsyncIterable<SDKMessage>,
  watching: Watching,
): Promise<void> {
  const onCtrlC = () => {
    if (process.exitCode === EXIT.interrupted) process.exit();
    process.exitCode = EXIT.interrupted;
    watching.onCtrlC();
  };
  const desk = new Desk(link, isInteractive() ? onCtrlC : undefined);
  const progress = new Progress((text) => desk.write(text), watching.detail);
  let result: SDKResultMessage | undefined;
  process.on('SIGINT', onCtrlC);
  try {
    for await (const message of messages) {
      if (watching.outputFormat === 'stream-json') printJson(message);
      progress.show(message);
      if (message.type === 'result') result = message;
      if (message.type !== 'system') continue;
      if (message.subtype === 'request_settled') desk.settle(message.request_id);
      if (message.subtype === 'init') result = undefined;
      if (message.subtype !== 'request') continue;
      progress.endLine();
      desk.raise(message.request);
    }
  } finally {
    await desk.close();
    progress.endLine();
    process.off('SIGINT', onCtrlC);
  }
  if (!result) return;
  printResult(result, watching, progress.shownText);
  process.exitCode ??= result.is_error ? EXIT.failed : EXIT.ok;
  if (watching.outputFormat !== 'text' && !result.is_error) return;
  for (const line of describeResult(result)) progress.line(line);
  if (result.is_error)
    progress.line(paint('dim', `Resume with: queryloop run --resume ${result.session_id}`));
  const url = linkTo(await stackStatus(link.env), result.session_id);
  progress.line(paint('dim', url ?? `Session ${result.session_id}`));
}
