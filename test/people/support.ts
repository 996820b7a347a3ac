import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';

export const bash = (command, rest?) => ({ name: 'Bash', input: { command, ...rest } });
export const write = (file_path, content = 'x') => ({ name: 'Write', input: { file_path, content } });
export const delegate = (prompt, rest?) => ({
  name: 'Agent',
  input: { description: prompt, prompt, ...rest },
});

/** A script that makes each list of calls in one reply and then answers. It can be asked again after a crash. */
export const steps =
  (...replies) =>
  ({ step }) =>
    step < replies.length ? { calls: [replies[step]].flat() } : 'Done.';

/** One script for each agent, chosen by the prompt that its conversation starts with. */
export const byPrompt = (scripts) => (request) =>
  Object.entries(scripts).find(([prompt]) => request.firstText.trimEnd().endsWith(prompt))[1](request);

export const hook = (command, rest?) => [{ hooks: [{ type: 'command', command, ...rest }] }];
export const printing = (value) => `echo '${JSON.stringify(value)}'`;
export const ok = (part = '') => ({ text: expect.stringContaining(part), isError: false });
export const failed = (part) => ({ text: expect.stringContaining(part), isError: true });
export const jsonLines = (lines) =>
  lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** A loopback server. `seen` holds the path and body of each request. */
export async function serve(respond = (_request, response) => response.end()) {
  const seen = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      seen.push({ path: request.url, body });
      return respond(request, response, body);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const { port } = server.address();
  return { seen, port, url: `http://127.0.0.1:${port}` };
}
