import { z } from 'zod';
import { messageOf } from '../../protocol/user-error.js';

const toolInput = z.record(z.string(), z.unknown());

const permissionUpdate = z.looseObject({
  type: z.string(),
  behavior: z.string().nullish(),
  rules: z.array(z.object({ toolName: z.string(), ruleContent: z.string().nullish() })).nullish(),
});

// Scripts in Python and jq write null for a field that they leave out.
const schema = z.object({
  continue: z.boolean().nullish(),
  stopReason: z.string().nullish(),
  suppressOutput: z.boolean().nullish(),
  systemMessage: z.string().nullish(),
  decision: z.enum(['approve', 'block']).nullish(),
  reason: z.string().nullish(),
  hookSpecificOutput: z
    .object({
      hookEventName: z.string().nullish(),
      additionalContext: z.string().nullish(),
      permissionDecision: z.enum(['allow', 'deny', 'ask', 'defer']).nullish(),
      permissionDecisionReason: z.string().nullish(),
      updatedInput: toolInput.nullish(),
      updatedToolOutput: z.unknown().optional(),
      updatedMCPToolOutput: z.unknown().optional(),
      decision: z
        .object({
          behavior: z.enum(['allow', 'deny']),
          updatedInput: toolInput.nullish(),
          updatedPermissions: z.array(permissionUpdate).nullish(),
          message: z.string().nullish(),
          interrupt: z.boolean().nullish(),
        })
        .nullish(),
    })
    .nullish(),
});

/** What a hook prints, responds with or returns. */
export type HookOutput = z.infer<typeof schema>;

export type Printed =
  | { type: 'text'; text: string }
  | { type: 'json'; output: HookOutput }
  | { type: 'invalid'; problem: string };

/** Output that opens like a JSON object was meant as an answer, so it is invalid, not text, if it is not one. */
export function parsePrinted(stdout: string): Printed {
  const text = stdout.trim();
  if (!/^\{\s*["'}]/.test(text)) return { type: 'text', text };
  try {
    const parsed = schema.safeParse(JSON.parse(text));
    if (parsed.success) return { type: 'json', output: parsed.data };
    const problems = parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    return { type: 'invalid', problem: problems.join('; ') };
  } catch (error) {
    return { type: 'invalid', problem: messageOf(error) };
  }
}
