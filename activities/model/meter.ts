import type { Usage } from '../../protocol/content.js';
import type { Terminal } from '../../protocol/terminal.js';
import type { Db } from '../../store/schema.js';
import { addSpend, readSpend, totalOf } from '../../store/spend.js';
import type { Work } from '../work.js';
import { costOf } from './catalogue.js';
import { Streamed } from './stream.js';

/** Adds one request's cost to the store as it grows, so that a worker that dies mid-stream has counted its part. */
export class Meter {
  #counted: Usage = new Streamed().usage;
  #countedAt = Date.now();

  constructor(
    private readonly work: Work,
    private readonly model: string,
    private readonly reply: Streamed,
  ) {}

  /** The write that counts what has come since the last one. */
  take(): (tx: Db) => Promise<void> {
    const { usage } = this.reply;
    const before = this.#counted;
    const now = Date.now();
    const spend = {
      model: this.model,
      input_tokens: usage.input_tokens - before.input_tokens,
      output_tokens: usage.output_tokens - before.output_tokens,
      cache_creation_input_tokens: usage.cache_creation_input_tokens - before.cache_creation_input_tokens,
      cache_read_input_tokens: usage.cache_read_input_tokens - before.cache_read_input_tokens,
      cost_usd: costOf(this.model, usage) - costOf(this.model, before),
      api_ms: now - this.#countedAt,
    };
    this.#counted = usage;
    this.#countedAt = now;
    return (tx) => addSpend(tx, this.work.owner, spend);
  }
}

/** Checked before every request. The budget is the main agent's turn's, and its subagents draw on it too. */
export async function budgetStop({
  store,
  owner,
  turn,
}: Work): Promise<{ type: 'stop'; terminal: Terminal } | undefined> {
  const budget = turn.options.maxBudgetUsd;
  if (budget === undefined) return undefined;
  const spent = totalOf(await readSpend(store.db, owner.rootId, owner.rootTurnId)).cost_usd;
  if (spent < budget) return undefined;
  return {
    type: 'stop',
    terminal: {
      reason: 'budget_exhausted',
      cause: `The turn has cost $${spent.toFixed(4)}, and its budget is $${budget}.`,
    },
  };
}
