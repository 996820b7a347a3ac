import { openLink } from '../../link.js';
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
  if (isInteractive() && !flags.trust)
    await offerTrust(link, (await draft(link, prompt, options, 'turn')).options);
  const engine = new QueryEngine(options);
  const { sessionId, promptId } = await engine.start(prompt);
  if (flags.detach) return detach(sessionId, engine.follow(promptId), flags);
  if (flags.outputFormat === 'text') process.stderr.write(`${paint('dim', `Session ${sessionId}`)}\n`);
  const abortController = new AbortController();
  const onCtrlC = () => abortController.abort();
  await watch(link, engine.follow(promptId, { abortController }), {
    ...flags,
    detail: detailOf(flags),
    onCtrlC,
  });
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
