import { plural } from '../../protocol/text.js';
import { invalid } from './api-error.js';
import { blocksOf, type Turn } from './conversation.js';
import type { Reply } from './reply.js';
import type { Block, RequestBody } from './request-body.js';

const DEFAULT_SUMMARY = 'Summary of the conversation so far.';

export interface ScriptRequest {
  body: RequestBody;
  /** Its place in `model.requests`. */
  index: number;
  /** How many assistant messages it holds. */
  step: number;
  system: string;
  /** The text blocks of the first and of the last user message. */
  firstText: string;
  lastText: string;
  /** The tool results in the last user message. */
  results: { text: string; isError: boolean }[];
  /** `tool_choice` is `none`, which is how queryloop asks for a summary. */
  isSummary: boolean;
  /** Aborts when the client hangs up. */
  signal: AbortSignal;
}

export type Responder = (request: ScriptRequest) => Reply | Promise<Reply>;
export type Script = readonly (Reply | Responder)[] | Responder;

function textIn(content: string | Block[] | undefined): string {
  return blocksOf(content)
    .flatMap((block) => (block.type === 'text' ? [block.text] : []))
    .join('\n');
}

export function describeRequest(body: RequestBody, turns: Turn[]): Omit<ScriptRequest, 'index' | 'signal'> {
  const users = turns.filter(({ role }) => role === 'user');
  const [first, last = []] = [users[0], users.at(-1)].map((turn) => turn?.blocks.map(({ block }) => block));
  return {
    body,
    step: body.messages.filter(({ role }) => role === 'assistant').length,
    system: textIn(body.system),
    firstText: textIn(first),
    lastText: textIn(last),
    results: last
      .filter((block) => block.type === 'tool_result')
      .map(({ content, is_error = false }) => ({ text: textIn(content), isError: is_error })),
    isSummary: body.tool_choice?.type === 'none',
  };
}

export function responderFor(script: Script, summary: Reply | Responder | undefined): Responder {
  let served = 0;
  const entryFor = ({ isSummary }: ScriptRequest): Reply | Responder => {
    if (isSummary && summary !== undefined) return summary;
    if (typeof script === 'function') return script;
    if (isSummary) return DEFAULT_SUMMARY;
    return (
      script[served++] ??
      invalid(
        `The script has run out: it has ${plural(script.length, 'item')} and this is request ${served}.`,
      )
    );
  };
  return async (request) => {
    const entry = entryFor(request);
    const reply = typeof entry === 'function' ? await entry(request) : entry;
    return reply ?? invalid('The script returned no reply.');
  };
}
