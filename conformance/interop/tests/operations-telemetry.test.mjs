// What an OTLP receiver gets.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import { bearer, fresh, refusesToStart, within } from '../lib/guards.mjs';
import { callTool, WITH_MCP } from '../lib/mcp.mjs';
import { NO_CA_CERTIFICATES, collector, listen } from '../lib/operations.mjs';
import { openSocket } from '../lib/socket.mjs';

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const traced = (flags = '01') => ({ traceparent: `00-${TRACE}-${PARENT}-${flags}`, tracestate: 'vendor=1' });
const [SERVER_KIND, ERROR_STATUS] = [2, 2];
const includes = (actual, expected) => assert.deepEqual(actual, { ...actual, ...expected });

/** Only the flush at shutdown can deliver what `act` causes. */
async function exported(t, env, act) {
  const otlp = await collector(t);
  const server = await fresh(t, 'operations', { ...otlp.env, OTEL_BSP_SCHEDULE_DELAY: '600000', ...env });
  await act(server);
  server.child.kill('SIGTERM');
  assert.deepEqual(await server.exited, [0, null]);
  return { ...otlp, log: server.output(), span: (name) => otlp.spans().find((span) => span.name === name) };
}

test("a request is one server span under the caller's, whatever the log level", async (t) => {
  const otlp = await exported(t, { NETSCRIPT_LOG_LEVEL: 'error' }, (server) => server.get('/api/text/3?page=a%26b&apiKey=k', traced()));
  const [span, ...others] = otlp.spans().filter(({ traceId }) => traceId === TRACE);
  assert.deepEqual(others, []);
  includes(span, { name: 'GET /api/text/{amount}', kind: SERVER_KIND, parentSpanId: PARENT, traceState: 'vendor=1' });
  assert.equal(span.resource['service.name'], 'operations');
  assert.deepEqual(span.events.map(({ name }) => name), ['rpc.procedure.start', 'rpc.procedure.success']);
  includes(span.attributes, {
    'http.request.method': 'GET',
    'http.route': '/api/text/{amount}',
    'http.response.status_code': '200',
    'url.path': '/api/text/3',
    'url.query': 'page=a%26b&apiKey=[REDACTED]',
    'url.scheme': 'http',
    'client.address': '127.0.0.1',
    'netscript.http.service': 'operations',
    'netscript.http.method': 'GET',
    'netscript.http.status_code': '200',
    'netscript.rpc.transport': 'orpc',
    'netscript.rpc.procedure': 'text',
    'rpc.service': 'operations',
    'rpc.system': 'orpc',
    'rpc.method': 'text',
  });
});

test("a call on a socket is a server span under its caller's, as a request is", async (t) => {
  const otlp = await exported(t, {}, async ({ url }) => (await openSocket(url)).link({ headers: traced() }).text({ amount: 3 }));
  const [span, ...others] = otlp.spans().filter(({ traceId }) => traceId === TRACE);
  assert.deepEqual(others, []);
  includes(span, { name: 'POST /api/rpc/text', kind: SERVER_KIND, parentSpanId: PARENT });
  includes(span.attributes, { 'http.response.status_code': '200', 'client.address': '127.0.0.1', 'rpc.method': 'text' });
});

test("the call of a tool is a span of MCP, under its request's", async (t) => {
  const otlp = await exported(t, WITH_MCP, (server) => callTool(server, 'text', { ...traced(), ...bearer('static-token') }, { amount: 3 }));
  includes(otlp.span('text'), { traceId: TRACE, parentSpanId: otlp.span('POST /api/mcp').spanId });
  includes(otlp.span('text').attributes, { 'rpc.system': 'jsonrpc', 'netscript.rpc.transport': 'mcp', 'gen_ai.tool.name': 'text' });
});

