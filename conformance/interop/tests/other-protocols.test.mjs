// Callers that speak oRPC 2, with its real client.
import assert from 'node:assert/strict';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import { createORPCClient as createNextClient } from 'orpc-2-client';
import { RPCLink as NextLink } from 'orpc-2-client/fetch';
import { BatchLinkPlugin as NextBatchPlugin } from 'orpc-2-client/plugins';
import { user } from '../lib/guards.mjs';
import { scenario, unique } from '../lib/ledger.mjs';

const HEADER = 'x-netscript-rpc-protocol';
const ORIGIN = 'https://app.example';
const ALL = { groups: [{ condition: () => true, context: {} }] };
const varies = ({ headers }) => headers.get('vary').toLowerCase().split(/, */).includes(HEADER);

function unsupported({ json: { message, ...error }, ...more }, receivedProtocol = 'orpc-v2') {
  const data = { expectedProtocol: 'orpc-v1', receivedProtocol };
  assert.deepEqual([error, more], [{ defined: false, code: 'CLIENT_PROTOCOL_UNSUPPORTED', data }, {}]);
  assert.match(message, receivedProtocol === 'orpc-v2' ? /oRPC 2/ : /another protocol/);
}

scenario('an oRPC 2 caller is turned away before its write runs', async ({ app, account, committed }) => {
  const responses = [];
  const client = ({ headers, ...options }) => createNextClient(new NextLink({
    origin: app.url,
    url: '/api/rpc',
    headers: { ...user('teller'), origin: ORIGIN, ...headers },
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      responses.push(response.clone());
      return response;
    },
    ...options,
  }));
  const change = (memo) => ({ account, amount: 5, memo, idempotencyKey: unique() });
  const batching = client({ plugins: [new NextBatchPlugin(ALL)] });
  const outcomes = await Promise.allSettled([
    client({ headers: { [HEADER]: 'orpc-v2' } }).credit(change()),
    client({}).credit(change(new Date())),
    client({}).credit(change([1n, new Blob(['a file'])])),
    client({ method: 'GET' }).balance({ account, at: new Date() }),
    batching.credit(change()),
    batching.debit(change()),
  ]);
  assert.deepEqual(outcomes.map(({ status }) => status), Array(6).fill('rejected'));
  assert.equal(responses.length, 5);
  for (const response of responses) {
    assert.deepEqual([response.status, response.headers.get('access-control-allow-origin'), varies(response)], [426, ORIGIN, true]);
    unsupported(await response.json());
  }
  assert.equal(await app.runs(account), 0);
  await committed(0);
}, { NETSCRIPT_CORS_ORIGINS: ORIGIN });

scenario('only RPC calls that name another protocol are refused', async ({ app, account }) => {
  const send = (method, path, protocol, body) => app.send(method, path, { body, headers: { [HEADER]: protocol } });
  const read = (protocol) => send('POST', '/api/rpc/balance', protocol, { json: { account } });
  for (const response of [await read(), await read('orpc-v1')]) assert.deepEqual([response.status, varies(response)], [200, true]);
  for (const protocol of ['orpc-v3', '']) unsupported((await read(protocol)).body, protocol);
  const spaced = `{"meta": [ ["date", "at"] ], "json": {"account": "a", "at": "2030-01-01T00:00:00.000Z"}}`;
  unsupported((await send('POST', '/api/rpc/balance', undefined, spaced)).body);

  const inData = { json: { account, meta: [['date', 'at']] } };
  assert.equal((await send('POST', '/api/rpc/balance', undefined, inData)).status, 200);
  assert.equal((await send('GET', `/api/balance?account=${account}`, 'orpc-v2')).status, 200);
  assert.equal((await send('OPTIONS', '/api/rpc/balance', 'orpc-v2')).status, 204);
  assert.notEqual((await send('POST', '/api/rpc/nothing', 'orpc-v2', {})).status, 426);
});

scenario('an oRPC 1 batch cannot carry calls that name another protocol', async ({ app, account }) => {
  for (const protocols of [['orpc-v2', 'orpc-v2'], ['orpc-v2', 'orpc-v3']]) {
    const rpc = createORPCClient(new RPCLink({
      url: `${app.url}/api/rpc`,
      headers: ({ context }) => ({ ...user('teller'), [HEADER]: context.protocol }),
      plugins: [new BatchLinkPlugin(ALL)],
    }));
    const credit = (protocol) => rpc.credit({ account, amount: 5, idempotencyKey: unique() }, { context: { protocol } });
    await Promise.all(protocols.map((protocol) => assert.rejects(credit(protocol))));
  }
  assert.equal(await app.runs(account), 0);
});
