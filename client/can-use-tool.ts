import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Request } from '../protocol/requests.js';
import { readRequest } from '../store/requests.js';
import { type Reply, answerRequest } from './inbox.js';
import type { Link } from './link.js';
import type { SDKMessage } from './messages.js';
import type { CanUseTool, PermissionResult } from './options.js';

function replyOf(request: Request, result: PermissionResult): Reply {
  if (result.behavior !== 'allow') return { decision: 'deny', message: result.message };
  const { updatedInput } = result;
  if (request.kind === 'question')
    return {
      decision: 'allow',
      answers: z.record(z.string(), z.string()).safeParse(updatedInput?.answers).data,
    };
  return {
    decision: 'allow',
    updatedInput: isDeepStrictEqual(updatedInput, request.tool_input) ? undefined : updatedInput,
  };
}

/** Puts each request to the caller's callback, beside the stream of messages. */
export class Asker {
  readonly #asking = new Map<string, AbortController>();

  constructor(
    private readonly link: Link,
    private readonly canUseTool: CanUseTool,
    private readonly turn: { interrupt(): Promise<unknown>; fail(error: unknown): void },
  ) {}

  see(message: SDKMessage): void {
    if (message.type !== 'system') return;
    if (message.subtype === 'request_settled') this.#asking.get(message.request_id)?.abort();
    if (message.subtype === 'request' && message.request.kind !== 'stop_gate')
      void this.#ask(message.request);
  }

  async #ask(request: Request): Promise<void> {
    const { id, tool_name: name = '', tool_input: input = {}, tool_use_id: toolUseID = '' } = request;
    const controller = new AbortController();
    this.#asking.set(id, controller);
    try {
      // A copy, so that a callback that edits the input in place is seen to have changed it.
      const result = await this.canUseTool(name, structuredClone(input), {
        signal: controller.signal,
        toolUseID,
        requestId: id,
        decisionReason: request.reason,
        request,
      });
      if (result?.behavior === 'deny' && result.interrupt) await this.turn.interrupt();
      else if (result) await answerRequest(this.link, id, replyOf(request, result));
    } catch (error) {
      // Losing a race to another answer is no fault.
      const stored = await readRequest(this.link.store.db, id).catch(() => undefined);
      if (!stored?.answer) this.turn.fail(error);
    } finally {
      this.#asking.delete(id);
    }
  }
}
