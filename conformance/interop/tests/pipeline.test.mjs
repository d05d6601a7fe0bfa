// The pipeline, rate limits and the lifecycle, on the profile `limits`.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import {
  answers, burstFrom, eventually, fresh, listHeader, ran, rateLimited, refusesToStart, shared, tooLarge, unauthorized, user,
} from '../lib/guards.mjs';

const APP = 'https://app.example';
const ALLOW_ORIGIN = 'access-control-allow-origin';
// The default timeouts are 30 s, so a test that ends before this has met the ones that it set.
const SOONER_THAN_THE_DEFAULTS = { timeout: 29_000 };
const bytes = (count) => 'x'.repeat(count);
const checksOf = (response) => response.body.checks.map(({ latency, ...check }) => (assert.ok(Number.isInteger(latency)), check));

describe('pipeline', () => {
  const app = shared('limits', { NETSCRIPT_CORS_ORIGINS: ` ${APP} , http://localhost:5173` });

  test('liveness, readiness and health when all is well', async () => {
    answers(await app.get('/health/live'), 200, { status: 'ok' });
    answers(await app.get('/health/ready'), 200, { ready: true });
    const health = await app.get('/health');
    assert.deepEqual([health.status, health.body.status], [200, 'healthy']);
    assert.deepEqual(Object.keys(health.body).sort(), ['checks', 'status', 'timestamp']);
    assert.equal(new Date(health.body.timestamp).toISOString(), health.body.timestamp);
    assert.deepEqual(checksOf(health), [{ name: 'cache', healthy: true }, { name: 'store', healthy: true }]);
  });

  test('service info', async () => {
    answers(await app.get('/'), 200, {
      service: 'limits',
      version: '1.0.0',
      message: 'NetScript service is running. Open /api/docs for the oRPC playground.',
      endpoints: { rpc: '/api/rpc/*', openapi: '/api/*', spec: '/api/openapi.json', docs: '/api/docs', playground: '/api/docs', health: '/health' },
    });
  });

  test('404 names the service and the path, also for an unknown procedure', async () => {
    const notFound = (path) => ({ error: 'NOT_FOUND', message: 'Route not found on limits service', path });
    answers(await app.get('/no%20such?x=1'), 404, notFound('/no such'));
    answers(await app.rpc('nothing'), 404, notFound('/api/rpc/nothing'));
  });

  test('a wrong method on a known path is a 405 that names the right ones', async () => {
    for (const [method, path, allow] of [['GET', '/upload', 'POST'], ['PUT', '/api/limited', 'GET, HEAD'], ['POST', '/health', 'GET, HEAD']]) {
      const response = await app.send(method, path);
      answers(response, 405, { error: 'METHOD_NOT_SUPPORTED', message: `This path takes ${allow}` });
      assert.equal(response.headers.allow, allow);
    }
  });

  test('a failing raw route is a 500 that hides its cause', async () => {
    answers(await app.get('/boom'), 500, { error: 'INTERNAL_ERROR', message: 'Internal server error' });
  });

  test('health and info pass only earlier middleware; deferred routes pass all of it', async () => {
    const stamps = async (path) => {
      const { headers } = await app.get(path);
      return [path, headers['x-early'], headers['x-late']];
    };
    for (const path of ['/health', '/health/live', '/']) assert.deepEqual(await stamps(path), [path, '1', undefined]);
    for (const path of ['/api/context', '/vary', '/nothing']) assert.deepEqual(await stamps(path), [path, '1', '1']);
  });

  test('caller middleware comes before authentication, and that before the body limit', async () => {
    answers(await app.send('POST', '/private/upload', { 'x-reject': '1' }, bytes(2000)), 418, { error: 'REJECTED' });
    unauthorized(await app.send('POST', '/private/upload', {}, bytes(2000)));
    tooLarge(await app.send('POST', '/private/upload', user('limits'), bytes(2000)));
  });

  test('handlers get the custom context and the trace headers', async () => {
    const trace = { traceparent: '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', tracestate: 'vendor=1' };
    answers(await app.rpc('context', { 'x-tenant': 'acme', ...trace }), 200, { tenant: 'acme', ...trace });
    answers(await app.get('/api/context'), 200, { tenant: null, traceparent: null, tracestate: null });
  });

  test('CORS: origins from the environment are echoed', async () => {
    for (const origin of [APP, 'http://localhost:5173']) {
      const response = await app.get('/api/context', { origin });
      assert.equal(response.headers[ALLOW_ORIGIN], origin);
      assert.equal(response.headers['access-control-allow-credentials'], undefined);
      assert.ok(listHeader(response, 'vary').includes('origin'));
    }
  });

  test('CORS: another origin is served without the header, whatever the handler set', async () => {
    const origin = 'https://other.example';
    for (const response of [await app.get('/api/context', { origin }), await app.rpc('context', { origin }), await app.get('/vary', { origin })]) {
      assert.deepEqual([response.status, response.headers[ALLOW_ORIGIN]], [200, undefined], response.label);
    }
  });

  test('CORS: a preflight is answered before middleware and guards', async () => {
    const response = await app.send('OPTIONS', '/private/upload', {
      origin: APP,
      'x-reject': '1',
      'access-control-request-method': 'POST',
      'access-control-request-headers': 'authorization, x-tenant',
    });
    assert.deepEqual([response.status, response.text, response.headers[ALLOW_ORIGIN]], [204, '', APP]);
    assert.deepEqual(listHeader(response, 'access-control-allow-methods'), ['delete', 'get', 'head', 'patch', 'post', 'put']);
    assert.deepEqual(listHeader(response, 'access-control-allow-headers'), ['authorization', 'x-tenant']);
    assert.equal(response.headers['access-control-max-age'], undefined);
  });

  test('rejections keep their CORS headers and are logged', async () => {
    const cases = [[418, '/upload', { 'x-reject': '1' }], [401, '/private/upload', {}], [413, '/upload', {}]];
    for (const [index, [status, path, headers]] of cases.entries()) {
      const id = `rejected-${index}`;
      const response = await app.send('POST', path, { origin: APP, 'x-request-id': id, ...headers }, bytes(2000));
      assert.deepEqual([response.status, response.headers[ALLOW_ORIGIN]], [status, APP]);
      await app.logged('HTTP request completed', id, path, String(status));
    }
  });

  test('logs redact sensitive query values and skip health probes', async () => {
    await app.get('/health/ready', { 'x-request-id': 'quiet-probe' });
    await app.get('/vary?page=visible-value&Api_Key=hidden-value', { 'x-request-id': 'with-query', authorization: 'Bearer hidden-header' });
    await app.logged('HTTP request completed', 'with-query', 'visible-value', '[REDACTED]');
    assert.doesNotMatch(app.output(), /hidden-value|hidden-header|quiet-probe|HTTP request started/);
  });

  test("a response carries the request id that was logged: the caller's if usable, else a new one", async () => {
    for (const path of ['/api/context', '/nothing', '/boom', '/private/upload']) {
      assert.equal((await app.get(path, { 'x-request-id': bytes(128) })).headers['x-request-id'], bytes(128), path);
    }
    const ids = new Set();
    for (const headers of [{}, {}, { 'x-request-id': bytes(129) }, { 'x-request-id': 'two words' }]) {
      const id = (await app.rpc('context', headers)).headers['x-request-id'];
      assert.match(id, /^[0-9a-f]{8}$/i);
      await app.logged('HTTP request completed', id);
      ids.add(id);
    }
    assert.equal(ids.size, 4);
  });

  test('body limit: exactly maxBytes passes and one more does not', async () => {
    answers(await app.send('POST', '/upload', {}, bytes(1024)), 200, { bytes: 1024 });
    tooLarge(await app.send('POST', '/upload', {}, bytes(1025)));
  });

  test('body limit: REST and RPC give the same 413 and run nothing', async () => {
    answers(await app.post('/api/echo', {}, { text: bytes(900) }), 200, { length: 900 });
    const runs = await app.ranDuring(async () => {
      tooLarge(await app.post('/api/echo', {}, { text: bytes(1024) }));
      tooLarge(await app.rpc('echo', {}, { text: bytes(1024) }));
    });
    assert.deepEqual(runs, []);
  });

  test('body limit: a declared length is refused without waiting for the body', async (t) => {
    const socket = app.socket('POST /upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000\r\n\r\n');
    t.after(socket.destroy);
    assert.equal(await socket.status(), 413);
  });

  test('body limit: a chunked body is counted', async () => {
    answers(await app.send('POST', '/upload', {}, [bytes(500), bytes(500)]), 200, { bytes: 1000 });
    tooLarge(await app.send('POST', '/upload', {}, [bytes(600), bytes(600)]));
  });
});

