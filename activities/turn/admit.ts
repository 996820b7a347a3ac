import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { TurnOptions } from '../../protocol/options.js';
import { checkPrompt, checkSessionId, titleOf } from '../../protocol/session.js';
import { UserError } from '../../protocol/user-error.js';
import { createSession } from '../../store/sessions.js';
import { type NewTurn, createTurn, readTurn } from '../../store/turns.js';
import { isWithin, statOf } from '../permissions/paths.js';
import type { Attempt } from '../work.js';

type Admitted = Pick<NewTurn, 'prompt' | 'options' | 'env'>;

/**
 * What an inline prompt may choose. The rest could widen the worker's policy, or reach outside its roots, as a
 * worktree does when the repository starts above them.
 */
const Inline = z.object({
  prompt: z.string(),
  cwd: z.string().refine(isAbsolute, 'must be an absolute path'),
  options: TurnOptions.pick({
    model: true,
    effort: true,
    appendSystemPrompt: true,
    outputFormat: true,
    maxTurns: true,
    maxBudgetUsd: true,
    disallowedTools: true,
    stopGates: true,
    approvalTimeoutMs: true,
    sandbox: true,
  }).default({}),
});

function lower(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}

async function admitInline({ inline }: Attempt, given: unknown): Promise<Admitted> {
  if (!inline)
    throw new UserError(
      'This worker takes no inline prompts. Start sessions with queryloop, or run `queryloop worker --allow-root DIR`.',
    );
  const parsed = Inline.safeParse(given);
  if (!parsed.success)
    throw new UserError(`The input is not {prompt, cwd, options?}:\n${z.prettifyError(parsed.error)}`);
  const { prompt, options: asked } = parsed.data;
  checkPrompt(prompt);
  const cwd = await realpath(parsed.data.cwd).catch(() => '');
  if (!inline.roots.some((root) => isWithin(root, cwd)) || !statOf(cwd)?.isDirectory())
    throw new UserError(`${parsed.data.cwd} is not a folder under this worker's --allow-root.`);
  const own = inline.options;
  const options = {
    ...asked,
    ...own,
    cwd,
    appendSystemPrompt: [own.appendSystemPrompt, asked.appendSystemPrompt].filter(Boolean).join('\n\n'),
    maxTurns: lower(own.maxTurns, asked.maxTurns),
    maxBudgetUsd: lower(own.maxBudgetUsd, asked.maxBudgetUsd),
    approvalTimeoutMs: lower(own.approvalTimeoutMs, asked.approvalTimeoutMs),
    disallowedTools: [...(own.disallowedTools ?? []), ...(asked.disallowedTools ?? [])],
    stopGates: [...new Set([...(own.stopGates ?? []), ...(asked.stopGates ?? [])])],
    sandbox: own.sandbox || asked.sandbox,
  };
  return { prompt, options };
}

async function admitScheduled({ store }: Attempt, templateId: unknown): Promise<Admitted> {
  const template = typeof templateId === 'string' ? await readTurn(store.db, templateId) : undefined;
  if (template?.state !== 'template')
    throw new UserError("The schedule's prompt is no longer in the store. Create the schedule again.");
  return template;
}

/** Makes a session of a workflow that no client of ours started: a schedule's firing, or an inline prompt. */
export async function admitPrompt(
  attempt: Attempt,
  input: { turnId: string; templateId?: unknown; inline: unknown },
): Promise<void> {
  const { store, workflowId: id, taskQueue } = attempt;
  checkSessionId(id);
  const { prompt, options, env } = await (input.templateId === undefined
    ? admitInline(attempt, input.inline)
    : admitScheduled(attempt, input.templateId));
  await store.write(async (tx) => {
    if (await readTurn(tx, input.turnId)) return;
    // Joining an existing session would give the starter its conversation and its grants.
    if (
      !(await createSession(tx, {
        id,
        rootId: id,
        title: titleOf(prompt, env ?? attempt.env),
        cwd: options.cwd,
        taskQueue,
      }))
    ) {
      throw new UserError(`A session named ${id} exists already. Choose another workflow id.`);
    }
    const origin = input.templateId === undefined ? 'inline' : 'schedule';
    await createTurn(tx, { id: input.turnId, sessionId: id, rootId: id, prompt, options, env, origin });
  });
}
