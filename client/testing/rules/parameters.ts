import type { IncomingHttpHeaders } from 'node:http';
import { invalid } from '../api-error.js';
import type { ModelSpec } from '../models.js';
import type { RequestBody } from '../request-body.js';

export const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const CONTEXT_BETAS = ['context-management-2025-06-27', 'compact-2026-01-12'];
const FIRST_VERSION_WITHOUT_SAMPLING = '2026-10-21';

export function hasBeta(headers: IncomingHttpHeaders, beta: string): boolean {
  return String(headers['anthropic-beta'])
    .split(',')
    .some((name) => name.trim() === beta);
}

export function checkParameters(body: RequestBody, spec: ModelSpec, headers: IncomingHttpHeaders): void {
  const gated = gatedField(body, headers);
  if (gated) invalid(`${gated}: Extra inputs are not permitted`);
  if ((body.max_tokens ?? 0) > spec.maxOutputTokens) {
    invalid(
      `max_tokens: ${body.max_tokens} > ${spec.maxOutputTokens}, which is the maximum allowed number of output tokens for ${body.model}`,
    );
  }
  const effort = body.output_config?.effort;
  if (effort && !spec.efforts.includes(effort)) {
    invalid(`output_config.effort: This model does not support the effort level "${effort}".`);
  }
  checkThinking(body, spec);
  checkToolChoice(body, spec);
}

/** A field that does not exist under the request's API version and betas. */
function gatedField(body: RequestBody, headers: IncomingHttpHeaders): string | undefined {
  const version = headers['anthropic-version'] ?? invalid('anthropic-version: header is required');
  if (body.thinking && 'block_binding' in body.thinking && !hasBeta(headers, BINDING_BETA)) {
    return `thinking.${body.thinking.type}.block_binding`;
  }
  if (body.context_management && !CONTEXT_BETAS.some((beta) => hasBeta(headers, beta))) {
    return 'context_management';
  }
  if (String(version) < FIRST_VERSION_WITHOUT_SAMPLING) return undefined;
  return ['temperature', 'top_p', 'top_k'].find((field) => field in body);
}

function checkThinking({ thinking, max_tokens = Infinity }: RequestBody, spec: ModelSpec): void {
  if (thinking && !spec.thinkingTypes.includes(thinking.type)) {
    invalid(
      thinking.type === 'adaptive'
        ? 'adaptive thinking is not supported on this model'
        : `"thinking.type.${thinking.type}" is not supported for this model.`,
    );
  }
  if (thinking?.type === 'enabled' && thinking.budget_tokens >= max_tokens) {
    invalid('`max_tokens` must be greater than `thinking.budget_tokens`.');
  }
}

function checkToolChoice({ tool_choice: choice, tools = [] }: RequestBody, spec: ModelSpec): void {
  if ((choice?.type === 'any' || choice?.type === 'tool') && !spec.forcedToolChoice) {
    invalid('tool_choice: type "tool" and "any" are not supported for this model.');
  }
  if (choice?.type === 'tool' && !tools.some(({ name }) => name === choice.name)) {
    invalid(`tool_choice: Tool '${choice.name}' not found in provided tools`);
  }
}

export function checkWindow(promptTokens: number, { max_tokens = 0 }: RequestBody, spec: ModelSpec): void {
  if (promptTokens > spec.contextWindow) {
    invalid(`prompt is too long: ${promptTokens} tokens > ${spec.contextWindow} maximum`);
  }
  if (spec.reservesOutput && promptTokens + max_tokens > spec.contextWindow) {
    invalid(
      `input length and \`max_tokens\` exceed context limit: ${promptTokens} + ${max_tokens} > ${spec.contextWindow}, decrease input length or \`max_tokens\` and try again`,
    );
  }
}
