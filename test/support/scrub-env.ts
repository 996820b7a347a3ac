// No test may reach a real model or a real Temporal service through the developer's shell.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|TEMPORAL|QUERYLOOP)_/.test(name)) delete process.env[name];
}