describe('configuration', () => {
  test('the body limit is 16 MiB by default', async (t) => {
    const app = await fresh(t, 'limits', { BODY_LIMIT: 'default' });
    answers(await app.send('POST', '/upload', {}, bytes(16_777_216)), 200, { bytes: 16_777_216 });
    tooLarge(await app.send('POST', '/upload', { 'content-length': '16777217' }), 16_777_216);
  });

  test('CORS: a blank variable allows no origin', async (t) => {
    const app = await fresh(t, 'limits', { NETSCRIPT_CORS_ORIGINS: '  ' });
    assert.equal((await app.rpc('context', { origin: APP })).headers[ALLOW_ORIGIN], undefined);
  });

  test('CORS: explicit options replace the environment', async (t) => {
    const app = await fresh(t, 'limits', { CORS_MODE: 'explicit', NETSCRIPT_CORS_ORIGINS: APP });
    const origin = 'https://explicit.example';
    assert.equal((await app.get('/', { origin: APP })).headers[ALLOW_ORIGIN], undefined);
    const { headers } = await app.get('/', { origin });
    assert.deepEqual([headers[ALLOW_ORIGIN], headers['access-control-allow-credentials'], headers['access-control-expose-headers']], [origin, 'true', 'x-early,Retry-After,X-Request-ID,RateLimit,RateLimit-Policy']);
    const preflight = await app.send('OPTIONS', '/api/echo', { origin, 'access-control-request-method': 'POST', 'access-control-request-headers': 'x-other' });
    assert.deepEqual(listHeader(preflight, 'access-control-allow-methods'), ['get', 'post']);
    assert.deepEqual(listHeader(preflight, 'access-control-allow-headers'), ['authorization', 'content-type']);
    assert.equal(preflight.headers['access-control-max-age'], '600');
  });

  test('CORS: a bad entry, or a wildcard with credentials, stops start-up', async () => {
    for (const entry of [`${APP}/`, '*']) {
      await refusesToStart('limits', { NETSCRIPT_CORS_ORIGINS: entry }, 'NETSCRIPT_CORS_ORIGINS must contain comma-separated exact HTTP(S) origins');
    }
    await refusesToStart('limits', { CORS_MODE: 'wildcard-credentials' }, 'CORS wildcard origins cannot be combined with credentials');
  });
});

