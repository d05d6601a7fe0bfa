// Sockets to the RPC mount: under the stock link, or with messages written by hand.
import { once } from 'node:events';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/websocket';
import { WebSocket } from 'ws';

/** Opens a socket to the service at `url`. `closed` resolves to `[code, reason]`. */
export async function openSocket(url, options = {}) {
  const websocket = new WebSocket(`${url.replace('http', 'ws')}/api/rpc`, options);
  const closed = new Promise((done) => websocket.on('close', (code, reason) => done([code, String(reason)])));
  await once(websocket, 'open');
  websocket.on('error', () => {});
  return {
    websocket,
    closed,
    /** A socket takes one link, since each numbers its calls from the start. */
    link: (linkOptions) => createORPCClient(new RPCLink({ websocket, ...linkOptions })),
  };
}

/** Calls the procedure with this dotted name. */
export const callByName = (client, name, input) => name.split('.').reduce((parent, key) => parent[key], client)(input);

/** Gives a function that sends what `http` of the profile `wire` would, as one message, and gathers the answer. */
export function byHand({ websocket }) {
  let serial = 0;
  return (method, path, { json, headers, body = JSON.stringify(json) } = {}) => {
    const id = `by-hand-${++serial}`;
    const head = JSON.stringify({ u: path.replace(/^\/rpc/, ''), m: method, h: headers });
    websocket.send(`{"i":"${id}","p":${head.slice(0, -1)}${body === undefined ? '' : `,"b":${body}`}}}`);
    return new Promise((done) => {
      const response = { path, text: '', events: [] };
      websocket.on('message', function gather(data) {
        const { i, t, p } = JSON.parse(data);
        if (i !== id) return;
        response.text += data;
        if (t) response.events.push({ event: p.e, data: p.d });
        else Object.assign(response, { status: p.s ?? 200, type: p.h?.['content-type'] ?? 'application/json', body: p.b });
        if (t ? p.e === 'message' : response.type === 'text/event-stream') return;
        websocket.off('message', gather);
        done(response);
      });
    });
  };
}
