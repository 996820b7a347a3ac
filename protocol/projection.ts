import type { Message, TextBlock, ToolResultBlock, ToolUseBlock, UserBlock } from './content.js';
import type { AssistantItem, Item, ResultItem } from './log.js';
import { positionOf } from './steps.js';

export const NO_RESULT = 'This call has no result in this branch of the conversation.';

export function callsOf(reply: AssistantItem): ToolUseBlock[] {
  return reply.content.filter((block) => block.type === 'tool_use');
}

export function resultBlock(toolUseId: string, result: ResultItem | undefined): ToolResultBlock {
  const isError = result ? result.isError : true;
  return {
    type: 'tool_result',
    tool_use_id: toolUseId,
    content: result?.content ?? NO_RESULT,
    ...(isError && { is_error: true }),
  };
}

/** What follows a reply: one result for each of its calls, in their order, and only then any text. */
function userContent(reply: AssistantItem | undefined, following: Item[]): UserBlock[] {
  const results = following.filter((item) => item.kind === 'result');
  const byIndex = new Map(results.map((result) => [positionOf(result.id).index, result]));
  // Calls that ran side by side can each have brought the same news.
  const notes = new Set(results.flatMap((result) => result.notes ?? []));
  const texts = [...notes, ...following.flatMap((item) => (item.kind === 'user' ? [item.text] : []))];
  return [
    ...(reply ? callsOf(reply) : []).map((call, index) => resultBlock(call.id, byIndex.get(index))),
    ...texts.map((text): TextBlock => ({ type: 'text', text })),
  ];
}

/** The items as the API's messages. It is pure, so the same items always give the same prefix. */
export function project(items: readonly Item[]): Message[] {
  const messages: Message[] = [];
  let reply: AssistantItem | undefined;
  let following: Item[] = [];
  const flush = () => {
    const content = userContent(reply, following);
    if (content.length > 0) messages.push({ role: 'user', content });
    following = [];
  };
  for (const item of items) {
    if (item.kind === 'assistant') {
      flush();
      reply = item;
      messages.push({ role: 'assistant', content: item.content });
    } else {
      following.push(item);
    }
  }
  flush();
  return messages;
}
