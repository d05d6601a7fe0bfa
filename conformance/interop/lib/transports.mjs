// The ways to call a procedure of the profile `transports`.
import { createORPCClient, ORPCError } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import { callTool } from './mcp.mjs';
import { callByName, openSocket } from './socket.mjs';

function outcomeOf(call) {
  return call.then(
    (output) => ({ status: 200, output }),
    (error) => (error instanceof ORPCError ? { status: error.status, message: error.message } : Promise.reject(error)),
  );
}

async function overSocket(app, name, input, ofUpgrade, ofCall) {
  const socket = await openSocket(app.url, { headers: ofUpgrade });
  return outcomeOf(callByName(socket.link({ headers: ofCall }), name, input)).finally(() => socket.websocket.close());
}

const fetching = (app, { credentials, gateway }, plugins) =>
  createORPCClient(new RPCLink({ url: `${app.url}/api/rpc`, headers: { ...credentials, ...gateway }, plugins }));

/**
 * Each row makes one call, given `{ name, input, credentials, gateway }`. The last two are headers:
 * the caller's own, and those that a proxy sets on the real request. A row gives
 * `{ status: 200, output }`, or `{ status, message }`.
 */
export const TRANSPORTS = {
  'RPC': (app, call) => outcomeOf(callByName(fetching(app, call), call.name, call.input)),

  async 'REST'(app, { name, input, credentials, gateway }) {
    const { status, body } = await app.post(`/api/${name.replaceAll('.', '/')}`, { ...credentials, ...gateway }, input);
    return status === 200 ? { status, output: body } : { status, message: body.message };
  },

  async 'a batch'(app, call) {
    const client = fetching(app, call, [new BatchLinkPlugin({ groups: [{ condition: () => true, context: {} }] })]);
    // The plugin would send a lone call by itself. This one matches nothing, so nothing runs or counts.
    const [outcome] = await Promise.all([callByName(client, call.name, call.input), client.filler()].map(outcomeOf));
    return outcome;
  },

  'the client in memory': async (app, { name, input, credentials, gateway }) =>
    (await app.post(`/in-memory/${name}`, { ...credentials, ...gateway }, input)).body,

  'a WebSocket, with credentials on the call': (app, { name, input, credentials, gateway }) =>
    overSocket(app, name, input, gateway, credentials),

  'a WebSocket, with credentials on the upgrade': (app, { name, input, credentials, gateway }) =>
    overSocket(app, name, input, { ...credentials, ...gateway }, {}),

  async 'MCP'(app, { name, input, credentials, gateway }) {
    const { status, output, message } = await callTool(app, name, { ...credentials, ...gateway }, input);
    return status === 200 ? { status, output } : { status, message };
  },
};
