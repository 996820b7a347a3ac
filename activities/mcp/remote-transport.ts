import {
  ProtocolErrorCode,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  isJSONRPCRequest,
} from '@modelcontextprotocol/client';
import type { McpServerConfig } from '../../protocol/settings.js';

export const NO_RESULT = 'the call got no result, so whether it took effect is unknown';

/** The client's own transports, which left alone let a call wait out its timeout when the server dies under it. */
export function remoteTransport(config: Exclude<McpServerConfig, { type: 'stdio' }>): Transport {
  const url = new URL(config.url);
  const options = { requestInit: { headers: config.headers } };
  if (config.type === 'http') return new HttpTransport(url, options);
  const transport = new SSEClientTransport(url, options);
  transport.onerror = (error) => {
    // Later, so that a failure to connect is reported in its own words.
    if (error instanceof SseError) setImmediate(() => void transport.close());
  };
  return transport;
}

class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: `${NO_RESULT}: the stream ended` };
    // The client ignores this answer when the real one came first.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
