// Utilities for the profiles `guarded`, `overlay` and `limits`.
import assert from 'node:assert/strict';
import { hkdfSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch, start } from './server.mjs';

const PATIENCE_MS = 15_000;
export const SECRET = 'acceptance-secret-0123456789abcdef';

export const derive = (service, secret = SECRET) =>
  `nsi1_${Buffer.from(hkdfSync('sha256', secret, 'netscript.internal-credential.v1', service, 32)).toString('base64url')}`;
export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const user = (name) => bearer(`${name}-token`);

const folder = mkdtempSync(join(tmpdir(), 'acceptance-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
let files = 0;

/** The environment that points a profile at a secret file with this content. */
export function secretFile(content) {
  const path = join(folder, `secret-${files++}`);
  writeFileSync(path, content);
  return { NETSCRIPT_INSTALLATION_SECRET_FILE: path };
}

const BASE_ENV = { ...secretFile(`${SECRET}\n`), NETSCRIPT_CORS_ORIGINS: '', VARIANT: '', NO_COLOR: '1' };

/** Fails if `promise` takes longer than `ms`. */
export const within = (ms, promise, what) =>
  Promise.race([promise, sleep(ms, undefined, { ref: false }).then(() => assert.fail(`${what}: not within ${ms} ms`))]);

/** Polls until `probe` gives something truthy. */
export async function eventually(probe, what) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`never happened: ${what}`);
}

/** One request on a new connection, with `path` sent exactly as written. An array body is sent chunked. */
function send(port, method, path, headers = {}, body) {
  return new Promise((resolve, reject) => {
    const createConnection = () => connect(port, '127.0.0.1');
    const outgoing = request({ host: '127.0.0.1', port, method, path, headers: { connection: 'keep-alive', ...headers }, createConnection });
    outgoing.setTimeout(PATIENCE_MS, () => outgoing.destroy(new Error(`no answer to ${method} ${path}`))).on('error', reject);
    outgoing.on('response', (incoming) => {
      const parts = [];
      incoming.on('data', (part) => parts.push(part)).on('error', reject).on('end', () => {
        const text = Buffer.concat(parts).toString();
        const isJson = text && incoming.headers['content-type']?.startsWith('application/json');
        try {
          resolve({ label: `${method} ${path}`, status: incoming.statusCode, headers: incoming.headers, text, body: isJson ? JSON.parse(text) : undefined });
        } catch (error) {
          reject(error);
        }
        outgoing.destroy();
      });
    });
    if (!Array.isArray(body)) return void outgoing.end(body);
    outgoing.cork();
    for (const chunk of body) outgoing.write(chunk);
    outgoing.end();
  });
}

function client(server) {
  const json = { 'content-type': 'application/json' };
  const self = {
    ...server,
    send: (...args) => send(server.port, ...args),
    get: (path, headers) => self.send('GET', path, headers),
    post: (path, headers, input = {}) => self.send('POST', path, { ...json, ...headers }, JSON.stringify(input)),
    /** Calls a procedure by its dotted name. A success's `body` is taken out of the RPC envelope. */
    async rpc(name, headers, input, mount = '/api/rpc') {
      const response = await self.post(`${mount}/${name.replaceAll('.', '/')}`, headers, { json: input });
      return response.status === 200 ? { ...response, body: response.body.json } : response;
    },
    runs: async () => (await self.get('/runs')).body,
    /** The names of the handlers that ran during `action`. */
    async ranDuring(action) {
      const { length } = await self.runs();
      await action();
      return (await self.runs()).slice(length);
    },
    /** Writes `text` to a new connection and leaves it open. */
    socket(text) {
      const socket = connect(server.port, '127.0.0.1');
      let received = '';
      socket.on('data', (data) => (received += data)).on('error', () => {}).write(text);
      return {
        write: (more) => socket.write(more),
        closed: new Promise((done) => socket.on('close', done)),
        received: () => received,
        status: async () => Number((await eventually(() => received.match(/^HTTP\/1\.1 ([2-5]\d\d)/m), 'a status line'))[1]),
        destroy: () => socket.destroy(),
      };
    },
    /** Waits for an output line that contains every one of `words`. */
    logged: (...words) =>
      eventually(() => server.output().split('\n').find((line) => words.every((word) => line.includes(word))), `a line with ${words}`),
  };
  return self;
}

/** A server for all the tests of the enclosing `describe`. */
export function shared(profile, env) {
  const server = {};
  before(async () => Object.assign(server, client(await start(profile, { ...BASE_ENV, ...env }))));
  after(() => server.stop?.());
  return server;
}

/** A server for test `t` alone. */
export async function fresh(t, profile, env) {
  const server = await start(profile, { ...BASE_ENV, ...env });
  t.after(() => server.stop());
  return client(server);
}

/** Asserts that the profile exits non-zero with `message`, and returns its output. */
export async function refusesToStart(profile, env, message) {
  const server = await launch(profile, { ...BASE_ENV, ...env });
  try {
    const [code] = await within(PATIENCE_MS, server.exited, `exit with ${JSON.stringify(env)}`);
    assert.ok(code > 0, `exit code ${code}`);
    assert.ok(server.output().includes(message), `expected "${message}" in:\n${server.output()}`);
    return server.output();
  } finally {
    await server.stop();
  }
}

export function answers(response, status, body) {
  assert.deepEqual({ request: response.label, status: response.status, body: response.body }, { request: response.label, status, body });
}
export const ran = (response, name, subject = null) => answers(response, 200, { ran: name, subject });
/** On an RPC path, a guard's answer also has the envelope that oRPC's client reads. */
function refused(response, status, code, message) {
  const envelope = /^\S+ (\/api)?\/rpc\//.test(response.label) ? { json: { defined: false, code, status, message } } : {};
  answers(response, status, { error: code, message, ...envelope });
}
export function unauthorized(response, message = 'missing-credential') {
  refused(response, 401, 'UNAUTHORIZED', message);
  assert.match(response.headers['www-authenticate'], /^Bearer/);
}
export const forbidden = (response, message) => refused(response, 403, 'FORBIDDEN', message);
export const rateLimited = (response) => answers(response, 429, { error: 'RATE_LIMITED' });
export const tooLarge = (response, maxBytes = 1024) =>
  answers(response, 413, { error: 'PAYLOAD_TOO_LARGE', message: `Request body exceeds ${maxBytes} bytes`, maxBytes });

/** A comma-separated response header as a sorted, lower-case list. */
export const listHeader = (response, name) => (response.headers[name]?.toLowerCase().match(/[^,\s]+/g) ?? []).sort();

/** The statuses of `GET /burst`, sent once per `X-Forwarded-For` value (`null` sends none). */
export async function burstFrom(server, ...chains) {
  const statuses = [];
  for (const chain of chains) statuses.push((await server.get('/burst', chain === null ? {} : { 'x-forwarded-for': chain })).status);
  return statuses;
}
