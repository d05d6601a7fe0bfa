// HTTPS, with curl and with Node's HTTP/2 client.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import { promisify } from 'node:util';
import { eventually, refusesToStart, within } from '../lib/guards.mjs';
import { certificate, file } from '../lib/operations.mjs';
import { launch } from '../lib/server.mjs';

const { cert, key } = certificate();
const ca = readFileSync(cert);
const files = (cert, key) => ({ NETSCRIPT_TLS_CERT_FILE: cert, NETSCRIPT_TLS_KEY_FILE: key });
const SHORT = { TIMEOUT_MS: '1000', IDLE_TIMEOUT_MS: '1000' };
const PREFACE = Buffer.concat([Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), Buffer.from('000000040000000000', 'hex')]);

const closed = (stream, what) => within(15_000, new Promise((done) => stream.on('error', () => {}).on('close', done)), what);

async function secure(t, env) {
  const server = await launch('operations', { ...files(cert, key), ...env });
  t.after(() => server.stop());
  const logged = (text) => eventually(() => server.output().includes(text), text);
  await logged('Service listening');
  const url = `https://127.0.0.1:${server.port}`;
  const session = () => http2.connect(url, { ca }).on('error', () => {});
  const socket = (protocol) => tls.connect({ host: '127.0.0.1', port: server.port, ca, ALPNProtocols: [protocol] }).resume();
  return { ...server, url, logged, session, socket };
}

const post = (session, path) => session.request({ ':method': 'POST', ':path': path });

async function answer(stream) {
  const [headers] = await once(stream, 'response');
  return [headers[':status'], Buffer.concat(await stream.toArray()).toString()];
}

test('curl speaks HTTP/1.1 and HTTP/2, to a certificate saved on Windows', async (t) => {
  const saved = (path) => file(`\ufeff${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}`);
  const server = await secure(t, files(saved(cert), saved(key)));
  assert.ok(server.output().includes(`"origin":"${server.url}"`));
  const curl = async (...args) => (await promisify(execFile)('curl', ['-sS', '--noproxy', '*', '--cacert', cert, '-w', ' %{http_version}', ...args])).stdout;
  const large = JSON.stringify('x'.repeat(300_000));
  for (const version of ['1.1', '2']) {
    assert.equal(await curl(`--http${version}`, `${server.url}/api/host`), `"127.0.0.1:${server.port}" ${version}`);
    assert.equal(await curl(`--http${version}`, '--json', `@${file(large)}`, `${server.url}/api/echo`), `${large} ${version}`);
    assert.match(await curl(`--http${version}`, '--head', `${server.url}/health/live`), /content-length: 15/);
  }
  await assert.rejects(curl(`http://127.0.0.1:${server.port}/health`));
});

test('mistakes stop the start, and the key is never shown', async () => {
  const text = readFileSync(key, 'utf8');
  for (const [env, message] of [
    [files(cert, ''), 'must be set together'],
    [files(' ', key), 'must be set together'],
    [files(cert, text), 'The TLS key file cannot be read'],
    [files(key, key), 'at least one certificate'],
    [files(cert, file(text.replace('-----\n', ''))), 'with a private key'],
    [files(cert, certificate().key), 'does not belong'],
  ]) {
    assert.ok(!(await refusesToStart('operations', env, message)).includes(text.split('\n')[2]));
  }
});

test('a renewed certificate is picked up, and half a renewal leaves the old one in use', async (t) => {
  const [first, second] = [certificate(), certificate()];
  const [old, renewed] = [first, second].map((pair) => readFileSync(pair.cert));
  const server = await secure(t, files(first.cert, first.key));
  const isSignedBy = (ca) => {
    const socket = tls.connect({ host: '127.0.0.1', port: server.port, ca });
    return once(socket, 'secureConnect').then(() => true, () => false).finally(() => socket.destroy());
  };
  copyFileSync(second.cert, first.cert);
  await server.logged('does not belong');
  assert.deepEqual([await isSignedBy(old), await isSignedBy(renewed)], [true, false]);
  copyFileSync(second.key, first.key);
  await eventually(() => isSignedBy(renewed), 'the new certificate is served');
});

test('connections that deliver no request are closed', async (t) => {
  const server = await secure(t, SHORT);
  const sockets = { 'no handshake': net.connect(server.port, '127.0.0.1').resume(), 'no preface': server.socket('h2') };
  (sockets['half an HTTP/1 head'] = server.socket('http/1.1')).write('GET / HTTP/1.1\r\n');
  // A HEADERS frame without END_HEADERS.
  (sockets['half an HTTP/2 head'] = server.socket('h2')).write(Buffer.concat([PREFACE, Buffer.from('00000101000000000182', 'hex')]));
  const pinging = (sockets['only pings'] = server.socket('h2'));
  pinging.write(PREFACE);
  const pings = setInterval(() => pinging.write(Buffer.from(`000008060000000000${'00'.repeat(8)}`, 'hex')), 200);
  t.after(() => clearInterval(pings));
  sockets.idle = server.session();
  const ends = Object.entries(sockets).map(([what, socket]) => closed(socket, what));
  assert.equal((await answer(sockets.idle.request({ ':path': '/health' })))[0], 200);
  await Promise.all(ends);
});

test('a stalled HTTP/2 stream ends alone, and slow handlers and readers do not', async (t) => {
  const session = (await secure(t, SHORT)).session();
  t.after(() => session.destroy());
  const slow = answer(post(session, '/api/slow/4000').end());
  const upload = post(session, '/api/echo');
  upload.write('"never ends');
  assert.equal((await answer(upload))[0], 408);

  const unread = session.request({ ':path': '/api/text/5000000' }).on('error', () => {}).pause();
  await eventually(() => unread.rstCode === http2.constants.NGHTTP2_CANCEL, 'the unread stream is reset');
  assert.deepEqual(await slow, [200, 'true']);

  let length = 0;
  for await (const chunk of session.request({ ':path': '/api/text/4000000' })) {
    length += chunk.length;
    await sleep(chunk.length / 1000);
  }
  assert.equal(length, 4_000_002);
});

test('shutdown drains HTTP/2, and waits for no idle client', async (t) => {
  const server = await secure(t);
  const session = server.session();
  const events = session.request({ ':path': '/api/silence' });
  await once(events, 'response');
  const mute = server.socket('h2');
  mute.write(PREFACE);
  await once(mute, 'data');
  const idle = [mute, net.connect(server.port, '127.0.0.1').resume(), session].map((socket) => closed(socket, 'a connection'));
  const slow = answer(post(session, '/api/slow/1500').end());
  const goaway = once(session, 'goaway');
  await server.logged('Slow call started');
  server.child.kill('SIGTERM');
  assert.match(Buffer.concat(await events.toArray()).toString(), /SERVICE_UNAVAILABLE/);
  assert.deepEqual(await slow, [200, 'true']);
  assert.equal((await goaway)[0], http2.constants.NGHTTP2_NO_ERROR);
  await Promise.all(idle);
  assert.deepEqual(await within(15_000, server.exited, 'the exit'), [0, null]);
});

test('a write outlives its cancelled HTTP/2 stream, and shutdown waits for it', async (t) => {
  const server = await secure(t);
  const session = server.session();
  const stream = post(session, '/api/slow/1500').end().on('error', () => {});
  await server.logged('Slow call started');
  stream.close(http2.constants.NGHTTP2_CANCEL);
  session.close();
  server.child.kill('SIGTERM');
  assert.deepEqual(await server.exited, [0, null]);
  assert.match(server.output(), /Slow call finished[^]*Service shutdown completed"/);
});
