// Behind nginx, in a cluster, and short of file descriptors.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { get } from 'node:http';
import http2 from 'node:http2';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, fresh } from '../lib/guards.mjs';
import { file } from '../lib/operations.mjs';
import { freePort } from '../lib/server.mjs';
import { openSocket } from '../lib/socket.mjs';

const LINUX = { skip: process.platform !== 'linux' };
const PROBE = 'GET /health/live HTTP/1.1\r\nHost: h\r\n\r\n';

/** Runs the configuration that the manual shows, in front of `server`, and gives its URL. */
async function nginx(t, server, more = '') {
  const port = await freePort();
  const manual = readFileSync(new URL('../../../docs/deployment.md', import.meta.url), 'utf8');
  const site = manual.match(/```nginx\n([^`]*)/)[1].replace('listen 80;', `listen 127.0.0.1:${port}; ${more}`).replace('orders:3000', `127.0.0.1:${server.port}`);
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${file('')}.d;`).join(' ');
  const whole = `daemon off; master_process off; pid ${file('')}; events {} http { access_log off; ${folders} ${site} }`;
  const child = spawn('nginx', ['-e', 'stderr', '-c', file(whole)], { stdio: ['ignore', 'ignore', 'inherit'] });
  t.after(() => child.kill('SIGKILL'));
  const url = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${url}/health/live`).then(({ ok }) => ok, () => false), 'nginx starts');
  return url;
}

test("nginx's idle connections outlive the timeout for a head, so no POST meets a closing one", async (t) => {
  const url = await nginx(t, await fresh(t, 'operations', { TIMEOUT_MS: '200' }));
  const post = async () => (await fetch(`${url}/api/slow/0`, { method: 'POST' })).status;
  const client = async (pause) => {
    for (let n = 0; n < 10; n++, await sleep(pause)) assert.equal(await post(), 200);
  };
  await Promise.all(Array.from({ length: 20 }, (_, n) => client(190 + n)));
});

test("a socket of the service's own page passes nginx", async (t) => {
  const manual = readFileSync(new URL('../../../docs/websocket.md', import.meta.url), 'utf8');
  const url = await nginx(t, await fresh(t, 'operations'), manual.match(/```nginx\n([^`]*)/)[1]);
  assert.equal(await (await openSocket(url, { origin: url })).link().echo(1), 1);
});

test('events and large bodies pass nginx', async (t) => {
  const url = await nginx(t, await fresh(t, 'operations'));
  const events = (await fetch(`${url}/api/silence`)).body.getReader();
  assert.match(Buffer.from((await events.read()).value).toString(), /^:/);
  await events.cancel();
  const body = JSON.stringify('x'.repeat(2_000_000));
  assert.equal(await (await fetch(`${url}/api/echo`, { method: 'POST', headers: { 'content-type': 'application/json' }, body })).text(), body);
});

test('behind a trusted nginx, a client cannot choose its address', async (t) => {
  const server = await fresh(t, 'limits', { TRUSTED_PROXIES: '127.0.0.1' });
  const { port } = new URL(await nginx(t, server));
  const statusFrom = async (localAddress, lie) => {
    const request = get({ host: '127.0.0.1', port, path: '/burst', localAddress, agent: false, headers: { 'x-forwarded-for': lie } });
    return (await once(request, 'response'))[0].resume().statusCode;
  };
  const statuses = [];
  for (const lie of ['junk', '192.0.2.1', '192.0.2.2:80', '127.0.0.1']) statuses.push(await statusFrom('127.0.0.2', lie));
  assert.deepEqual([...statuses, await statusFrom('127.0.0.3', '127.0.0.2')], [200, 200, 200, 429, 200]);
});

test('in Kubernetes SIGTERM fails readiness first, and new connections are still served', async (t) => {
  const server = await fresh(t, 'operations', { KUBERNETES_SERVICE_HOST: '10.0.0.1' });
  server.child.kill('SIGTERM');
  await server.logged('still serving', '5s');
  const statuses = await Promise.all([server.get('/health/ready'), server.get('/health/live'), server.rpc('echo', {}, 1)]);
  assert.deepEqual(statuses.map(({ status }) => status), [503, 200, 200]);
  assert.deepEqual(await server.exited, [0, null]);

  const elsewhere = await fresh(t, 'operations', { KUBERNETES_SERVICE_HOST: '' });
  elsewhere.child.kill('SIGTERM');
  assert.deepEqual(await elsewhere.exited, [0, null]);
  assert.doesNotMatch(elsewhere.output(), /still serving/);
});

