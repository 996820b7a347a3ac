import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { messagesJson } from '../../activities/model/messages-json.js';
import { project } from '../../protocol/projection.js';
import { agent } from '../support/agent.js';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("a request goes through the sending shell's proxy", async () => {
  const a = await agent(['Done.']);
  const { port } = new URL(a.model.url);
  // The model's own address, in a form that is not taken for a local one.
  const host = `[::ffff:7f00:1]:${port}`;
  const asked = new Set();
  const proxy = createServer().on('connect', (request, socket) => {
    asked.add(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(Number(port), '127.0.0.1')).pipe(socket);
  });
  Object.assign(a.env, { HTTP_PROXY: await listen(proxy), ANTHROPIC_BASE_URL: `http://${host}` });
  expect([(await a.cli('-p', 'go')).stdout, [...asked]]).toEqual(['Done.\n', [host]]);
});

test('a redirect does not take the key elsewhere', async () => {
  const a = await agent(['Done.']);
  const redirect = createServer((request, response) =>
    response.writeHead(307, { location: a.model.url + request.url }).end(),
  );
  a.env.ANTHROPIC_BASE_URL = await listen(redirect);
  expect(await a.cli('-p', 'go')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('redirects the request'),
  });
  expect(a.model.requests).toEqual([]);
});

test.each([
  [200, 'answered with text/html, not with a plain event stream'],
  [403, 'refused the request (403 Sign in).'],
])('a web page with status %i is named, and not retried for hours', async (status, cause) => {
  const a = await agent([]);
  const encodings = new Set();
  const site = createServer((request, response) => {
    encodings.add(request.headers['accept-encoding']);
    response.writeHead(status, { 'content-type': 'text/html' }).end('<html><title>Sign in</title><p>Hello');
  });
  a.env.ANTHROPIC_BASE_URL = await listen(site);
  expect(await a.cli('-p', 'go')).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  expect([...encodings]).toEqual(['identity']);
});

test('a conversation that is encoded round by round is the same as when encoded whole, as it grows', () => {
  const text = fc.string({ unit: 'grapheme' });
  const rounds = fc.array(fc.record({ calls: fc.nat(3), said: fc.array(text, { maxLength: 2 }), text }));
  const property = fc.property(rounds, (drawn) => {
    const items = drawn.flatMap((round, step) => {
      const id = `r${step}`;
      const ids = Array.from({ length: round.calls }, (_, index) => `${id}.${index}`);
      const calls = ids.map((each) => ({ type: 'tool_use', id: each, name: 'Read', input: {} }));
      return [
        { kind: 'assistant', id, content: [{ type: 'text', text: round.text }, ...calls] },
        ...ids.map((each) => ({ kind: 'result', id: each, content: round.text })),
        ...round.said.map((said) => ({ kind: 'user', text: said })),
      ];
    });
    items.unshift({ kind: 'user', text: 'go' });
    for (let length = 1; length <= items.length; length++) {
      const start = items.slice(0, length);
      expect(Buffer.concat(messagesJson(start, (last) => last)).toString()).toBe(
        JSON.stringify(project(start)),
      );
    }
  });
  fc.assert(property, { seed: 7 });
});
