// Part of the workflow bundle. Loads protocol/ once for all workflows: otherwise each would build and keep its own
// copy of every schema, fifty times the size of its state. So protocol/ must hold no state that changes.
const protocol = import.meta.webpackContext('../protocol', { regExp: /\.ts$/ });

// Temporal freezes shared modules deeply, which breaks zod's lazily bound methods, but stops at what is frozen already.
for (const file of protocol.keys()) Object.freeze(protocol(file));
