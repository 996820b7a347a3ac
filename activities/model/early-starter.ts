import type { ToolUseBlock } from '../../protocol/content.js';
import { SIGNALS, type ToolReady } from '../../protocol/signals.js';
import { callIdOf } from '../../protocol/steps.js';
import { mayStartEarly, planCall } from '../calls/plan.js';
import { commit, part } from '../journal.js';
import type { Work } from '../work.js';
import { inputOf } from './reply.js';
import type { Streamed } from './stream.js';

/** Tells the workflow of the calls that can start while the rest of their reply is still coming. */
export class EarlyStarter {
  #ready: { call: ToolReady['call']; block: ToolUseBlock }[] = [];
  #calls = 0;
  /** A call has come that later ones must wait for. */
  #blocked = false;

  constructor(
    private readonly work: Work,
    private readonly replyId: string,
    private readonly reply: Streamed,
  ) {}

  onBlock(index: number): void {
    const streamed = this.reply.blocks.get(index);
    if (streamed?.block.type !== 'tool_use' || this.#blocked) return;
    const input = inputOf(streamed);
    const block: ToolUseBlock = {
      type: 'tool_use',
      id: streamed.block.id,
      name: streamed.block.name,
      input: input ?? {},
    };
    const call = planCall(this.work, callIdOf(this.replyId, this.#calls++), block);
    this.#blocked = !input || !call.safe;
    // A slow local activity would keep the workflow from hearing of the calls that follow.
    const quick = call.quick && this.work.turn.tools.get(block.name)?.pace === 'quick';
    if (!this.#blocked && mayStartEarly(this.work, block.name))
      this.#ready.push({ call: { ...call, safe: true, quick }, block });
  }

  /** The input goes by the store, like all content; the signal only names the call. */
  async start(): Promise<void> {
    const { work } = this;
    const ready = this.reply.stopReason === undefined ? this.#ready.splice(0) : [];
    await Promise.all(
      ready.map(async ({ call, block }) => {
        await commit(part({ ...work, key: call.id }, 'early'), block);
        await work.client.workflow
          .getHandle(work.workflowId)
          .signal(SIGNALS.toolReady, { key: work.key, call } satisfies ToolReady);
      }),
    );
  }
}