test('failures are marked, and no value, credential or hidden cause leaves', async (t) => {
  const input = Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`password${n}`, 'hunter2']));
  const env = { NETSCRIPT_DEBUG: '1', NETSCRIPT_LOG_LEVEL: 'trace', OTEL_EXPORTER_OTLP_HEADERS: 'x-api-key=hunter2' };
  const otlp = await exported(t, env, async (server) => {
    await server.rpc('crash', traced());
    await server.rpc('echo', { cookie: 'sid=hunter2' }, input);
    await server.get(`/api/rpc/whoami?data=${encodeURIComponent('{"json":{"token":"hunter2"}}')}`, bearer('static-token'));
    await server.get('/api/whoami?access_token=hunter2', bearer('hunter2'));
    await server.send('BREW', '/no/such/path');
  });
  const crash = otlp.span('POST /api/rpc/crash');
  includes(crash.status, { code: ERROR_STATUS, message: crash.attributes['rpc.error.message'] });
  assert.equal(crash.events.at(-1).name, 'rpc.procedure.error');
  includes(crash.attributes, { 'rpc.error.code': 'INTERNAL_SERVER_ERROR', 'rpc.error.status': '500' });
  assert.equal(otlp.span('POST /api/rpc/echo').attributes['rpc.input_keys'], Object.keys(input).slice(0, 20).join(','));
  assert.notEqual(otlp.span('GET /api/whoami').status.code, ERROR_STATUS);
  assert.equal(otlp.span('HTTP').attributes['http.request.method'], '_OTHER');
  assert.match(otlp.log, new RegExp(`a hidden cause.*"traceId":"${TRACE}"`));
  assert.equal(otlp.received[0].headers['x-api-key'], 'hunter2');
  assert.doesNotMatch(otlp.received.map(({ body }) => body).join(), /hunter2|static-token|hidden cause/);
  assert.doesNotMatch(otlp.log, /hunter2|static-token/);
});

test('each item of a batch has a span of its own', async (t) => {
  const otlp = await exported(t, {}, ({ url }) => {
    const plugins = [new BatchLinkPlugin({ groups: [{ condition: () => true, context: {} }] })];
    const client = createORPCClient(new RPCLink({ url: `${url}/api/rpc`, plugins }));
    return Promise.allSettled([client.echo({ a: 1 }), client.crash()]);
  });
  const batch = otlp.span('POST /api/rpc/__batch__');
  assert.equal(batch.attributes['rpc.method'], undefined);
  for (const name of ['echo', 'crash']) includes(otlp.span(name), { traceId: batch.traceId, parentSpanId: batch.spanId });
  assert.equal(otlp.span('crash').status.code, ERROR_STATUS);
});

test("what a call causes continues from its own span, or from the caller's if none is recorded", async (t) => {
  let onward;
  const otlp = await exported(t, {}, async (server) => (onward = (await server.get('/api/onward', traced())).body));
  assert.deepEqual(onward, [`00-${TRACE}-${otlp.span('GET /api/onward').spanId}-01`, 'vendor=1']);
  const untraced = await fresh(t, 'operations');
  assert.deepEqual((await untraced.get('/api/onward', traced())).body, Object.values(traced()));
});

test('requests are counted by procedure, sampled or not, and a bad traceparent starts a new trace', async (t) => {
  const otlp = await exported(t, { OTEL_SERVICE_NAME: 'renamed' }, async (server) => {
    await server.get('/api/text/1', traced('00'));
    await server.get('/api/text/2', { traceparent: `00-${TRACE}-${'0'.repeat(16)}-01` });
    await server.get('/api/whoami');
  });
  const spans = otlp.spans().filter(({ name }) => name === 'GET /api/text/{amount}');
  assert.deepEqual(spans.map((span) => [span.traceId === TRACE, span.parentSpanId, span.resource['service.name']]), [[false, '', 'renamed']]);
  const point = (metric, procedure) => otlp.points(metric).find(({ attributes }) => attributes['netscript.rpc.procedure'] === procedure);
  assert.equal(Number(point('netscript.rpc.calls', 'text').asInt), 2);
  assert.equal(Number(point('netscript.rpc.duration', 'text').count), 2);
  assert.equal(Number(point('http.server.request.duration', 'text').count), 2);
  assert.equal(point('http.server.request.duration', 'whoami').attributes['http.response.status_code'], '401');
});

