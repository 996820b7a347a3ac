import { invalid } from '../api-error.js';
import { blocksOf, isThinking, pathOf, type PlacedBlock, type Turn } from '../conversation.js';
import type { ModelSpec } from '../models.js';
import type { Block, RequestBody } from '../request-body.js';

export function checkMessages(body: RequestBody, turns: Turn[], spec: ModelSpec): void {
  checkNotEmpty(body);
  const callIds = new Set<string>();
  for (const [at, turn] of turns.entries()) {
    const [before, after] = [turns[at - 1], turns[at + 1]];
    for (const placed of turn.blocks) checkBlock(placed, callIds);
    if (turn.role === 'user') checkResults(turn, before);
    else if (turn.role === 'assistant') checkAssistantTurn(turn, after, spec);
    else if (!spec.systemMessages)
      invalid(`messages.${turn.message}: This model does not support role "system".`);
    else if (before?.role !== 'user' || after?.role === 'user') {
      invalid(
        `messages.${turn.message}: A system message must follow a user message, and come last or before an assistant message.`,
      );
    }
  }
}

function checkNotEmpty({ system, messages }: RequestBody): void {
  for (const block of blocksOf(system)) checkText(block, 'system');
  for (const [index, { role, content }] of messages.entries()) {
    if (content.length > 0) continue;
    if (role === 'user') invalid(`messages.${index}: user messages must have non-empty content`);
    if (role === 'assistant' && index === messages.length - 1) continue;
    invalid(
      `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
    );
  }
}

function checkText(block: Block, field: string): void {
  if (block.type !== 'text') return;
  if (block.text === '') invalid(`${field}: text content blocks must be non-empty`);
  if (!/\S/.test(block.text)) invalid(`${field}: text content blocks must contain non-whitespace text`);
}

function checkBlock(placed: PlacedBlock, callIds: Set<string>): void {
  const { block } = placed;
  checkText(block, 'messages');
  if (block.type === 'tool_use') {
    if (callIds.has(block.id)) invalid(`${pathOf(placed)}: \`tool_use\` ids must be unique`);
    callIds.add(block.id);
  }
  if (block.type !== 'tool_result') return;
  if (block.is_error && !block.content?.length) {
    invalid(`${pathOf(placed)}.tool_result: content cannot be empty if \`is_error\` is true`);
  }
  for (const inner of Array.isArray(block.content) ? block.content : []) {
    checkText(inner, 'messages');
    if (block.is_error && inner.type !== 'text') {
      invalid(`${pathOf(placed)}.tool_result: all content must be type \`text\` if \`is_error\` is true`);
    }
  }
}

function idsOf(turn: Turn | undefined, type: 'tool_use' | 'server_tool_use'): Set<string> {
  const ids = new Set<string>();
  for (const { block } of turn?.blocks ?? []) if (block.type === type) ids.add(block.id);
  return ids;
}

function checkResults(turn: Turn, before: Turn | undefined): void {
  const open = idsOf(before, 'tool_use');
  for (const placed of turn.blocks) {
    if (placed.block.type !== 'tool_result' || open.delete(placed.block.tool_use_id)) continue;
    const id = placed.block.tool_use_id;
    invalid(
      idsOf(before, 'tool_use').has(id)
        ? `${pathOf(placed)}: each tool_use must have a single result. Found multiple \`tool_result\` blocks with id: ${id}`
        : `${pathOf(placed)}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
    );
  }
}

function checkAssistantTurn(turn: Turn, after: Turn | undefined, spec: ModelSpec): void {
  const last = turn.blocks.at(-1)?.block;
  if (last && isThinking(last)) {
    invalid(`messages.${turn.message}: The final block in an assistant message cannot be \`thinking\`.`);
  }
  const open = idsOf(turn, 'tool_use');
  for (const { block } of after?.blocks ?? []) {
    // A result that follows any other content does not count.
    if (block.type !== 'tool_result') break;
    open.delete(block.tool_use_id);
  }
  if (open.size > 0) {
    invalid(
      `messages.${turn.message}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...open].join(', ')}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
  }
  const serverCalls = idsOf(turn, 'server_tool_use');
  if (serverCalls.size > 0) checkServerCalls(serverCalls, turn, after);
  // Only a turn that paused among server tools may be sent back to be continued.
  else if (!after && !spec.prefill) {
    invalid(
      'This model does not support assistant message prefill. The conversation must end with a user message.',
    );
  }
}

function checkServerCalls(open: Set<string>, turn: Turn, after: Turn | undefined): void {
  for (const { block } of turn.blocks) if ('tool_use_id' in block) open.delete(String(block.tool_use_id));
  if (open.size > 0 && after?.blocks.some(({ block }) => block.type !== 'tool_result')) {
    invalid(
      `messages.${after.message}: only \`tool_result\` blocks may follow an unanswered \`server_tool_use\`: ${[...open].join(', ')}`,
    );
  }
}
