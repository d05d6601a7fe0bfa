// What guards, quotas and limits do for MCP alone. The rest is in `transports`.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { bearer, derive, eventually, fresh, refusesToStart, shared, user } from '../lib/guards.mjs';
import { WITH_MCP, callTool, request } from '../lib/mcp.mjs';

const outcome = ({ status, code, message }) => [status, code, message].filter(Boolean).join(' ');
const listed = async (server, headers) => (await request(server, 'tools/list', headers)).body.result.tools.map((tool) => tool.name);

describe('a guarded service', () => {
  const server = shared('guarded', { ...WITH_MCP, VARIANT: 'optional' });
  const callers = [...['plain', 'reader', 'writer', 'staff', 'admin', 'lookalike'].map(user), bearer(derive('orders')), { cookie: 'sid=good' }];
  const procedures = 'status whoami orders.list orders.create orders.purge orders.audit keys.public drafts legacy.report legacy.orphan maybe'.split(' ');

  test('a tool is listed for just the callers that RPC admits', async () => {
    for (const headers of callers) {
      const tools = await listed(server, headers);
      for (const name of procedures) {
        const { status } = await server.rpc(name, headers);
        assert.equal(tools.includes(name.replaceAll('.', '_')), status === 200, `${name} ${JSON.stringify(headers)}`);
      }
    }
  });

  test('nothing is told without a good credential', async () => {
    for (const [headers, status] of [[{}, 401], [bearer('guess'), 401], [{ cookie: 'sid=old' }, 401], [{ cookie: 'sid=broken' }, 503]]) {
      for (const method of ['initialize', 'tools/list']) assert.equal((await request(server, method, headers)).status, status);
    }
  });

  test('a missing scope is named in a challenge, and a missing role is not', async () => {
    const challenge = async (name, headers) => (await callTool(server, name, headers)).headers['www-authenticate'];
    assert.equal(await challenge('orders.create', user('plain')), 'Bearer error="insufficient_scope", scope="orders:read orders:write"');
    assert.equal(await challenge('legacy.report', user('plain')), 'Bearer error="insufficient_scope", scope="orders:read"');
    assert.equal(await challenge('orders.audit', user('plain')), undefined);
  });

  test("an authenticator's cookies reach the caller once, on a private answer", async () => {
    const { headers } = await callTool(server, 'whoami', { cookie: 'sid=good' });
    assert.deepEqual([headers['set-cookie'], headers['cache-control']], [['sid=next; HttpOnly', 'csrf=1'], 'private']);
  });

  test('without an OAuth issuer there is no metadata', async () => {
    assert.equal((await server.get('/.well-known/oauth-protected-resource/api/mcp')).status, 404);
    assert.equal((await callTool(server, 'whoami')).headers['www-authenticate'], 'Bearer');
  });
});

test('paths that are open to anyone do not open the endpoint', async (t) => {
  const server = await fresh(t, 'overlay', WITH_MCP);
  assert.equal((await server.rpc('browse')).status, 200);
  assert.equal((await callTool(server, 'browse')).status, 401);
  assert.equal((await callTool(server, 'whoami', { 'x-user': 'ada' })).output.principal.subject, 'ada');
});

test('an authorizer that fails hides and refuses its tool', async (t) => {
  const server = await fresh(t, 'overlay', { ...WITH_MCP, VARIANT: 'fallback' });
  const headers = { 'x-user': 'ada', 'x-scopes': 'catalog:read' };
  assert.deepEqual(await listed(server, headers), ['browse', 'status', 'whoami']);
  await server.logged('auth decision deny', 'authz.error');
  assert.equal(outcome(await callTool(server, 'crash', headers)), '403 FORBIDDEN authz.error');
});

test('declared access that nothing would enforce stops the start', async () => {
  await refusesToStart('guarded', { ...WITH_MCP, VARIANT: 'public' }, 'declared access is not enforced');
});

describe('a service with limits', () => {
  const server = shared('limits', { ...WITH_MCP, NETSCRIPT_CORS_ORIGINS: 'https://app.example' });
  const caller = bearer('limits-token');

  test('a tool shares the quota of its procedure, and a list spends none', async () => {
    assert.equal((await server.get('/api/limited')).status, 200);
    await listed(server, caller);
    const calls = [await callTool(server, 'limited', caller), await callTool(server, 'limited', caller), await callTool(server, 'limited', caller)];
    assert.deepEqual(calls.map(outcome), ['200', '200', '429 RATE_LIMITED']);
    assert.ok(calls[2].headers['retry-after'] > 0);
  });

  test('the body limit holds for the arguments, and for the message around them', async () => {
    const echo = (length) => callTool(server, 'echo', caller, { text: 'x'.repeat(length) });
    assert.deepEqual((await echo(1013)).output, { length: 1013 });
    assert.equal(outcome(await echo(1014)), '413 PAYLOAD_TOO_LARGE Request body exceeds 1024 bytes');
    assert.equal((await echo(8000)).status, 413);
  });

  test('only a page from a listed origin may call, or one of the service on this machine', async () => {
    const status = async (headers) => (await callTool(server, 'context', { ...caller, ...headers })).status;
    assert.equal(await status({ origin: 'https://app.example' }), 200);
    assert.equal(await status({ origin: server.url }), 200);
    const others = [{ origin: 'https://other.example' }, { origin: 'null' }, { origin: 'http://127.0.0.1:1' }, { origin: 'http://other.example', host: 'other.example' }];
    for (const headers of others) assert.equal(await status(headers), 403, headers.origin);
  });

  test('layers run, and the context has the headers of the request', async () => {
    const { output, headers } = await callTool(server, 'context', { ...caller, 'x-tenant': 'acme' });
    assert.deepEqual([output.tenant, headers['x-early'], headers['x-late']], ['acme', '1', '1']);
  });
});

test('a write outlives its caller, and shutdown waits for it', async (t) => {
  const server = await fresh(t, 'limits', WITH_MCP);
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'slow', arguments: { ms: 700 } } });
  const head = `POST /api/mcp HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer limits-token\r\nContent-Type: application/json\r\nContent-Length: ${body.length}`;
  const socket = server.socket(`${head}\r\n\r\n${body}`);
  await eventually(async () => (await server.runs()).includes('slow'), 'the handler starts');
  socket.destroy();
  server.child.kill('SIGTERM');
  assert.deepEqual(await server.exited, [0, null]);
  assert.match(server.output(), /slow done 700/);
});