test('the variables choose the encoding and the signals', async (t) => {
  const sent = async (env) => (await exported(t, env, (server) => server.get('/health', traced()))).received;
  const [spans, ...others] = await sent({ OTEL_EXPORTER_OTLP_PROTOCOL: '', OTEL_METRICS_EXPORTER: 'none' });
  assert.deepEqual([spans.path, spans.headers['content-type'], others], ['/v1/traces', 'application/x-protobuf', []]);
  assert.ok(spans.body.includes(Buffer.from(PARENT, 'hex')));
  assert.deepEqual((await sent({ OTEL_TRACES_EXPORTER: 'none' })).map(({ path }) => path), ['/v1/metrics']);
  assert.deepEqual(await sent({ OTEL_SDK_DISABLED: 'true' }), []);

  await refusesToStart('operations', { OTEL_EXPORTER_OTLP_ENDPOINT: 'not a URL' }, 'OTEL_EXPORTER_OTLP_ENDPOINT must be');
});

test('what is not supported is warned of, and the rest is used', async (t) => {
  const env = { OTEL_METRICS_EXPORTER: 'prometheus', OTEL_TRACES_EXPORTER: 'otlp,console', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
  const { received, log } = await exported(t, env, (server) => server.get('/health'));
  assert.deepEqual(received.map(({ path, headers }) => [path, headers['content-type']]), [['/v1/traces', 'application/x-protobuf']]);
  for (const word of ['prometheus', 'console', 'grpc']) assert.match(log, new RegExp(`"WARN".*\`${word}\` is not supported`));
});

test('a 400 is no error of the server span, and cleartext export needs no CA certificates', async (t) => {
  const otlp = await exported(t, NO_CA_CERTIFICATES, (server) => server.get('/api/text/many'));
  const span = otlp.span('GET /api/text/{amount}');
  includes(span.attributes, { 'http.response.status_code': '400', 'rpc.error.code': 'BAD_REQUEST' });
  assert.notEqual(span.status.code, ERROR_STATUS);
  assert.match(otlp.received[0].headers['user-agent'], /./);
});

test('Prometheus and OTLP get the same calls and pools, side by side', async (t) => {
  let scraped;
  const otlp = await exported(t, { METRICS: 'true', DATABASES: 'main' }, async (server) => {
    for (const _ of 'ab') await server.get('/api/text/1');
    scraped = await (await fetch(`${server.url}/metrics`)).text();
  });
  assert.match(scraped, /^netscript_rpc_calls_total\{.*procedure="text".*\} 2$/m);
  assert.match(scraped, /^db_client_connection_count\{.*state="used".*\} 2$/m);
  assert.deepEqual(otlp.points('netscript.rpc.calls').map(({ asInt }) => Number(asInt)), [2]);
  const connections = otlp.points('db.client.connection.count').map(({ asInt, attributes }) => [attributes['db.client.connection.state'], Number(asInt)]);
  assert.deepEqual(Object.fromEntries(connections), { idle: 1, used: 2 });
});

test('saturation is counted', async (t) => {
  const otlp = await exported(t, { MEMORY_BUDGET: '1048576' }, async (server) => {
    for (const _ of 'ab') assert.equal((await server.post('/api/echo', {}, 'x'.repeat(1_000_000))).status, 503);
  });
  assert.deepEqual(otlp.points('netscript.saturations').map(({ asInt, attributes }) => [Number(asInt), ...Object.values(attributes)]), [[2, 'memory']]);
});

test('an endpoint may have space around it, and that of one signal is used as it is', async (t) => {
  const { env, received } = await collector(t);
  const url = env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const endpoints = { OTEL_EXPORTER_OTLP_ENDPOINT: ` ${url}/base/\r`, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ` ${url}/spans` };
  await exported(t, { ...endpoints, OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip' }, (server) => server.get('/health'));
  const sent = received.map(({ path, body }) => [path, ...Object.keys(JSON.parse(gunzipSync(body)))]);
  assert.deepEqual(sent.sort(), [['/base/v1/metrics', 'resourceMetrics'], ['/spans', 'resourceSpans']]);
});

test('a receiver that never answers holds up neither requests nor the exit', async (t) => {
  const { url } = await listen(t, () => {});
  const server = await fresh(t, 'operations', { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' });
  assert.equal((await server.get('/api/text/1')).status, 200);
  server.child.kill('SIGTERM');
  assert.deepEqual(await within(15_000, server.exited, 'the exit'), [0, null]);
  assert.match(server.output(), /Telemetry was not flushed in time/);
});
