import { UsageError } from '../protocol/user-error.js';
import type { SDKMessage } from './messages.js';
import type { Options } from './options.js';
import { QueryEngine } from './query-engine.js';

/** A user message as the Agent SDK streams it in. */
export interface SDKUserMessage {
  type: 'user';
  message: { content: string | { type: string; text?: string }[] };
}

export interface Query extends AsyncGenerator<SDKMessage, void> {
  /** Ends the running turn. Its `result` still arrives. */
  interrupt(): Promise<void>;
  /** Stops following. The session goes on. */
  close(): void;
}

function textOf({ message: { content } }: SDKUserMessage): string {
  if (typeof content === 'string') return content;
  if (content.some((block) => block.type !== 'text'))
    throw new UsageError('A prompt can hold only text. Save an image to a file, and name the file.');
  return content.map((block) => block.text).join('\n');
}

/** One turn; or one for each message, if the prompt is a stream of them. */
export function query({
  prompt,
  options,
}: {
  prompt: string | AsyncIterable<SDKUserMessage>;
  options?: Options;
}): Query {
  const engine = new QueryEngine(options);
  async function* messages(): AsyncGenerator<SDKMessage, void> {
    if (typeof prompt === 'string') return yield* engine.submitMessage(prompt);
    if (!(Symbol.asyncIterator in Object(prompt)))
      throw new UsageError('query() needs a prompt: query({ prompt: "…" }).');
    for await (const message of prompt) yield* engine.submitMessage(textOf(message));
  }
  return Object.assign(messages(), {
    async interrupt() {
      await engine.interrupt();
    },
    close: () => engine.close(),
  });
}
