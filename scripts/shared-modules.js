// Part of the workflow bundle. Loads protocol/ once for all workflows: otherwise each would build and keep its own
// copy of every schema, fifty times the size of its state. So protocol/ must hold no state that changes.
import { config } from 'zod';

// Temporal freezes shared modules, and zod's compiler writes to one of them.
config({ jitless: true });

// Schemas bind their methods lazily, so they must stay writable. Temporal's deep freeze stops at a frozen object.
const protocol = import.meta.webpackContext('../protocol', { regExp: /\.ts$/ });
for (const file of protocol.keys()) Object.freeze(protocol(file));
