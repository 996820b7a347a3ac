// Works on a task in the current folder, and cannot finish while `npm test` fails.
//   node test-gated.js "Fix the date parser"
import { query } from 'queryloop';

const [prompt = 'Make the tests pass.'] = process.argv.slice(2);
const options = {
  permissionMode: 'acceptEdits',
  allowedTools: ['Bash(npm test)'],
  // Exit code 2 vetoes the stop, and standard error tells the model why.
  settings: { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'npm test >&2 || exit 2' }] }] } },
  maxStopVetoes: 5,
};

for await (const message of query({ prompt, options })) {
  if (message.subtype === 'transition' && message.reason === 'stop_hook_blocking')
    console.error('The tests fail, so the agent goes on.');
  if (message.subtype === 'request')
    console.error(`Waiting in \`queryloop inbox\`: ${message.request.label}`);
  if (message.type === 'result') {
    console.log(message.is_error ? message.errors.join('\n') : message.result);
    process.exitCode = message.is_error ? 1 : 0;
  }
}
