// Rate limits on a real Redis.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { answers, eventually, fresh, rateLimited, refusesToStart } from '../lib/guards.mjs';
import { REDIS_PASSWORD, privateCa, redis } from '../lib/operations.mjs';

const LIMIT = 40;
const FAILED = { error: 'INTERNAL_ERROR', message: 'Internal server error' };

async function replicas(t) {
  const store = await redis(t);
  const env = { REDIS_URL: store.url, LIMIT: String(LIMIT), REDIS_TIMEOUT_MS: '10000' };
  const servers = await Promise.all([fresh(t, 'operations', env), fresh(t, 'operations', env)]);
  async function admitted(procedure, requests) {
    const responses = await Promise.all(Array.from({ length: requests }, (_, n) => servers[n % 2].rpc(procedure)));
    responses.filter(({ status }) => status !== 200).forEach(rateLimited);
    return responses.filter(({ status }) => status === 200).length;
  }
  return { store, admitted };
}

test('two processes admit exactly the limit between them', async (t) => {
  const { store, admitted } = await replicas(t);
  assert.equal(await admitted('limited', 200), LIMIT);
  const key = store.cli('KEYS', 'script:*');
  assert.equal(store.cli('GET', key), String(LIMIT));
  assert.ok(Number(store.cli('PTTL', key)) > 0);
});

test('with compare-and-set a burst can fall short, and no slot is lost or given twice', async (t) => {
  const { store, admitted } = await replicas(t);
  let total = await admitted('limitedByKv', 200);
  while (await admitted('limitedByKv', 1)) assert.ok(++total <= LIMIT);
  assert.equal(total, LIMIT);
  assert.ok(Number(store.cli('PTTL', store.cli('KEYS', '*'))) > 0);
});

test('only selected routes fail while Redis is away, and all recovers', async (t) => {
  const store = await redis(t);
  const server = await fresh(t, 'operations', { REDIS_URL: store.url, NETSCRIPT_LOG_LEVEL: 'trace' });
  async function expectWorking() {
    for (const name of ['limited', 'limitedByKv']) assert.equal((await server.rpc(name)).status, 200, server.output());
    assert.equal((await server.get('/health')).status, 200);
  }
  async function expectFailing() {
    for (const name of ['limited', 'limitedByKv']) answers(await server.rpc(name), 500, FAILED);
    assert.equal((await server.rpc('echo', {}, 1)).status, 200);
    const [{ name, healthy, message }] = (await server.get('/health')).body.checks;
    assert.deepEqual([name, healthy, message], ['kv', false, 'Check failed']);
  }
  await expectWorking();
  await store.stop();
  await expectFailing();
  assert.ok(await store.start());
  await expectWorking();

  store.signal('SIGSTOP');
  await expectFailing();
  await server.logged('Redis did not answer within 750ms');
  store.signal('SIGCONT');
  await expectWorking();

  // A restart between two requests goes unnoticed.
  await store.stop();
  assert.ok(await store.start());
  await expectWorking();
  assert.ok(!server.output().includes(REDIS_PASSWORD));
});

/** A way to `port` on which a new connection takes 40 ms, and whose open ones can go silent. */
async function distant(t, port) {
  const pairs = [];
  const relay = createServer(async (near) => {
    await sleep(40);
    const far = connect(port, '127.0.0.1').on('error', () => {});
    near.on('error', () => {}).pipe(far).pipe(near);
    pairs.push([near, far]);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  t.after(() => (relay.close(), pairs.flat().forEach((socket) => socket.destroy())));
  return { port: relay.address().port, silence: () => pairs.flat().forEach((socket) => socket.unpipe()) };
}

test('under steady traffic it recovers from a stall, and from connections that go silent', async (t) => {
  const store = await redis(t);
  const relay = await distant(t, store.port);
  const server = await fresh(t, 'operations', { REDIS_URL: store.url.replace(store.port, relay.port), LIMIT: '1000000', NETSCRIPT_LOG_LEVEL: 'off' });
  let lastStatus;
  const call = () => fetch(`${server.url}/api/limited`, { method: 'POST' }).then((response) => response.text().then(() => (lastStatus = response.status)));
  const traffic = setInterval(() => call().catch(() => {}), 2);
  t.after(() => clearInterval(traffic));
  const until = (status) => eventually(() => lastStatus === status, `a ${status}`);
  async function recover(what) {
    const since = performance.now();
    await until(200);
    t.diagnostic(`${what}: serving again after ${Math.round(performance.now() - since)} ms`);
  }
  await until(200);
  store.signal('SIGSTOP');
  await Promise.all([until(500), sleep(1500)]);
  store.signal('SIGCONT');
  await recover('a stall');
  relay.silence();
  await until(500);
  await recover('silence, from the first failure');
});

test('rediss:// works with a private CA, and only with it', async (t) => {
  const { url } = await redis(t, { isSecure: true });
  for (const [env, status] of [[{ SSL_CERT_FILE: privateCa('ca.pem') }, 200], [{}, 500]]) {
    const server = await fresh(t, 'operations', { REDIS_URL: url, REDIS_TIMEOUT_MS: '10000', ...env });
    assert.equal((await server.rpc('limited')).status, status, server.output());
  }
});

test('neither a wrong password nor a malformed URL is shown', async (t) => {
  const store = await redis(t);
  const server = await fresh(t, 'operations', { REDIS_URL: store.url.replace(REDIS_PASSWORD, 'wrong-hunter2') });
  answers(await server.rpc('limited'), 500, FAILED);
  await server.logged('Redis failed');
  const refusal = await refusesToStart('operations', { REDIS_URL: 'redis//:hunter2@' }, 'The Redis URL must be');
  assert.ok(!(server.output() + refusal).includes('hunter2'));
});
