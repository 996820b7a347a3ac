import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { webFetch } from '../../activities/tools/web-fetch.js';
import { isPublicAddress } from '../../activities/tools/web/addresses.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';

async function serve(handle) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    handle(response, request);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}/`, requests };
}
const page = (type, body, headers = {}) =>
  serve((response) => response.writeHead(200, { 'content-type': type, ...headers }).end(body));
const get = (input, hosts = { '127.0.0.1': 'named' }, more = {}) =>
  webFetch.run(
    input,
    toolContext(scratchFolder(), { guards: { host: (name) => hosts[name] ?? 'allowed' }, ...more }),
  );
const refusal = (words) => ({ isError: true, content: expect.stringContaining(words) });

test('HTML comes as markdown in its own charset, without scripts or styles', async () => {
  const html =
    '<title>T</title><style>p{}</style><h1>Café</h1><script>x()</script><p><a href="/d">docs</a></p>' +
    '<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table><pre><code>a_b</code></pre>';
  const { url } = await page('text/html; charset=iso-8859-1', Buffer.from(html, 'latin1'));
  expect((await get({ url })).content).toBe(
    `T\n\n# Café\n\n[docs](${url}d)\n\n| a | b |\n| 1 | 2 |\n\n\`\`\`\na_b\n\`\`\``,
  );
});

test('a long page comes in parts that split no character', async () => {
  const { url } = await page('text/plain', `${'a'.repeat(39_999)}😀end`);
  expect((await get({ url })).content).toBe(
    `${'a'.repeat(39_999)}\n\n[Showing 0-39999 of 40004 characters. Continue with offset 39999.]`,
  );
  expect((await get({ url, offset: 39_999 })).content).toBe('😀end');
});

test('errors, binaries and bodies that expand too far are refused', async () => {
  expect(await get(await serve((response) => response.writeHead(404).end('gone')))).toEqual(
    refusal('HTTP 404 Not Found\n\ngone'),
  );
  expect(await get(await page('application/zip', 'PK'))).toEqual(refusal('application/zip'));
  const packed = await page('text/plain', gzipSync(Buffer.alloc(20_000_000)), { 'content-encoding': 'gzip' });
  expect(await get(packed)).toEqual(refusal('larger than 5 MB'));
});

test.each(['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]', '2130706433'])(
  '%s is refused unless named',
  async (host) => {
    const { port, requests } = await page('text/plain', 'private');
    expect([await get({ url: `http://${host}:${port}/` }, {}), requests]).toEqual([
      refusal('private or local'),
      [],
    ]);
  },
);

test('other schemes and credentials are refused', async () => {
  const { port, requests } = await page('text/plain', 'x');
  expect(await webFetch.check({ url: 'data:,x' })).toContain('Only http and https');
  expect([await get({ url: `http://u:p@127.0.0.1:${port}/` }), requests]).toEqual([refusal('password'), []]);
});

test.each([
  ['named', '[Redirected to', ['/']],
  ['allowed', 'private or local', []],
  ['ask', 'To follow it, fetch http://localhost:', []],
  ['denied', 'A rule denies', []],
])('a redirect to a host that is %s is checked again', async (verdict, words, expected) => {
  const { port, requests } = await page('text/plain', 'there');
  const { url } = await serve((response) =>
    response.writeHead(302, { location: `http://localhost:${port}/` }).end(),
  );
  const { content } = await get({ url }, { '127.0.0.1': 'named', localhost: verdict });
  expect([content, requests]).toEqual([expect.stringContaining(words), expected]);
});

test('a redirect loop ends', async () => {
  expect(await get(await serve((response) => response.writeHead(302, { location: '/' }).end()))).toEqual(
    refusal('more than 10'),
  );
});

test('a stalled fetch throws the reason of its signal', async () => {
  const stop = new AbortController();
  const { url } = await serve((response) => response.write('a', () => stop.abort(new Error('interrupted'))));
  await expect(get({ url }, undefined, { signal: stop.signal })).rejects.toThrow('interrupted');
});

test('only addresses on the public internet count as public', () => {
  const open = ['8.8.8.8', '::ffff:8.8.8.8', '2606:4700::1', '64:ff9b::808:808'];
  const closed =
    '0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1 255.255.255.255 :: ::1 ::a00:1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::';
  expect([...open, ...closed.split(' ')].filter(isPublicAddress)).toEqual(open);
});
