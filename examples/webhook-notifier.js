// Starts a task and exits. Whenever the session needs a person, the worker posts to the webhook.
//   node webhook-notifier.js https://example.com/hooks/queryloop "Upgrade the dependencies"
import { query } from 'queryloop';

const [url, prompt] = process.argv.slice(2);
if (!prompt) {
  console.error('Usage: node webhook-notifier.js URL PROMPT');
  process.exit(2);
}

// The body is JSON. Its `message` says what waits, and gives the command that answers it.
const settings = { hooks: { Notification: [{ hooks: [{ type: 'http', url, timeout: 10 }] }] } };

for await (const message of query({ prompt, options: { settings } })) {
  if (message.type === 'result') {
    console.error(message.errors?.join('\n'));
    process.exit(1);
  }
  if (message.subtype === 'init') {
    console.log(`Started. Follow it with: queryloop attach ${message.session_id}`);
    // The session does not depend on this process.
    process.exit(0);
  }
}
