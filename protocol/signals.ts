import { z } from 'zod';

/** The longest denial message, answer or veto reason. */
export const MAX_ANSWER_CHARS = 20_000;

const id = z.string().min(1).max(300);
/** Lets the client that sent an answer tell whether its own was the one that counted. */
const nonce = z.string().max(64).optional();
const words = z.string().nullish();

export const Approval = z.object({
  id,
  decision: z.enum(['allow', 'deny']),
  /** Why the call is denied, or a free answer to a question. */
  message: words,
  /** Question text to answer. */
  answers: z.record(z.string(), z.string()).optional(),
  nonce,
});
export type Approval = z.infer<typeof Approval>;

export const StopVerdict = z.object({ id, decision: z.enum(['accept', 'veto']), reason: words, nonce });
export type StopVerdict = z.infer<typeof StopVerdict>;

/** A prompt that waits in the store. A `steer` joins the running turn; a `turn` waits for it to end. */
export const Prompt = z.object({ id, delivery: z.enum(['steer', 'turn']) });
export type Prompt = z.infer<typeof Prompt>;

/** A prompt that its sender has taken back out of the store. */
export const Withdraw = z.object({ id });

/** The model activity `key` has streamed a call that may start before the reply ends. */
export const ToolReady = z.object({
  key: id,
  call: z.object({
    id: id.regex(/^r[0-9a-f]+\.\d+$/),
    label: z.string().max(400),
    safe: z.literal(true),
    quick: z.boolean(),
  }),
});
export type ToolReady = z.infer<typeof ToolReady>;

export const SIGNALS = {
  approval: 'approval',
  stopVerdict: 'stopVerdict',
  interrupt: 'interrupt',
  prompt: 'prompt',
  withdraw: 'withdraw',
  toolReady: 'toolReady',
} as const;
