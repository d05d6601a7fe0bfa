// The database start-up check, and the accept loop.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fresh } from '../lib/guards.mjs';
import { listen, redis } from '../lib/operations.mjs';
import { freePort } from '../lib/server.mjs';

const lines = (server, level) => server.output().trim().split('\n').map((line) => JSON.parse(line)).filter((line) => line.level === level);
const checks = async (server) => (await server.get('/health')).body.checks.map(({ name, healthy }) => [name, healthy]);

describe('the database start-up check', { concurrency: true }, () => {
  test("takes the provider's client, and disconnects it alone", async (t) => {
    const { port } = await listen(t);
    const env = { DATABASES: 'broken,postgres', DATABASE_PROVIDER: 'PostgreSQL', POSTGRESDB_HOST: '127.0.0.1', POSTGRESDB_PORT: String(port) };
    const server = await fresh(t, 'operations', env);
    await server.logged('Database connection verified', 'PostgreSQL', String(port));
    assert.deepEqual(await checks(server), [['database:postgres', true]]);
    server.child.kill('SIGTERM');
    await server.exited;
    assert.deepEqual(lines(server, 'INFO').filter(({ message }) => message === 'Disconnected').map(({ key }) => key), ['postgres']);
  });

  test('explains an unreachable port without the password, and starts regardless', async (t) => {
    const stopped = await redis(t);
    await stopped.stop();
    const { host } = new URL(stopped.url);
    const server = await fresh(t, 'operations', { DATABASES: 'broken', DB_PROVIDER: 'mysql', MYSQLDB_URI: `mysql://app:hunter2@${host}/shop` });
    await server.logged('Service listening');
    assert.equal(lines(server, 'WARN').length, 2);
    const [failure, ...others] = lines(server, 'ERROR');
    assert.deepEqual([failure.problem, others], ['the port is unreachable', []]);
    assert.ok(failure.settings.includes(`MYSQLDB_URI=mysql://app:***@${host}/shop, MYSQLDB_HOST=(not set)`));
    assert.match(failure.commands, /mysqladmin ping -h 127\.0\.0\.1/);
    assert.doesNotMatch(server.output(), /hunter2/);
  });

  test('believes a client that works, wherever the environment points', async (t) => {
    const server = await fresh(t, 'operations', { DATABASES: 'main', DB_PROVIDER: 'postgres', POSTGRESDB_PORT: String(await freePort()) });
    await server.logged('Service listening');
    assert.deepEqual([...lines(server, 'WARN'), ...lines(server, 'ERROR')], []);
  });

  test('runs only the query without a provider', async (t) => {
    const server = await fresh(t, 'operations', { DATABASES: 'broken,other' });
    await server.logged('ERROR', 'the query failed', 'no such role');
    assert.deepEqual(await checks(server), [['database:broken', false]]);
    assert.equal((await server.get('/health/ready')).status, 503);
  });

  test('is skipped for other providers', async (t) => {
    const server = await fresh(t, 'operations', { DATABASES: 'broken', DB_PROVIDER: 'sqlite' });
    await server.logged('Service listening');
    assert.doesNotMatch(server.output(), /Database/);
  });
});

test('without file descriptors the accept loop neither stops nor spins', { skip: process.platform !== 'linux' }, async (t) => {
  const server = await fresh(t, 'operations');
  const { pid } = server.child;
  execFileSync('prlimit', ['--pid', pid, '--nofile=40:40']);
  const busy = 'GET /api/silence HTTP/1.1\r\nHost: h\r\n\r\n';
  const sockets = Array.from({ length: 200 }, () => server.socket(busy));
  await server.logged('Connections cannot be accepted for now');

  // Hundredths of a second on a processor, which a busy machine does not add to.
  const ticks = () => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13).reduce((sum, n) => sum + Number(n), 0);
  const before = ticks();
  await sleep(2000);
  assert.ok(ticks() - before < 15, `${ticks() - before} ticks`);
  assert.equal(lines(server, 'ERROR').length, 1);

  sockets.forEach((socket) => socket.destroy());
  assert.equal((await server.get('/health')).status, 200);
});
