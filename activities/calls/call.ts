import type { ToolUseBlock } from '../../protocol/content.js';
import { positionOf } from '../../protocol/steps.js';
import { UserError } from '../../protocol/user-error.js';
import { claim, readJournal } from '../../store/journal.js';
import type { Db } from '../../store/schema.js';
import { callsOf } from '../../protocol/projection.js';
import { type WorkingMemory, workingMemoryOf } from '../context/working-memory.js';
import { journalKey, part, recorded } from '../journal.js';
import { confinementOf } from '../permissions/index.js';
import type { ToolContext } from '../tools/tool.js';
import type { Work } from '../work.js';

/** A call, and what the conversation had come to before it. The attempt's key is the call's id. */
export interface LoadedCall {
  block: ToolUseBlock;
  head: string;
  malformed: boolean;
  isLast: boolean;
  memory: WorkingMemory;
  cwd: string;
}

/** The journal's record that a call was let through and may have started. A retry is not screened again. */
export interface Intent {
  /** Set where a hook or a person has replaced the model's input. */
  input?: Record<string, unknown>;
  notes?: string[];
  /** What the tool itself needs to find its earlier attempt. */
  tool?: unknown;
  /** The turn ended first, so the call must never start. */
  never?: true;
}

/** The store failed, not the tool: the attempt is retried, and the model hears nothing of it. */
export class JournalFault extends Error {}

export async function loadCall(work: Work, head: string, phase?: string): Promise<LoadedCall> {
  const { items } = await work.conversations.at(work.owner.sessionId, head);
  const { replyId, index } = positionOf(work.key);
  const found = items.findLast((item) => item.kind === 'assistant');
  const reply = found?.id === replyId ? found : undefined;
  const calls = reply ? callsOf(reply) : [];
  const block = phase === 'early' ? await recorded<ToolUseBlock>(part(work, 'early')) : calls[index];
  if (!block) throw new UserError('There is no such tool call in the conversation.');
  const memory = workingMemoryOf(items);
  const cwd = memory.cwd ?? work.turn.config.policy.root;
  return {
    block,
    head,
    malformed: reply?.malformed?.includes(index) ?? false,
    isLast: index === calls.length - 1,
    memory,
    cwd,
  };
}

/** Records the intent unless there is one, and returns the one on record. */
export async function claimCall(
  work: Work,
  intent: Intent,
  also?: (tx: Db) => Promise<void>,
): Promise<{ first: boolean; intent: Intent }> {
  const key = journalKey(work);
  return work.store
    .write(async (tx) => {
      if (!(await claim(tx, key, intent)))
        return {
          first: false,
          intent: (await readJournal<unknown, Intent>(tx, key)).intent ?? { never: true },
        };
      await also?.(tx);
      return { first: true, intent };
    })
    .catch((cause: unknown) => {
      throw new JournalFault(`The call could not be recorded: ${String(cause)}`, { cause });
    });
}

export function contextOf(work: Work, { memory, cwd }: LoadedCall, intent: Intent = {}): ToolContext {
  const { turn, owner, key, signal } = work;
  const { policy } = turn.config;
  return {
    key,
    sessionId: owner.rootId,
    root: policy.root,
    cwd,
    env: turn.env,
    sessionDir: turn.sessionDir,
    files: memory.files,
    tasks: memory.tasks,
    guards: turn.guards,
    confinement: turn.options.sandbox ? confinementOf(policy) : undefined,
    signal,
    async claim<T>(own: T) {
      const claimed = await claimCall(work, { ...intent, tool: own });
      if (claimed.intent.never) throw new JournalFault('The turn ended before the call started.');
      return { first: claimed.first, intent: claimed.intent.tool as T };
    },
  };
}
