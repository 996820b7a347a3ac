import { call } from '../../client/testing/index.js';

export const ALLOWED = { allowedTools: ['Bash', 'Edit', 'hang', 'flood'] };
export const AWAIT_GO = 'until [ -e go ]; do sleep 0.05; done';

/** Makes one call, and answers with its result. */
export function reporting(name, input) {
  return ({ step, results }) => (step === 0 ? call(name, input) : results[0].text);
}

/** Runs a turn in the background. `text` is what a follower has on screen of the reply that is streaming. */
export function watch(engine) {
  const watched = { messages: [], text: '', discarded: [] };
  watched.result = (async () => {
    for await (const message of engine.submitMessage('Go.', { includePartialMessages: true })) {
      watched.messages.push(message);
      if (message.subtype === 'partial_discarded') watched.discarded.push(watched.text);
      if (message.subtype === 'partial_discarded') watched.text = '';
      watched.text += message.event?.delta?.text ?? '';
    }
    return watched.messages.at(-1);
  })();
  return watched;
}

/** Kills the worker the first time that it gets to a point that `matches`. Returns the points that it died at. */
export function killWhen(wire, matches) {
  const deaths = [];
  wire.onPoint = (point) => {
    if (deaths.length === 0 && matches(point) && deaths.push(point)) process.kill(point.pid, 'SIGKILL');
  };
  return deaths;
}
