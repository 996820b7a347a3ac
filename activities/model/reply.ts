import { type AssistantBlock, textOf } from '../../protocol/content.js';
import type { AssistantItem, Item } from '../../protocol/log.js';
import { type Verdict, callIdOf } from '../../protocol/steps.js';
import { oneLine } from '../../protocol/text.js';
import { planCall } from '../calls/plan.js';
import { callsOf } from '../../protocol/projection.js';
import { structuredOutputIn } from '../tools/structured-output.js';
import type { Work } from '../work.js';
import type { Ask } from './request.js';
import { modelError } from './send.js';
import type { Streamed, StreamedBlock } from './stream.js';

const MAX_EXPLANATION_CHARS = 400;

/** Undefined unless the block is whole and its input is a JSON object. Nothing is repaired. */
export function inputOf({ block, json, finished }: StreamedBlock): Record<string, unknown> | undefined {
  try {
    const text = json.trim() || JSON.stringify(('input' in block && block.input) || {});
    // JSON can spell a lone surrogate, which the API would refuse in every later request.
    const mend = /\\ud[89a-f]/i.test(text) || !text.isWellFormed();
    const input: unknown = JSON.parse(text.toWellFormed(), mend ? wellFormed : undefined);
    return finished && typeof input === 'object' && input !== null && !Array.isArray(input)
      ? (input as Record<string, unknown>)
      : undefined;
  } catch {
    return undefined;
  }
}

function wellFormed(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key.toWellFormed(), field]));
}

function isThinking(block: AssistantBlock | undefined): boolean {
  return block?.type === 'thinking' || block?.type === 'redacted_thinking';
}

/** The reply's blocks in a form that the API takes back: none empty, ids unique, and thinking never last. */
function contentOf(blocks: StreamedBlock[], replyId: string, earlier: readonly Item[]): AssistantBlock[] {
  const used = new Set<string>();
  const isUsed = (id: string) =>
    used.has(id) ||
    earlier.some(
      (item) =>
        item.kind === 'assistant' &&
        item.content.some((block) => block.type === 'tool_use' && block.id === id),
    );
  const content = blocks.flatMap((streamed, index): AssistantBlock[] => {
    const { block } = streamed;
    if (block.type === 'text')
      return block.text?.trim() ? [{ type: 'text', text: block.text.toWellFormed() }] : [];
    if (block.type === 'thinking')
      return block.signature
        ? [{ type: 'thinking', thinking: (block.thinking ?? '').toWellFormed(), signature: block.signature }]
        : [];
    if (block.type !== 'tool_use')
      return [('input' in block ? { ...block, input: inputOf(streamed) ?? {} } : block) as AssistantBlock];
    const id = /^[\w-]+$/.test(block.id ?? '') && !isUsed(block.id) ? block.id : `toolu_${replyId}_${index}`;
    used.add(id);
    const name = (block.name ?? '').replace(/[^\w-]/g, '_').slice(0, 64) || '_';
    return [{ type: 'tool_use', id, name, input: inputOf(streamed) ?? {} }];
  });
  while (isThinking(content.at(-1))) content.pop();
  return content;
}

export interface Judged {
  verdict: Verdict;
  /** What is kept of the reply. */
  item?: AssistantItem;
}

/** Translates the API's stop reason into the loop's terms, and decides what is kept. */
export function judge(
  work: Work,
  replyId: string,
  reply: Streamed,
  ask: Ask & { atMaximum: boolean },
): Judged {
  const { stopReason = '', stopDetails, messageId, usage } = reply;
  const blocks = [...reply.blocks.values()];
  const itemOf = (kept: StreamedBlock[]): AssistantItem | undefined => {
    const content = contentOf(kept, replyId, ask.conversation.items);
    return content.length > 0
      ? {
          kind: 'assistant',
          id: replyId,
          content,
          messageId,
          model: ask.model.id,
          stopReason,
          usage,
          labels: [],
        }
      : undefined;
  };
  switch (stopReason) {
    case 'end_turn':
    case 'stop_sequence':
    case 'tool_use':
    case 'pause_turn':
    case 'compaction':
      return judgeWhole(work, itemOf(blocks), blocks);
    case 'max_tokens': {
      if (!ask.atMaximum) return { verdict: { type: 'capped' } };
      const call = blocks.some(({ block }) => block.type === 'tool_use');
      return {
        verdict: { type: 'cut', call },
        item: itemOf(blocks.filter(({ block }) => block.type === 'text')),
      };
    }
    case 'model_context_window_exceeded':
      return { verdict: { type: 'too_long', cause: 'the reply ran into the end of the context window' } };
    case 'schema_enforcement_failed':
      return { verdict: { type: 'odd', how: 'malformed' } };
    case 'refusal': {
      const why = oneLine(
        [stopDetails?.category, stopDetails?.explanation].filter(Boolean).join(': '),
        MAX_EXPLANATION_CHARS,
      );
      return {
        verdict: {
          type: 'stop',
          terminal: { reason: 'refusal', cause: `The model declined to go on${why && ` (${why})`}.` },
        },
      };
    }
    default:
      return {
        verdict: modelError(
          `The model stopped for a reason that this version does not know: "${oneLine(stopReason, 100)}".`,
        ),
      };
  }
}

function judgeWhole(work: Work, item: AssistantItem | undefined, blocks: StreamedBlock[]): Judged {
  if (!item) return { verdict: { type: 'odd', how: 'empty' } };
  const calls = callsOf(item).map((block, index) => planCall(work, callIdOf(item.id, index), block));
  if (calls.length > 0) {
    const malformed = blocks
      .filter(({ block }) => block.type === 'tool_use')
      .flatMap((streamed, index) => (inputOf(streamed) ? [] : [index]));
    const labels = calls.map((call) => call.label);
    if (malformed.length === 0) return { verdict: { type: 'calls', calls }, item: { ...item, labels } };
    return { verdict: { type: 'calls', calls, malformed: true }, item: { ...item, labels, malformed } };
  }
  if (item.stopReason === 'pause_turn' || item.stopReason === 'compaction') {
    // Only the API's own tools may be resumed by sending the reply back; after plain text that is a prefill.
    const resumable =
      item.stopReason === 'pause_turn' && item.content.some((block) => block.type === 'server_tool_use');
    return { verdict: resumable ? { type: 'unfinished' } : { type: 'odd', how: 'paused' }, item };
  }
  const structuredOutput = structuredOutputIn(work.turn.tools, textOf(item.content));
  return structuredOutput
    ? { verdict: { type: 'answer', structured: true }, item: { ...item, structuredOutput } }
    : { verdict: { type: 'answer' }, item };
}
