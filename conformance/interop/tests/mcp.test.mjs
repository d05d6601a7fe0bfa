// MCP through the official clients, which hold each list and each result to their own rules.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { text } from 'node:stream/consumers';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { fresh, shared } from '../lib/guards.mjs';
import { CLIENTS, connect, errorIn } from '../lib/mcp.mjs';
import { issuer, listen } from '../lib/operations.mjs';
import { startOrders } from '../lib/orders.mjs';

const AT = '2027-01-02T03:04:05.678Z';
const NATIVES = { at: AT, big: '123456789012345678901234567890', wide: 7, ratio: 0.5, anything: { meta: [[1, 'a']] } };

/** Structs, whose fields are the arguments and the result. */
const STRUCTS = {
  tree: { at: AT, children: [{ at: AT, children: [{ at: AT, children: [] }] }] },
  bags: { bags: [{ set: ['a'], map: { 1: AT } }] },
  defaults: { count: 1, note: null },
  natives: NATIVES,
};

/** All else, which goes in as `input` and comes back as `result`. */
const OTHERS = {
  nested: [true, { a: [false] }],
  pages: [{ items: [{ x: 1, y: 2 }], total: 1 }, { items: ['a'], total: 1 }],
  external: ['Unit', { Newtype: AT }, { Tuple: [1, 'a'] }, { Struct: { big: '1' } }],
  internal: [{ kind: 'Newtype', x: 1, y: 2 }, { kind: 'Struct', next: { kind: 'Unit' } }],
  adjacent: [{ t: 'Tuple', c: [1, AT] }],
  flat: { x: 1, y: 2, t: 'Unit', pay: 'Card', last4: '1234' },
  open: { id: 1, more: 'text' },
  tuples: [1, [true, false], [AT]],
  maybe: null,
};