describe('failing health checks', () => {
  const cache = { name: 'cache', healthy: true };
  const store = { name: 'store', healthy: false, message: 'Check failed' };
  const cases = [
    ['degraded', 'one error is degraded, with its text hidden', 'degraded', [cache, store]],
    ['down', "no passing check is unhealthy, and a check's own message is shown", 'unhealthy', [{ name: 'cache', healthy: false, message: 'warming up' }, store]],
    ['hang', 'a hung check times out', 'degraded', [cache, { ...store, message: 'Check timed out' }]],
  ];
  for (const [HEALTH, title, status, checks] of cases) {
    test(title, async (t) => {
      const app = await fresh(t, 'limits', { HEALTH });
      const health = await app.get('/health');
      assert.deepEqual([health.status, health.body.status, checksOf(health)], [503, status, checks]);
      answers(await app.get('/health/ready'), 503, { ready: false });
      answers(await app.get('/health/live'), 200, { status: 'ok' });
    });
  }
});

// The default window ends in 2096, so only the test that sets its own can meet a boundary.
describe('rate limit', () => {
  test('routes share one quota, and Retry-After counts to the epoch-aligned end', async (t) => {
    const app = await fresh(t, 'limits', { NETSCRIPT_CORS_ORIGINS: APP });
    ran(await app.get('/api/limited'), 'limited');
    ran(await app.rpc('limited'), 'limited');
    ran(await app.send('PUT', '/burst/a/b'), 'burst');
    const left = () => Math.ceil((4e12 - Date.now()) / 1000);
    const most = left();
    const response = await app.rpc('limited', { origin: APP });
    rateLimited(response);
    assert.match(response.headers['retry-after'], /^\d+$/);
    assert.ok(left() <= response.headers['retry-after'] && response.headers['retry-after'] <= most);
    assert.equal(response.headers[ALLOW_ORIGIN], APP);
    assert.deepEqual(await app.runs(), ['limited', 'limited', 'burst']);
  });

  test('each call in a batch takes its own slot', async (t) => {
    const app = await fresh(t, 'limits');
    const statuses = [];
    const client = createORPCClient(new RPCLink({
      url: `${app.url}/api/rpc`,
      plugins: [new BatchLinkPlugin({ groups: [{ condition: () => true, context: {} }] })],
      fetch: (request, init) => fetch(request, init).then((response) => (statuses.push(response.status), response)),
    }));
    ran(await app.get('/burst'), 'burst');
    const calls = ['limited', 'limited', 'limited', 'limited', 'context'].map((name) => client[name]().then(() => 200, (error) => error.status));
    assert.deepEqual([(await Promise.all(calls)).sort(), statuses], [[200, 200, 200, 429, 429], [207]]);
    rateLimited(await app.rpc('limited'));
    assert.deepEqual((await app.runs()).sort(), ['burst', 'context', 'limited', 'limited']);
  });

  test('unselected paths, and health routes added earlier, are not limited', async (t) => {
    const app = await fresh(t, 'limits');
    assert.deepEqual(await burstFrom(app, null, null, null, null), [200, 200, 200, 429]);
    for (const [path, status] of [['/api/context', 200], ['/health/live', 200], ['/keyed', 200], ['/bursty', 404], ['/api/limited/x', 404]]) {
      assert.equal((await app.get(path)).status, status, path);
    }
  });

  test('the quota returns after Retry-After', async (t) => {
    const app = await fresh(t, 'limits', { RATE_WINDOW_MS: '2000' });
    const refusal = await eventually(async () => {
      const response = await app.get('/burst');
      return response.status === 429 && response;
    }, 'a 429');
    assert.match(refusal.headers['retry-after'], /^[12]$/);
    await sleep(refusal.headers['retry-after'] * 1000 + 50);
    ran(await app.get('/burst'), 'burst');
  });

  test('X-Forwarded-For is ignored by default', async (t) => {
    const app = await fresh(t, 'limits');
    assert.deepEqual(await burstFrom(app, '192.0.2.1', '192.0.2.2', '192.0.2.3', '192.0.2.4'), [200, 200, 200, 429]);
  });

  test('behind trusted proxies the client is the rightmost untrusted entry', async (t) => {
    const app = await fresh(t, 'limits', { TRUSTED_PROXIES: '127.0.0.1,10.0.0.2' });
    const statuses = await burstFrom(app, '192.0.2.1', '198.51.100.1, 192.0.2.1', '192.0.2.1,10.0.0.2', '198.51.100.2, 192.0.2.1, 10.0.0.2', '192.0.2.2', null);
    assert.deepEqual(statuses, [200, 200, 200, 429, 200, 200]);
  });

  test('junk left of the client is ignored, and junk right of it leaves the socket', async (t) => {
    const app = await fresh(t, 'limits', { TRUSTED_PROXIES: '127.0.0.1' });
    assert.deepEqual(await burstFrom(app, 'junk', '192.0.2.1, junk', '192.0.2.2,', null, 'junk, 192.0.2.1'), [200, 200, 200, 429, 200]);
  });

  test('IPv6 clients share a /64; IPv4-mapped ones count as IPv4', async (t) => {
    const app = await fresh(t, 'limits', { TRUSTED_PROXIES: '127.0.0.1' });
    assert.deepEqual(await burstFrom(app, '2001:db8::1', '2001:db8::2', '2001:db8::ffff:0:0:3', '2001:db8::4', '2001:db8:0:1::1'), [200, 200, 200, 429, 200]);
    assert.deepEqual(await burstFrom(app, '192.0.2.1', '::ffff:192.0.2.1', '192.0.2.1', '::ffff:192.0.2.1', '::ffff:192.0.2.2'), [200, 200, 200, 429, 200]);
  });

  test('a custom key picks the bucket, and a full store refuses only new keys', async (t) => {
    const app = await fresh(t, 'limits');
    const statuses = [];
    for (const tenant of 'aaabcdba') statuses.push((await app.get('/keyed', { 'x-tenant': tenant })).status);
    assert.deepEqual(statuses, [200, 200, 429, 200, 200, 429, 200, 429]);
  });
});

