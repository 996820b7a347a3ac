// An application that uses a contender's library. The argument is the module that exports `query`.
import { now, timed } from '../measure.js';
import { serve } from '../scope.js';

const START_AT_ONCE = 20;

const library = await import(process.argv[2]);

async function follow(start) {
  const turn = { startedAt: now(), counts: {} };
  try {
    for await (const message of start()) {
      const kind = message.type === 'system' ? message.subtype : message.type;
      turn.counts[kind] = (turn.counts[kind] ?? 0) + 1;
      if (kind === 'result') Object.assign(turn, { result: message.result, id: message.session_id });
    }
  } catch (error) {
    turn.error = error.message;
  }
  return { ...turn, ms: now() - turn.startedAt };
}

serve({
  run: (prompts, options) =>
    Promise.all(prompts.map((prompt) => follow(() => library.query({ prompt, options })))),

  /** Resolves when every session has asked a callback that never answers. */
  hold: (prompts, options) =>
    Promise.all(
      prompts.map(
        (prompt) =>
          new Promise((resolve, reject) => {
            const canUseTool = () => new Promise(() => resolve());
            void follow(() => library.query({ prompt, options: { ...options, canUseTool } })).then((turn) =>
              reject(new Error(`A session ended without asking: ${turn.error ?? turn.result}`)),
            );
          }),
      ),
    ),

  // The rest is queryloop's alone.
  async start(prompts, options) {
    const ids = [];
    const queue = prompts.entries();
    const drain = async () => {
      for (const [index, prompt] of queue)
        ids[index] = (await new library.QueryEngine(options).start(prompt)).sessionId;
    };
    await Promise.all(Array.from({ length: START_AT_ONCE }, drain));
    return ids;
  },
  attach: (id) => follow(() => new library.QueryEngine({ resume: id }).attach()),
  inbox: () => library.inbox(),
  async approve(requestId) {
    const startedAt = now();
    await library.answer(requestId, { decision: 'allow' });
    return startedAt;
  },
  /** Times an exported function that gives a list, without the cost of sending the list. */
  async list(name, ...args) {
    let list;
    const ms = await timed(async () => (list = await library[name](...args)));
    return { ms, length: list.length };
  },
});
