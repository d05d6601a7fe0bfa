// What is particular to a WebSocket, with the stock link. The rest is in `rpc` and `transports`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createORPCClient as createNextClient } from 'orpc-2-client';
import { RPCLink as NextLink } from 'orpc-2-client/websocket';
import { eventually, fresh, user, within } from '../lib/guards.mjs';
import { certificate } from '../lib/operations.mjs';
import { launch } from '../lib/server.mjs';
import { openSocket } from '../lib/socket.mjs';
import { assertHas, bytesOf, drain, failure, infoOf, pattern } from '../lib/wire.mjs';

const LINUX = { skip: process.platform !== 'linux' };

async function connect(t, profile, env) {
  const app = await fresh(t, profile, env);
  const socket = await openSocket(app.url);
  return { app, socket, rpc: socket.link({ headers: ({ context }) => context.headers ?? {} }) };
}

test('calls and streams interleave on one socket', async (t) => {
  const { rpc } = await connect(t, 'wire');
  const held = await Promise.all(Array.from({ length: 20 }, () => rpc.events.count({ to: 1, delayMs: 60_000 })));
  const arrivals = [];
  const wait = async (label, ms) => arrivals.push((await rpc.system.wait({ label, ms })).label);
  const counts = [1, 2, 3].map(async () => (await drain(await rpc.events.count({ to: 1000 }))).values.map(({ n }) => n));
  await Promise.all([wait('slow', 1000), wait('fast', 0)]);
  assert.deepEqual(arrivals, ['fast', 'slow']);
  for (const seen of await Promise.all(counts)) assert.deepEqual(seen, Array.from({ length: 1000 }, (_, n) => n + 1));
  await Promise.all(held.map((events) => events.return()));
});

test('a burst of more calls than a socket has open at once is all answered', async (t) => {
  const { rpc } = await connect(t, 'wire');
  const labels = Array.from({ length: 2000 }, (_, n) => String(n));
  assert.deepEqual(await Promise.all(labels.map(async (label) => (await rpc.system.wait({ label, ms: 20 })).label)), labels);
});

test('files of megabytes pass in both directions, and one over the limit costs only its call', async (t) => {
  const { rpc } = await connect(t, 'wire');
  const file = new File([pattern(5 << 20)], 'large.bin', { type: 'application/octet-stream' });
  assert.deepEqual(await rpc.files.store(file), await infoOf(file));
  assert.ok((await bytesOf(await rpc.files.download({ name: 'a.bin', size: 1_000_000 }))).equals(pattern(1_000_000)));
  const error = await failure(rpc.files.store(new File([Buffer.alloc(17 << 20)], 'huge.bin')));
  assertHas(error, { code: 'PAYLOAD_TOO_LARGE', status: 413, message: `Request body exceeds ${16 << 20} bytes` });
  assert.equal(await rpc.ping(), 'pong');
});

test('a stream as input is refused, and an unknown procedure is a 404', async (t) => {
  const { rpc } = await connect(t, 'wire');
  const input = (async function* () { yield 1; })();
  assertHas(await failure(rpc.echo.body(input)), { status: 400, message: 'An event stream cannot be an input' });
  assertHas(await failure(rpc.nope()), { code: 'NOT_FOUND', status: 404 });
});

test('a closed socket drops its streams', async (t) => {
  const { app, socket, rpc } = await connect(t, 'wire');
  const active = async () => (await app.rpc('events.active', {}, { watch: 'w' })).body;
  await rpc.events.count({ to: 1, delayMs: 60_000, watch: 'w' });
  assert.equal(await active(), 1);
  socket.websocket.close(4321);
  assert.deepEqual(await socket.closed, [4321, '']);
  await eventually(async () => await active() === 0, 'the stream is dropped');
});

test('a write outlives an abort, and the loss of its socket', async (t) => {
  const { app, socket, rpc } = await connect(t, 'limits');
  const controller = new AbortController();
  const calls = [rpc.slow({ ms: 501 }, { signal: controller.signal }), rpc.slow({ ms: 502 })];
  const outcomes = Promise.allSettled(calls);
  await eventually(async () => (await app.runs()).length === 2, 'both start');
  controller.abort();
  await calls[0].catch(() => {});
  socket.websocket.terminate();
  assert.deepEqual((await outcomes).map(({ reason }) => reason.name), ['AbortError', 'AbortError']);
  await Promise.all([app.logged('slow done 501'), app.logged('slow done 502')]);
});

