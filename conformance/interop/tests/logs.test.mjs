// The service's own log output, on the profile `wire`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, fresh } from '../lib/guards.mjs';

const linesOf = (server) => server.output().split('\n').slice(0, -1).map((line) => JSON.parse(line));
const requestsIn = (server) => linesOf(server).filter(({ message }) => message === 'HTTP request completed');

test('a quiet service writes its line by itself, as one flat JSON object whatever the request holds', async (t) => {
  const server = await fresh(t, 'wire');
  await server.get('/a%22%0A?q=%7B%22&token=t', { 'x-request-id': '"{' });
  const { time, duration, ...line } = await eventually(() => requestsIn(server)[0], 'the line');
  assert.ok(new Date(time).toISOString() === time && duration >= 0);
  assert.deepEqual(line, {
    level: 'WARN',
    message: 'HTTP request completed',
    requestId: '"{',
    method: 'GET',
    path: '/a"\n',
    query: { q: '{"', token: '[REDACTED]' },
    status: 404,
  });
});

test('while the log is blocked requests go on, and each line is either written or counted', async (t) => {
  const server = await fresh(t, 'wire');
  const requests = 400;
  server.child.stdout.pause();
  for (let n = 0; n < requests; n++) assert.equal((await server.get(`/${'x'.repeat(60_000)}`)).status, 404);
  server.child.stdout.resume();
  await eventually(() => server.output().includes('Log lines were dropped'), 'the count');
  server.child.kill('SIGTERM');
  await server.exited;
  const dropped = linesOf(server).reduce((sum, line) => sum + (line.dropped ?? 0), 0);
  assert.ok(dropped > 0);
  assert.equal(requestsIn(server).length + dropped, requests);
});

test('a panic is a line of the log, so a blocked pipe freezes neither requests nor the exit', async (t) => {
  const server = await fresh(t, 'wire', { RUST_BACKTRACE: '0' });
  const panic = async () => assert.equal((await server.rpc('fail', {}, { kind: 'panic' })).status, 500);
  await panic();
  await server.logged('"ERROR"', 'panic', 'system.rs');
  assert.ok(linesOf(server).length > 0);

  for (const pipe of [server.child.stdout, server.child.stderr]) pipe.pause();
  for (let n = 0; n < 2000; n++) await panic();
  server.child.kill('SIGTERM');
  await eventually(() => server.child.exitCode === 0, 'the exit');
  for (const pipe of [server.child.stdout, server.child.stderr]) pipe.resume();
});