test('cleartext HTTP/2 is served on the same port', async (t) => {
  const server = await fresh(t, 'operations');
  const session = http2.connect(server.url).on('error', () => {});
  t.after(() => session.destroy());
  const stream = session.request({ ':method': 'POST', ':path': '/api/echo' }).end('[1]');
  assert.equal(Buffer.concat(await stream.toArray()).toString(), '[1]');
});

const hasIpv6 = Object.values(networkInterfaces()).flat().some(({ address }) => address === '::1');

test('NETSCRIPT_HOSTNAME=:: serves both families', { skip: !hasIpv6 }, async (t) => {
  const { port } = await fresh(t, 'operations', { NETSCRIPT_HOSTNAME: '::' });
  for (const host of ['127.0.0.1', '[::1]']) assert.equal((await fetch(`http://${host}:${port}/health/live`)).status, 200);
});

/** Opens connections one by one, each of which makes a request and then stays. */
async function idlers(t, server, count) {
  const all = [];
  t.after(() => all.forEach((socket) => socket.destroy()));
  while (all.length < count) {
    const socket = connect(server.port, '127.0.0.1').on('error', () => {});
    socket.write(PROBE);
    await once(socket, 'data');
    all.push(socket);
  }
  return all;
}

test('a soft limit on open files is raised', LINUX, async (t) => {
  const server = await fresh(t, 'operations', { WRAPPER: 'prlimit --nofile=128:1024' });
  assert.equal((await idlers(t, server, 300)).filter(({ closed }) => closed).length, 0);
});

test('at the hard limit the longest idle give way, and descriptors stay in reserve', LINUX, async (t) => {
  const server = await fresh(t, 'operations', { WRAPPER: 'prlimit --nofile=256:256' });
  const busy = server.socket('GET /api/silence HTTP/1.1\r\nHost: h\r\n\r\n');
  await busy.status();
  const idle = await idlers(t, server, 400);
  assert.equal((await server.get('/health/live')).status, 200);
  assert.ok(readdirSync(`/proc/${server.child.pid}/fd`).length < 220);
  assert.ok(idle.slice(0, 200).every(({ closed }) => closed) && !idle.slice(-100).some(({ closed }) => closed));
  assert.equal(await Promise.race([busy.closed, 'open']), 'open');
  await server.logged('The service is saturated', 'connections');
});

test('when every connection is busy, probes are still served and the rest are told to come back', LINUX, async (t) => {
  const server = await fresh(t, 'operations', { WRAPPER: 'prlimit --nofile=256:256' });
  const streams = [];
  while (streams.length < 230) await streams[streams.push(server.socket('GET /api/silence HTTP/1.1\r\nHost: h\r\n\r\n')) - 1].status();
  const [probe, call] = [await server.get('/health/live'), await server.rpc('echo', {}, 1)];
  assert.deepEqual([probe.status, call.status, call.headers['retry-after']], [200, 503, '1']);
  streams.forEach((stream) => stream.destroy());
  await eventually(async () => (await server.rpc('echo', {}, 1)).status === 200, 'calls are served again');
});

test('HTTP/2 streams count against the memory budget, and unread or unfinished ones give way', async (t) => {
  const unread = (session) => session.request({ ':path': '/api/text/200000' }).pause();
  function unfinished(session) {
    const stream = session.request({ ':method': 'POST', ':path': '/api/echo' });
    stream.write('"a');
    return stream;
  }
  for (const open of [unread, unfinished]) {
    const server = await fresh(t, 'operations', { MEMORY_BUDGET: String(4 << 20) });
    const session = http2.connect(server.url).on('error', () => {});
    t.after(() => session.destroy());
    const statuses = [];
    for (let n = 0; n < 150; n++) open(session).on('error', () => {}).on('response', (headers) => statuses.push(headers[':status']));
    await eventually(() => statuses.includes(503), 'a refusal');
    await eventually(async () => (await server.post('/api/echo', {}, 'x'.repeat(300_000))).status === 200, 'room for a healthy call');
  }
});
