// The official MCP clients, and a tool call without one.
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ClientCredentialsProvider as ProviderV1 } from '@modelcontextprotocol/sdk/client/auth-extensions.js';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

/** Turns MCP on in a profile whose procedures are tools: `guarded`, `overlay` or `limits`. */
export const WITH_MCP = { WITH_MCP: '1' };

const V2 = { Client, Transport: StreamableHTTPClientTransport, Provider: ClientCredentialsProvider };
export const CLIENTS = [
  { name: 'sdk 1', revision: '2025-11-25', Client: ClientV1, Transport: TransportV1, Provider: ProviderV1 },
  { name: 'client 2', revision: '2025-11-25', ...V2 },
  { name: 'client 2, negotiating', revision: '2026-07-28', ...V2, options: { versionNegotiation: { mode: 'auto' } } },
];

/** One of `CLIENTS`, connected for test `t`. */
export async function connect(t, kind, url, transportOptions) {
  const client = new kind.Client({ name: 'interop', version: '1.0.0' }, kind.options);
  t.after(() => client.close());
  await client.connect(new kind.Transport(new URL(url), transportOptions));
  return client;
}

/** The error in a result that has `isError`. */
export const errorIn = (result) => (result.isError ? JSON.parse(result.content[0].text) : undefined);

/** Sends one request to a server of `guards.mjs`. */
export const request = (server, method, headers, params) => server.post('/api/mcp', headers, { jsonrpc: '2.0', id: 1, method, params });

/**
 * Calls the tool of a procedure, by its dotted name, on a server of `guards.mjs`. A success has the
 * status 200 and its `output`. A failure has the `status`, `code` and `message` of its refusal or
 * error. A procedure that is no tool, such as an internal one, is a 404 `UNKNOWN_TOOL`.
 */
export async function callTool(server, name, headers, input) {
  const response = await request(server, 'tools/call', headers, { name: name.replaceAll('.', '_'), arguments: input });
  const { error, message, result } = response.body;
  const failure = (status, code, text) => ({ status, code, message: text, headers: response.headers });
  if (response.status !== 200) return failure(response.status, error.code ?? error, error.message ?? message);
  if (error) return failure(404, error.code === -32602 ? 'UNKNOWN_TOOL' : error.code, error.message);
  const failed = errorIn(result);
  return failed ? failure(failed.status, failed.code, failed.message) : { status: 200, output: result.structuredContent, headers: response.headers };
}
