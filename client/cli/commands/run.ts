import { openLink, reach } from '../../link.js';
import type { SDKMessage } from '../../messages.js';
import { type Options, pick } from '../../options.js';
import { QueryEngine } from '../../query-engine.js';
import { draft } from '../../submit.js';
import type { TurnFlags } from '../define/turn-flags.js';
import { EXIT } from '../exit.js';
import { readPrompt } from '../read-prompt.js';
import { isInteractive, paint, print, printJson, say } from '../terminal.js';
import { optionsFromFlags } from '../turn-options.js';
import { type OutputFlags, detailOf, wantsPartials, watch } from '../watch.js';
import { offerTrust } from './trust.js';

interface RunFlags extends TurnFlags, OutputFlags {
  detach?: boolean;
  resume?: string;
  continue?: boolean;
  sessionId?: string;
  forkSession?: boolean;
  resumeSessionAt?: string;
}

function optionsOf(flags: RunFlags): Options {
  const { resumeSessionAt: at } = flags;
  return {
    ...optionsFromFlags(flags),
    ...pick(flags, ['resume', 'continue', 'sessionId', 'forkSession', 'trust']),
    resumeSessionAt: at !== undefined && /^\d+$/.test(at) ? Number(at) : at,
    includePartialMessages: !flags.detach && wantsPartials(flags),
    onProgress: say,
  };
}

export async function run(argument: string | undefined, flags: RunFlags): Promise<void> {
  const options = optionsOf(flags);
  const prompt = await readPrompt(
    argument,
    flags.resume === undefined && !flags.continue ? 'required' : 'optional',
  );
  const link = await openLink(options);
  const drafted = await draft(link, prompt, options, 'turn');
  if (isInteractive() && !flags.trust) await offerTrust(link, drafted.options);
  await reach(link);
  const engine = new QueryEngine(options);
  const abortController = new AbortController();
  const onCtrlC = () => {
    process.exitCode = EXIT.interrupted;
    abortController.abort();
  };
  // From here on, dying of Ctrl-C could leave the prompt half sent, or sent and running unwatched.
  process.once('SIGINT', onCtrlC);
  const { sessionId, promptId } = await engine.start(prompt).finally(() => process.off('SIGINT', onCtrlC));
  const messages = engine.follow(promptId, { abortController });
  if (flags.detach && !abortController.signal.aborted) return detach(sessionId, messages, flags);
  if (flags.outputFormat === 'text') process.stderr.write(`${paint('dim', `Session ${sessionId}`)}\n`);
  await watch(link, messages, { ...flags, detail: detailOf(flags), onCtrlC });
}

/** Leaves once the turn has begun or is known to be waiting, so that a run that cannot start says so here. */
async function detach(
  sessionId: string,
  messages: AsyncIterable<SDKMessage>,
  flags: OutputFlags,
): Promise<void> {
  if (flags.outputFormat === 'text') print(sessionId);
  else printJson({ session_id: sessionId });
  let hasBegun = false;
  for await (const message of messages) {
    if (message.type === 'result') {
      for (const error of message.errors ?? []) say(error);
      process.exitCode = message.is_error ? EXIT.failed : EXIT.ok;
      return;
    }
    const subtype = message.type === 'system' ? message.subtype : undefined;
    if (message.type === 'system' && message.subtype === 'notice') say(message.text);
    hasBegun ||= subtype === 'init';
    if (subtype === 'prompt' || (subtype === 'notice' && !hasBegun)) break;
  }
  if (flags.outputFormat === 'text')
    say(`It runs in the background. Follow it with: queryloop attach ${sessionId}`);
}
