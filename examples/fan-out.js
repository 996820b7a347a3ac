// Gives each task to a subagent with a git worktree of its own. They run at once and share one budget.
//   node fan-out.js "Document src/parse.js" "Add tests for src/format.js"
import { query } from 'queryloop';

const tasks = process.argv.slice(2);
if (tasks.length === 0) {
  console.error('Usage: node fan-out.js TASK...');
  process.exit(2);
}

const prompt = [
  'In one reply, start a subagent with isolation "worktree" for each task. Then list the branch that holds each result.',
  ...tasks.map((task) => `- ${task}`),
].join('\n');

for await (const message of query({ prompt, options: { permissionMode: 'acceptEdits', maxBudgetUsd: 5 } })) {
  if (message.type === 'assistant') {
    const who = message.parent_tool_use_id ?? 'main';
    for (const label of message.labels) console.error(`[${who}] ${label}`);
  }
  if (message.subtype === 'request')
    console.error(`Waiting in \`queryloop inbox\`: ${message.request.label}`);
  if (message.type === 'result') {
    console.log(message.is_error ? message.errors.join('\n') : message.result);
    process.exitCode = message.is_error ? 1 : 0;
  }
}
