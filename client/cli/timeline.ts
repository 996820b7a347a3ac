import { textOf } from '../../protocol/content.js';
import type { SessionEvent } from '../../protocol/events.js';
import type { AssistantItem, Item, ResultItem } from '../../protocol/log.js';
import { callsOf } from '../../protocol/projection.js';
import { callIdOf } from '../../protocol/steps.js';
import { oneLine, printable } from '../../protocol/text.js';
import type { Story } from '../show-session.js';
import { describeResult, describeRewrite, describeUsage } from './progress.js';
import { formatTime, paint } from './terminal.js';

const MAX_LINE_CHARS = 160;

function dim(text: string): string {
  return paint('dim', text, process.stdout);
}

/** A session's story as lines: each prompt and step, and what the loop did between them. */
export class Timeline {
  readonly #items: Map<string, Item>;
  readonly #requests = new Map<string, string>();
  #step = 0;
  #day = '';
  #isUndone = false;

  constructor(
    private readonly story: Story,
    private readonly detail: 'brief' | 'transcript',
  ) {
    this.#items = new Map(story.items.map((item) => [item.id, item]));
  }

  lines(): string[] {
    const { items, events } = this.story;
    const own = new Set(events.flatMap(({ event }) => (event.type === 'entry' ? [event.id] : [])));
    const inherited = items.filter((item) => !own.has(item.id) && this.story.details.forked_from);
    return [
      ...inherited.flatMap((item) => this.#stamp(undefined, this.#ofItem(item))),
      ...events.flatMap(({ at, event }) => this.#stamp(at, this.#ofEvent(event))),
    ];
  }

  #stamp(at: number | undefined, lines: string[]): string[] {
    if (lines.length === 0) return [];
    const [day = '', time = ''] = at === undefined ? ['Before the fork'] : formatTime(at).split(' ');
    const heading = day === this.#day ? [] : [dim((this.#day = day))];
    return [...heading, ...lines.map((line, index) => `${dim((index ? '' : time).padEnd(8))}  ${line}`)];
  }

  /** All of the text in a transcript, and otherwise its start. */
  #text(mark: string, text: string): string[] {
    if (text.trim() === '') return [];
    const lines = this.detail === 'brief' ? [oneLine(text, MAX_LINE_CHARS)] : printable(text).split('\n');
    return lines.map((line, index) => `${index ? ' '.repeat(mark.length - 2) + '│ ' : mark}${line}`);
  }

  #ofItem(item: Item): string[] {
    switch (item.kind) {
      case 'user':
        if (item.origin === 'prompt') return this.#text('> ', item.text);
        return this.detail === 'brief' ? [] : this.#text('+ ', item.text).map(dim);
      case 'assistant':
        return this.#ofReply(item);
      case 'result':
        return [];
    }
  }

  #ofReply(reply: AssistantItem): string[] {
    const { usage, content, labels } = reply;
    const thinking = content.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');
    return [
      `Step ${++this.#step} ${dim(`· ${describeUsage(usage)}`)}`,
      ...(this.detail === 'brief' ? [] : this.#text('  ~ ', thinking).map(dim)),
      ...this.#text('    ', textOf(content)),
      ...callsOf(reply).flatMap((call, index) => [
        `  ${paint('cyan', '●', process.stdout)} ${oneLine(labels[index] ?? call.name, MAX_LINE_CHARS)}`,
        ...(this.detail === 'brief' ? [] : this.#text('    ← ', JSON.stringify(call.input))),
        ...this.#ofResult(this.#items.get(callIdOf(reply.id, index)) as ResultItem | undefined),
      ]),
    ];
  }

  #ofResult(result: ResultItem | undefined): string[] {
    if (!result) return [];
    const text = textOf(result.content) || '(an image)';
    if (this.detail === 'brief') return result.isError ? this.#text('    ✗ ', text) : [];
    const notes = (result.notes ?? []).flatMap((note) => this.#text('    + ', note).map(dim));
    return [...this.#text(result.isError ? '    ✗ ' : '    → ', text), ...notes];
  }

  #ofEntry(id: string): string[] {
    const item = this.#items.get(id);
    if (item) {
      this.#isUndone = false;
      return this.#ofItem(item);
    }
    // A result of a reply that was discarded is on no branch either, and is no news.
    if (this.#isUndone || id.includes('.')) return [];
    this.#isUndone = true;
    return [dim('(Undone by a reset.)')];
  }

  #ofEvent(event: SessionEvent): string[] {
    switch (event.type) {
      case 'entry':
        return this.#ofEntry(event.id);
      case 'transition': {
        const { reason, detail } = event.transition;
        // Tool results lead to the next step, as anyone can see.
        if (reason === 'next_turn' && detail === undefined) return [];
        const text = oneLine([reason, detail].filter(Boolean).join(', '), MAX_LINE_CHARS);
        return [paint('yellow', `↻ ${text}`, process.stdout)];
      }
      case 'notice':
      case 'retry':
        return this.#text('! ', event.text).map(dim);
      case 'tool_summary':
        return this.#text('  = ', event.summary).map(dim);
      case 'rewritten':
        return [dim(`! ${describeRewrite(event.cause, event.how, event.tokensBefore, event.tokensAfter)}`)];
      case 'request':
        this.#requests.set(event.request.id, oneLine(event.request.label, MAX_LINE_CHARS));
        return [`? ${this.#requests.get(event.request.id)} ${dim(`· ${event.request.id}`)}`];
      case 'settled':
        return [`? ${this.#requests.get(event.id) ?? event.id} → ${event.decision}`];
      case 'result':
        return describeResult(event.result, process.stdout);
      case 'started':
      case 'stream':
      case 'discard':
      case 'denial':
      case 'steered':
        return [];
    }
  }
}
