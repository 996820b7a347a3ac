// A bare MCP server, so that it can break rules that a library would keep for it.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';

const { TOOLS, LOG, PORT, STUBBORN } = process.env;
const tools = TOOLS ? JSON.parse(TOOLS) : ['about', 'die', 'hang', 'refuse'].map((name) => ({ name }));

function answer({ id, method, params }, headers) {
  const reply = (result) => ({ jsonrpc: '2.0', id, result });
  if (method === 'initialize') {
    const serverInfo = { name: 'test', version: '1' };
    return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
  }
  if (method === 'ping') return reply({});
  if (method === 'tools/list') {
    return reply(
      params?.cursor ? { tools: tools.slice(1) } : { tools: tools.slice(0, 1), nextCursor: 'rest' },
    );
  }
  if (LOG && method !== 'notifications/initialized') appendFileSync(LOG, `${params.name ?? method}\n`);
  if (method !== 'tools/call' || params.name === 'hang') return undefined;
  if (params.name === 'refuse') return { jsonrpc: '2.0', id, error: { code: -32602, message: 'bad input' } };
  if (params.name === 'die') return void setTimeout(() => process.exit(1), 20);
  const about = { pid: process.pid, tool: params.name, args: process.argv.slice(2), key: headers?.['x-key'] };
  return reply({ content: [{ type: 'text', text: JSON.stringify(about) }] });
}

function serveHttp() {
  const session = String(process.pid);
  const open = (response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': session })
      .write(':\n\n');
  let events;
  const handle = async (request, response) => {
    if (request.url === '/sse') {
      open((events = response));
      return response.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.method !== 'POST') return response.writeHead(405).end();
    if ((request.headers['mcp-session-id'] ?? session) !== session) return response.writeHead(404).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const reply = answer(message, request.headers);
    const event = `event: message\ndata: ${JSON.stringify(reply)}\n\n`;
    if (request.url === '/messages' || message.id === undefined) {
      if (reply) events.write(event);
      return response.writeHead(202).end();
    }
    open(response);
    return reply && response.end(event);
  };
  const server = createServer((request, response) => void handle(request, response));
  server.listen(Number(PORT), '127.0.0.1', () => console.log(server.address().port));
}

if (STUBBORN) {
  process.on('SIGTERM', () => {});
  setTimeout(() => {}, 60_000);
}
if (PORT) {
  serveHttp();
} else {
  console.log('a stray log line\n{"level":"info"}');
  for await (const line of createInterface(process.stdin)) {
    const reply = answer(JSON.parse(line));
    if (reply) console.log(JSON.stringify(reply));
  }
}
