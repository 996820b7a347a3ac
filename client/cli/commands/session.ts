import { missingWorker } from '../../health.js';
import { openLink } from '../../link.js';
import { QueryEngine } from '../../query-engine.js';
import { findSession } from '../../session.js';
import { say } from '../terminal.js';
import { type OutputFlags, detailOf, wantsPartials, watch } from '../watch.js';

const LINK = { onProgress: say };

async function follow(id: string, how: 'attach' | 'wait', flags: OutputFlags): Promise<void> {
  const engine = new QueryEngine({ ...LINK, resume: id, includePartialMessages: wantsPartials(flags) });
  const onCtrlC = () => {
    engine.close();
    say(`\nThe session goes on. To stop it: queryloop interrupt ${id}`);
  };
  const detail = how === 'wait' && !flags.verbose ? 'quiet' : detailOf(flags);
  await watch(await openLink(LINK), engine[how](), { ...flags, detail, onCtrlC });
}

export function attach(id: string, flags: OutputFlags): Promise<void> {
  return follow(id, 'attach', flags);
}

export function wait(id: string, flags: OutputFlags): Promise<void> {
  return follow(id, 'wait', flags);
}

export async function send(id: string, text: string): Promise<void> {
  const link = await openLink(LINK);
  const session = await findSession(link, id);
  await new QueryEngine({ ...LINK, resume: id }).send(text);
  const sent =
    session.terminal_reason === null
      ? 'Sent. The model gets it at its next step.'
      : `Sent, as a new turn. Follow it with: queryloop attach ${id}`;
  say((await missingWorker(link, session.task_queue)) ?? sent);
}

export async function interrupt(id: string): Promise<void> {
  const engine = new QueryEngine({ ...LINK, resume: id });
  if (!(await engine.interrupt())) return say('The session is not running.');
  const link = await openLink(LINK);
  // A subagent's end is its parent's news.
  if ((await findSession(link, id)).root_id !== id) return say('The subagent is being interrupted.');
  for await (const message of engine.wait()) {
    if (message.type === 'system' && message.subtype === 'notice') return say(message.text);
    if (message.type === 'result')
      return say(
        `The turn has ended (${message.terminal_reason}). Resume with: queryloop run --resume ${id}`,
      );
  }
}