describe('lifecycle', () => {
  const hookLines = (app) => app.output().match(/^(startup|shutdown) (one|two).*$/gm);
  const ALL_HOOKS = ['startup one', 'startup two', 'shutdown two signal', 'shutdown one signal'];

  /** Sends SIGTERM while a call of `ms` is in flight. */
  async function terminateDuring(app, ms) {
    const call = app.post('/api/slow', {}, { ms }).catch((error) => error);
    await eventually(async () => (await app.runs()).includes('slow'), 'the slow call starting');
    app.child.kill('SIGTERM');
    return { call };
  }

  test('a started POST procedure runs to its end after its client has gone', async (t) => {
    const app = await fresh(t, 'limits');
    const sockets = [['/api/slow', '{"ms":1000}'], ['/api/rpc/slow', '{"json":{"ms":1001}}']].map(([path, body]) =>
      app.socket(`POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`));
    await eventually(async () => (await app.runs()).length === 2, 'both calls starting');
    for (const socket of sockets) socket.destroy();
    assert.doesNotMatch(app.output(), /slow done/);
    await app.logged('slow done 1000');
    await app.logged('slow done 1001');
  });

  test('a failing startup hook stops start-up', async () => {
    assert.doesNotMatch(await refusesToStart('limits', { STARTUP: 'fail' }, 'startup hook failed'), /^startup two/m);
  });

  test('SIGTERM lets a call finish, then runs the shutdown hooks in reverse', async (t) => {
    const app = await fresh(t, 'limits');
    const { call } = await terminateDuring(app, 2000);
    ran(await call, 'slow');
    assert.deepEqual(await app.exited, [0, null]);
    assert.deepEqual(hookLines(app), ALL_HOOKS);
    assert.match(app.output(), /slow done 2000[^]*shutdown two/);
  });

  test('no new connection is served while draining', async (t) => {
    const app = await fresh(t, 'limits');
    await terminateDuring(app, 600_000);
    await eventually(() => app.get('/health/live').then(() => false, () => true), 'a refusal');
    assert.equal(app.child.exitCode, null);
  });

  test('a call that outlasts the drain budget is cut off, and the hooks still run', SOONER_THAN_THE_DEFAULTS, async (t) => {
    const app = await fresh(t, 'limits', { DRAIN_TIMEOUT_MS: '300' });
    const { call } = await terminateDuring(app, 60_000);
    await app.exited;
    assert.notEqual((await call).status, 200);
    assert.deepEqual(hookLines(app), ALL_HOOKS);
  });

  test('a stalled request head or body is closed', SOONER_THAN_THE_DEFAULTS, async (t) => {
    const app = await fresh(t, 'limits', { READ_TIMEOUT_MS: '500' });
    const head = app.socket('GET /health/live HTTP/1.1\r\nHost: local');
    const body = app.socket('POST /upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nabc');
    await Promise.all([head.closed, body.closed]);
    assert.deepEqual(await app.runs(), []);
  });
});
