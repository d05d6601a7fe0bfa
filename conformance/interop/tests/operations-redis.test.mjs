// Rate limits on a real Redis.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answers, fresh, rateLimited, refusesToStart } from '../lib/guards.mjs';
import { REDIS_PASSWORD, redis } from '../lib/operations.mjs';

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

test('neither a wrong password nor a malformed URL is shown', async (t) => {
  const store = await redis(t);
  const server = await fresh(t, 'operations', { REDIS_URL: store.url.replace(REDIS_PASSWORD, 'wrong-hunter2') });
  answers(await server.rpc('limited'), 500, FAILED);
  await server.logged('Redis failed');
  const refusal = await refusesToStart('operations', { REDIS_URL: 'redis//:hunter2@' }, 'The Redis URL must be');
  assert.ok(!(server.output() + refusal).includes('hunter2'));
});
