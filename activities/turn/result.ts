import { textOf } from '../../protocol/content.js';
import type { ModelUsage, TurnResult } from '../../protocol/events.js';
import { type Terminal, type TerminalReason, explain } from '../../protocol/terminal.js';
import { readEntry } from '../../store/entries.js';
import { readDenials } from '../../store/events.js';
import type { Db } from '../../store/schema.js';
import { type SpendRow, readSpend, totalOf } from '../../store/spend.js';
import { type StoredTurn, ownerOf } from '../../store/turns.js';

const SUBTYPES: Partial<Record<TerminalReason, TurnResult['subtype']>> = {
  completed: 'success',
  max_turns: 'error_max_turns',
  budget_exhausted: 'error_max_budget_usd',
  structured_output_retry_exhausted: 'error_max_structured_output_retries',
};

/** The answer that these entries make together. A reply that was cut goes on in the next with nothing between. */
export async function answerOf(
  db: Db,
  ids: string[],
): Promise<{ text: string; output?: { value: unknown }; stopReason: string | null }> {
  const entries = await Promise.all(ids.map((id) => readEntry(db, id)));
  const last = entries.at(-1);
  if (last?.kind === 'result') {
    const output = last.effects?.find((effects) => effects.structuredOutput)?.structuredOutput;
    return { text: JSON.stringify(output?.value), output, stopReason: 'tool_use' };
  }
  const replies = entries.filter((entry) => entry?.kind === 'assistant');
  const text = replies.map((reply) => textOf(reply.content)).join('');
  return { text, output: replies.at(-1)?.structuredOutput, stopReason: replies.at(-1)?.stopReason ?? null };
}

function byModel(rows: SpendRow[]): Record<string, ModelUsage> {
  return Object.fromEntries(
    [...new Set(rows.map((row) => row.model))].map((model) => {
      const total = totalOf(rows.filter((row) => row.model === model));
      const usage: ModelUsage = {
        inputTokens: total.input_tokens,
        outputTokens: total.output_tokens,
        cacheReadInputTokens: total.cache_read_input_tokens,
        cacheCreationInputTokens: total.cache_creation_input_tokens,
        costUSD: total.cost_usd,
      };
      return [model, usage];
    }),
  );
}

export async function resultOf(
  db: Db,
  turn: StoredTurn,
  end: { terminal: Terminal; steps: number; answer: string[] },
): Promise<TurnResult> {
  const owner = ownerOf(turn);
  const { reason } = end.terminal;
  const answer = await answerOf(db, end.answer);
  const spend = await readSpend(db, owner.rootId);
  const ofTurn = spend.filter((row) => row.turn_id === owner.rootTurnId);
  const {
    cost_usd: _cost,
    api_ms: _ms,
    ...usage
  } = totalOf(ofTurn.filter((row) => row.session_id === owner.sessionId));
  const why = reason === 'completed' ? undefined : explain(end.terminal);
  return {
    subtype: SUBTYPES[reason] ?? 'error_during_execution',
    is_error: why !== undefined,
    result: answer.text || (why ?? ''),
    structured_output: why === undefined ? answer.output?.value : undefined,
    errors: why === undefined ? undefined : [why],
    terminal_reason: reason,
    stop_reason: reason === 'refusal' ? reason : answer.stopReason,
    num_turns: end.steps,
    duration_ms: Date.now() - turn.createdAt,
    duration_api_ms: totalOf(ofTurn).api_ms,
    usage,
    turn_cost_usd: totalOf(ofTurn).cost_usd,
    total_cost_usd: totalOf(spend).cost_usd,
    modelUsage: byModel(spend),
    permission_denials: turn.delegation ? [] : await readDenials(db, owner, turn.firstSeq),
  };
}
