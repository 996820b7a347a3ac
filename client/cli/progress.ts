import { type Usage, promptTokensOf, textOf } from '../../protocol/content.js';
import type { StreamEvent, TurnResult } from '../../protocol/events.js';
import type { RewriteCause } from '../../protocol/log.js';
import { clip, oneLine, plural, printable } from '../../protocol/text.js';
import type { SDKMessage } from '../messages.js';
import { formatCount, formatDollars, formatDuration, paint } from './terminal.js';

const MAX_LINE_CHARS = 200;
const MAX_VERBOSE_CHARS = 2_000;

/** `quiet` shows only what needs a person's attention. */
export type Detail = 'quiet' | 'normal' | 'verbose';

type SystemMessage = Extract<SDKMessage, { type: 'system' }>;

/** Tells a person what a session is doing: its text as it streams, and a line for each tool call. */
export class Progress {
  /** The main agent's text since its last tool call, as far as it has been shown. */
  shownText = '';
  #streamed = false;
  #midLine = false;
  /** Agent call to its label, so that a subagent's lines say whose they are. */
  readonly #agents = new Map<string, string>();
  readonly #requests = new Map<string, string>();

  constructor(
    private readonly write: (text: string) => void,
    private readonly detail: Detail,
  ) {}

  show(message: SDKMessage): void {
    if (message.type === 'system') return this.#showSystem(message);
    if (this.detail === 'quiet') return;
    const isMain = message.parent_tool_use_id === null;
    if (message.type === 'stream_event' && isMain) this.#showStreamed(message.event);
    if (message.type === 'tool_use_summary')
      this.line(paint('dim', `  ${oneLine(message.summary, MAX_LINE_CHARS)}`));
    if (message.type === 'assistant') this.#showReply(message, isMain);
    if (message.type === 'user') this.#showResult(message);
  }

  line(text: string): void {
    this.endLine();
    this.write(`${text}\n`);
  }

  endLine(): void {
    if (this.#midLine) this.write('\n');
    this.#midLine = false;
  }

  #text(text: string): void {
    if (text === '') return;
    this.write(printable(text));
    this.#midLine = !text.endsWith('\n');
  }

  #showStreamed({ type, delta }: StreamEvent): void {
    if (type === 'content_block_start' && this.#streamed) this.endLine();
    const text: unknown = type === 'content_block_delta' && Reflect.get(Object(delta), 'text');
    if (typeof text !== 'string') return;
    this.#streamed = true;
    this.#text(text);
  }

  #prefix({ parent_tool_use_id: parent }: SDKMessage): string {
    return parent === null ? '' : paint('dim', `  [${this.#agents.get(parent) ?? 'subagent'}] `);
  }

  #showReply(reply: Extract<SDKMessage, { type: 'assistant' }>, isMain: boolean): void {
    const { content, stop_reason: stopReason } = reply.message;
    for (const block of this.detail === 'verbose' ? content : []) {
      if (block.type === 'thinking' && block.thinking)
        this.line(
          paint('dim', `${this.#prefix(reply)}(thinking) ${oneLine(block.thinking, MAX_VERBOSE_CHARS)}`),
        );
    }
    if (isMain) {
      if (!this.#streamed) this.#text(textOf(content));
      this.#streamed = false;
      this.shownText = reply.labels.length > 0 ? '' : this.shownText + textOf(content);
      if (stopReason !== 'max_tokens') this.endLine();
    }
    for (const [index, call] of content.filter((block) => block.type === 'tool_use').entries()) {
      const label = oneLine(reply.labels[index] ?? call.name, MAX_LINE_CHARS);
      if (call.name === 'Agent') this.#agents.set(call.id, oneLine(label.replace(/^Agent: /, ''), 30));
      this.line(`${this.#prefix(reply)}${paint('cyan', '●')} ${label}`);
    }
  }

  #showResult(message: Extract<SDKMessage, { type: 'user' }>): void {
    for (const { content, is_error: isError } of message.message.content) {
      const text = textOf(content);
      if (isError)
        this.line(
          `${this.#prefix(message)}  ${paint('red', '✗')} ${oneLine(message.label, 60)} → ${oneLine(text, MAX_LINE_CHARS / 2)}`,
        );
      if (this.detail === 'verbose')
        this.line(paint('dim', printable(clip(text, MAX_VERBOSE_CHARS)).replace(/^/gm, '    ')));
    }
  }

  #showSystem(message: SystemMessage): void {
    const note = (text: string) =>
      this.line(`${this.#prefix(message)}${paint('dim', printable(text).replaceAll('\n', '\n  '))}`);
    if (message.subtype === 'notice' || message.subtype === 'api_retry') note(message.text);
    if (this.detail === 'quiet') return;
    const isMain = message.parent_tool_use_id === null;
    if (message.subtype === 'prompt' && isMain) note(`> ${oneLine(message.text, MAX_LINE_CHARS)}`);
    if (message.subtype === 'partial_discarded' && isMain && this.#streamed) {
      this.#streamed = false;
      note('(That reply was dropped.)');
    }
    if (message.subtype === 'compact_boundary') {
      const { pre_tokens: before, post_tokens: after } = message.compact_metadata;
      note(describeRewrite(message.cause, [], before, after));
    }
    if (message.subtype === 'context_trimmed')
      note(describeRewrite(message.cause, message.stages, message.pre_tokens, message.post_tokens));
    if (message.subtype === 'request') this.#requests.set(message.request.id, message.request.label);
    if (message.subtype === 'request_settled' && this.#requests.has(message.request_id)) {
      note(`  ${this.#requests.get(message.request_id)} → ${message.decision}`);
    }
    if (message.subtype === 'transition' && this.detail === 'verbose')
      note(`Step ${message.step}: ${[message.reason, message.detail].filter(Boolean).join(', ')}`);
  }
}

export function describeRewrite(
  cause: RewriteCause,
  stages: string[],
  before: number,
  after: number,
): string {
  const what =
    cause === 'compact' || cause === 'collapse'
      ? 'Older messages were summarised'
      : `The context was trimmed (${stages.join(', ') || cause})`;
  return `${what}: ${formatCount(before)} → ${formatCount(after)} tokens.`;
}

export function describeUsage(usage: Usage): string {
  const input = promptTokensOf(usage);
  const { cache_read_input_tokens: read, output_tokens: output } = usage;
  const cached = read > 0 ? ` (${Math.floor((100 * read) / input)}% cached)` : '';
  return `${formatCount(input)} tokens in${cached}, ${formatCount(output)} out`;
}

/** How a turn ended: the denials, why it stopped, and its totals. */
export function describeResult(result: TurnResult, stream: NodeJS.WriteStream = process.stderr): string[] {
  const { usage, permission_denials: denials, worktree } = result;
  const totals = [
    paint(result.is_error ? 'red' : 'green', result.terminal_reason, stream),
    plural(result.num_turns, 'step'),
    describeUsage(usage),
    promptTokensOf(usage) > 0 && result.turn_cost_usd === 0
      ? 'cost unknown'
      : formatDollars(result.turn_cost_usd),
    formatDuration(result.duration_ms),
  ];
  return [
    ...denials.map(
      ({ tool_name: name, tool_input: given }) =>
        `${paint('yellow', 'Denied:', stream)} ${oneLine(`${name} ${JSON.stringify(given)}`, MAX_LINE_CHARS)}`,
    ),
    ...(worktree
      ? [printable(`The changes are in ${worktree.path}, on the branch ${worktree.branch}.`)]
      : []),
    ...(result.errors ?? []).map(printable),
    totals.join(' · '),
  ];
}
