// Part of the workflow bundle. Loads protocol/ once for all workflows: otherwise each would build and keep its own
// copy of every schema, fifty times the size of its state. So protocol/ must hold no state that changes.
import { config } from 'zod';

// Temporal freezes shared modules, and zod's compiler writes to one of them.
config({ jitless: true });

// Schemas bind their methods lazily, so they must stay writable. Temporal's deep freeze stops at a frozen object.
const protocol = import.meta.webpackContext('../protocol', { regExp: /\.ts$/ });
for (const file of protocol.keys()) Object.freeze(protocol(file));

// Temporal takes a source-mapped stack trace at every promise, for the UI's call stack. That is a tenth of all the
// CPU of a step, and the current details say better what a session waits for. Errors in workflow code have no stack
// as a result: take this line out and replay the history to get one.
Error.stackTraceLimit = undefined;