test('shutdown lets a write finish, tells a stream to resume, refuses new calls, and then closes', async (t) => {
  const { app, socket, rpc } = await connect(t, 'operations');
  const idle = await openSocket(app.url);
  const [events, write] = [await rpc.silence(), rpc.slow({ amount: 1500 })];
  await app.logged('Slow call started');
  app.child.kill('SIGTERM');
  const leaving = { code: 'SERVICE_UNAVAILABLE', status: 503, message: 'The service is shutting down' };
  assertHas((await drain(events)).error, leaving);
  assertHas(await failure(rpc.echo(1)), leaving);
  assert.equal(await write, true);
  for (const { closed } of [socket, idle]) assert.deepEqual(await closed, [1001, leaving.message]);
  assert.deepEqual(await app.exited, [0, null]);
});

test('each call has its own caller and its own line in the log', async (t) => {
  const { app, rpc } = await connect(t, 'transports');
  const as = (name, id) => ({ context: { headers: { ...user(name), 'x-request-id': id } } });
  const [allowed, denied] = await Promise.all([rpc.write({}, as('writer', 'let-in')), failure(rpc.write({}, as('reader', 'kept-out')))]);
  assert.deepEqual([allowed.subject, denied.status, (await failure(rpc.write({}))).status], ['user:writer', 403, 401]);
  await app.logged('HTTP request completed', 'let-in', '/api/rpc/write', '200');
  await app.logged('HTTP request completed', 'kept-out', '/api/rpc/write', '403');
  await app.logged('auth decision deny', 'kept-out');
  assert.doesNotMatch(app.output(), /writer-token/);
});

test('a call cannot forge an identity or an address', async (t) => {
  const app = await fresh(t, 'transports');
  const link = async (headers) => (await openSocket(app.url, { headers })).link({ headers: ({ context }) => context });
  const forged = { context: { 'x-user': 'root', 'X-Roles': 'admin auditor' } };
  assert.equal((await failure((await link({})).audit({}, forged))).status, 401);
  const ann = await link({ 'x-user': 'ann' });
  assert.equal((await failure(ann.audit({}, forged))).message, 'authz.missing-role:admin');
  const statuses = [];
  for (const n of [1, 2, 3]) {
    statuses.push(await ann.byAddress({}, { context: { 'x-forwarded-for': `192.0.2.${n}` } }).then(() => 200, ({ status }) => status));
  }
  assert.deepEqual(statuses, [200, 200, 429]);
});

test('an oRPC 2 caller is told why it is turned away', async (t) => {
  const { websocket } = await openSocket((await fresh(t, 'wire')).url);
  const client = createNextClient(new NextLink({ connect: () => websocket }));
  await assert.rejects(client.ping(), /This service speaks oRPC 1, and the caller speaks oRPC 2/);
});

test('a socket works over TLS, where a page without TLS is not the service\'s own', async (t) => {
  const { cert, key } = certificate();
  const app = await launch('operations', { NETSCRIPT_TLS_CERT_FILE: cert, NETSCRIPT_TLS_KEY_FILE: key });
  t.after(() => app.stop());
  await eventually(() => app.output().includes('Service listening'), 'the start');
  const [url, ca, large] = [`https://127.0.0.1:${app.port}`, readFileSync(cert), 'x'.repeat(3_000_000)];
  assert.equal(await (await openSocket(url, { ca, origin: url })).link().echo(large), large);
  await assert.rejects(openSocket(url, { ca, origin: app.url }), /403/);
});

test('when descriptors run short, idle sockets give way and one with a stream stays', LINUX, async (t) => {
  const { app, rpc } = await connect(t, 'operations', { WRAPPER: 'prlimit --nofile=256:256' });
  await rpc.silence();
  const idle = [];
  while (idle.length < 300) idle.push(await openSocket(app.url));
  assert.equal((await within(15_000, idle[0].closed, 'the eviction'))[0], 1013);
  assert.equal((await app.rpc('echo', {}, 1)).status, 200);
  assert.equal(await rpc.echo(1), 1);
});