for (const kind of CLIENTS) {
  describe(kind.name, () => {
    const server = shared('tools');
    const open = (t) => connect(t, kind, `${server.url}/api/mcp`);

    test(`speaks ${kind.revision}, and learns who the server is`, async (t) => {
      const client = await open(t);
      assert.equal(client.transport.protocolVersion, kind.revision);
      assert.equal(client.transport.sessionId, undefined);
      assert.deepEqual(client.getServerVersion(), { name: 'tools', version: '1.0.0' });
      assert.equal(client.getInstructions(), 'Most tools give back their input.');
    });

    test('every shape is listed in a form that hosts take, and makes the round trip', async (t) => {
      const warn = t.mock.method(console, 'warn');
      const client = await open(t);
      const { tools } = await client.listTools();
      const ajv = addFormats(new Ajv({ strictSchema: true, strictTypes: false, strictTuples: false }));
      for (const { name, description, inputSchema, outputSchema } of tools) {
        assert.match(name, /^[\w-]{1,64}$/);
        assert.ok(description);
        for (const schema of [inputSchema, outputSchema ?? inputSchema]) {
          assert.equal(schema.type, 'object');
          assert.deepEqual(['$ref', 'oneOf', 'anyOf', 'allOf'].filter((keyword) => keyword in schema), [], name);
          ajv.compile(schema);
        }
      }
      const calls = [
        ...Object.entries(STRUCTS).map(([name, value]) => [name, value, value]),
        ...Object.entries(OTHERS).map(([name, value]) => [name, { input: value }, { result: value }]),
        ['circular', {}, { result: 1 }],
      ];
      for (const [name, input, output] of calls) {
        assert.ok(ajv.validate(tools.find((tool) => tool.name === name).inputSchema, input), `${name}: ${ajv.errorsText()}`);
        const result = await client.callTool({ name, arguments: input });
        assert.deepEqual(JSON.parse(result.content[0].text), output, name);
        assert.deepEqual(result.structuredContent, output, name);
      }
      assert.deepEqual(warn.mock.calls.map((call) => call.arguments), []);
    });

    test('an integer that JavaScript would round comes back whole', async (t) => {
      const client = await open(t);
      await client.listTools();
      const result = await client.callTool({ name: 'natives', arguments: { ...NATIVES, wide: '18446744073709551615' } });
      assert.equal(result.structuredContent.wide, '18446744073709551615');
    });

    test('failures are results, and only an unknown tool is thrown', async (t) => {
      const client = await open(t);
      await client.listTools();
      const invalid = errorIn(await client.callTool({ name: 'tree', arguments: { at: AT, children: [{ at: 'soon', children: [] }] } }));
      assert.deepEqual(invalid.data.issues.map((issue) => issue.path), [['children', 0, 'at']]);
      const crashed = errorIn(await client.callTool({ name: 'test_error_handling' }));
      assert.deepEqual([crashed.code, crashed.message], ['INTERNAL_SERVER_ERROR', 'Internal server error']);
      await server.logged('RPC procedure failed', 'hunter2');
      assert.deepEqual((await client.callTool({ name: 'nothing' })).content, [{ type: 'text', text: 'Done' }]);
      await assert.rejects(client.callTool({ name: 'silent' }), { code: -32602 });
    });

    test('signs in with nothing but the URL and its own credentials', async (t) => {
      const keys = await issuer(t);
      const sign = await keys.newKey('ES256', 'one');
      const asked = [];
      const id = await listen(t, async (request, response) => {
        const answer = (body) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
        if (request.method === 'GET') {
          return answer({ issuer: id.url, authorization_endpoint: `${id.url}/authorize`, token_endpoint: `${id.url}/token`, response_types_supported: ['code'] });
        }
        asked.push(new URLSearchParams(await text(request)).get('resource'));
        return answer({ token_type: 'Bearer', access_token: await sign({ iss: id.url, scope: 'read' }) });
      });
      const env = { NETSCRIPT_JWT_ISSUER: id.url, NETSCRIPT_JWT_AUDIENCE: 'orders', NETSCRIPT_JWT_JWKS_URL: `${keys.url}/keys` };
      const url = `${(await fresh(t, 'tools', env)).url}/api/mcp`;
      const authProvider = new kind.Provider({ clientId: 'agent', clientSecret: 'secret', expectedIssuer: id.url });
      const client = await connect(t, kind, url, { authProvider });
      assert.deepEqual(asked, [url]);
      const names = (await client.listTools()).tools.map((tool) => tool.name);
      assert.deepEqual([names.includes('read'), names.includes('write')], [true, false]);
      assert.deepEqual((await client.callTool({ name: 'read' })).structuredContent, { result: 'ada' });
    });

    test('the orders example, connected as it says, places a reissued order once', async (t) => {
      const orders = await startOrders(t);
      const { url, headers } = JSON.parse(orders.output().match(/^\{"mcpServers".*/m)[0]).mcpServers.orders;
      await assert.rejects(connect(t, kind, url));
      const client = await connect(t, kind, url, { requestInit: { headers } });
      const { tools } = await client.listTools();
      assert.deepEqual(
        tools.map(({ name, annotations }) => [name, annotations.readOnlyHint, annotations.idempotentHint]),
        [['v1_orders_list', true, true], ['v1_orders_get', true, true], ['v1_orders_place', false, true], ['v1_orders_cancel', false, true]],
      );
      assert.deepEqual(tools[2].inputSchema.required, ['item', 'quantity', 'idempotencyKey']);

      const call = (name, input) => client.callTool({ name: `v1_orders_${name}`, arguments: input });
      const order = { item: 'Tea', quantity: 2, idempotencyKey: crypto.randomUUID() };
      const [first, again] = [await call('place', order), await call('place', order)];
      assert.deepEqual(again.structuredContent, first.structuredContent);
      assert.deepEqual((await call('list')).structuredContent.orders, [first.structuredContent]);
      assert.equal(errorIn(await call('place', { ...order, quantity: 3 })).code, 'IDEMPOTENCY_KEY_REUSE');
      assert.match(errorIn(await call('place', { item: 'Tea', quantity: 2 })).message, /in `idempotencyKey`$/);

      const cancel = () => call('cancel', { id: first.structuredContent.id, idempotencyKey: crypto.randomUUID() });
      assert.equal((await cancel()).structuredContent.status, 'cancelled');
      const { code, message, data } = errorIn(await cancel());
      assert.deepEqual({ code, message, data }, { code: 'ALREADY_CANCELLED', message: 'The order is already cancelled', data: { id: 1 } });
    });
  });
}
