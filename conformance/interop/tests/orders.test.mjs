// The orders example as a program. Its API is tested in examples/orders/tests.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { Validator } from '@seriousme/openapi-schema-validator';
import { emptyFolder, ORDERS, startOrders } from '../lib/orders.mjs';

const shell = (line, env) => execFileSync('sh', ['-c', line], { encoding: 'utf8', stdio: 'pipe', env: { PATH: process.env.PATH, ...env } });

test('the printed curl line, run twice, places one order', async (t) => {
  const orders = await startOrders(t);
  assert.match(orders.docs, /^http:\/\/127\.0\.0\.1:\d+\/api\/docs$/);
  const [first, second] = [shell(orders.curl), shell(orders.curl)];
  assert.match(first, /^HTTP\/1.1 201/);
  assert.doesNotMatch(first, /^idempotent-replayed/im);
  assert.match(second, /^HTTP\/1.1 201.*^idempotent-replayed: true/ims);
  assert.equal((await orders.call('GET', '/orders')).orders.length, 1);
});

test('orders and keys outlive a restart, and a given token is never printed', async (t) => {
  const [folder, env] = [emptyFolder(t), { ORDERS_TOKEN: 'chosen-by-the-operator' }];
  const first = await startOrders(t, env, folder);
  shell(first.curl, env);
  assert.equal(await first.stop(), 0);
  assert.ok(!first.output().includes(env.ORDERS_TOKEN));

  const second = await startOrders(t, { ...env, PORT: first.port }, folder);
  assert.match(shell(first.curl, env), /^idempotent-replayed: true/im);
  assert.equal((await second.call('GET', '/orders')).orders.length, 1);
});

test('a stream on one replica has the orders of both', async (t) => {
  const [folder, env] = [emptyFolder(t), { ORDERS_TOKEN: 'one-token-for-both' }];
  const replicas = [await startOrders(t, env, folder), await startOrders(t, env, folder)];
  const link = new RPCLink({ url: `${replicas[0].origin}/api/rpc`, headers: { authorization: `Bearer ${env.ORDERS_TOKEN}` } });
  const updates = await createORPCClient(link).v1.orders.watch();
  const quantities = [1, 2, 3, 4, 5, 6];
  for (const quantity of quantities) await replicas[quantity % 2].call('POST', '/orders', { item: 'Tea', quantity });
  for (const quantity of quantities) assert.equal((await updates.next()).value.quantity, quantity);
  await updates.return();
});

test('each start makes another token', async (t) => {
  assert.notEqual((await startOrders(t)).token, (await startOrders(t)).token);
});

test('printing the contract makes no database', async (t) => {
  const cwd = emptyFolder(t);
  const print = (flag) => execFileSync(ORDERS, [flag], { cwd, encoding: 'utf8' });
  assert.match(print('--typescript'), /export const contract/);
  assert.deepEqual(await new Validator().validate(JSON.parse(print('--openapi'))), { valid: true });
  assert.deepEqual(readdirSync(cwd), []);
});

test('a mistake in starting it is named', (t) => {
  for (const [args, env, message] of [
    [['--serve'], {}, /Unknown argument "--serve"/],
    [[], { PORT: 'many' }, /PORT must be a number/],
    [[], { PORT: '0', ORDERS_DATABASE_URL: 'sqlite:no/such/folder.db' }, /ORDERS_DATABASE_URL/],
  ]) {
    const { status, stderr } = spawnSync(ORDERS, args, { cwd: emptyFolder(t), env, encoding: 'utf8', timeout: 60_000 });
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});
