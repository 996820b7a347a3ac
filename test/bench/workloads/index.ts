import { hooks, log, output, postgres, search, subagents } from './features.js';
import { startup, tokens } from './latency.js';
import { listing } from './listing.js';
import { recovery, throughput } from './load.js';
import { long } from './long.js';
import { command, gap, overlap, prompt } from './steps.js';
import { waiting } from './waiting.js';
import { warm } from './warm.js';

/** `long` is in both: `show` and `attach` are timed on the session that it makes. */
export const GROUPS = {
  targets: { throughput, gap, command, warm, overlap, waiting, long, recovery, startup, tokens, prompt },
  features: { search, log, output, long, listing, hooks, subagents, postgres },
};
