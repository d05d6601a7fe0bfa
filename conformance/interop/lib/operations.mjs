// The servers that the `operations` profile talks to, each on a free loopback port.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SignJWT, exportJWK, generateKeyPair } from 'jose';
import { eventually } from './guards.mjs';

const folder = mkdtempSync(join(tmpdir(), 'operations-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
let files = 0;

export function file(content) {
  const path = join(folder, `file-${files++}`);
  writeFileSync(path, content);
  return path;
}

/** A self-signed certificate for 127.0.0.1, as the paths of two PEM files. */
export function certificate() {
  const [cert, key] = [file(''), file('')];
  const options = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', ['req', ...options.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}

/** The environment of an image that has no CA certificates. */
export const NO_CA_CERTIFICATES = { SSL_CERT_FILE: file(''), SSL_CERT_DIR: join(folder, 'none') };

/** A file of the private CA that `scripts/with-servers` makes, for `localhost`. */
export const privateCa = (name) => join(process.env.TEST_TLS_DIR, name);

/** An HTTP or HTTPS server for test `t`. */
export async function listen(t, handle, { isSecure = false } = {}) {
  const identity = () => ({ cert: readFileSync(privateCa('server.pem')), key: readFileSync(privateCa('server.key')) });
  const server = (isSecure ? createSecureServer(identity(), handle) : createServer(handle)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, url: isSecure ? `https://localhost:${port}` : `http://127.0.0.1:${port}` };
}

/** An OpenID issuer. `keys` is what it publishes; `isDown` and `discovery` make it misbehave. */
export async function issuer(t, options) {
  const self = { keys: [], fetches: 0, requests: 0, isDown: false, discovery: {} };
  const { url } = await listen(t, (request, response) => {
    self.requests++;
    self.userAgent = request.headers['user-agent'];
    if (self.isDown) return response.writeHead(500).end();
    if (request.url === '/.well-known/openid-configuration') {
      return response.end(JSON.stringify({ issuer: url, jwks_uri: `${url}/keys`, ...self.discovery }));
    }
    self.fetches++;
    response.end(JSON.stringify({ keys: self.keys }));
  }, options);
  /** Makes a key, and gives a function that signs with it. */
  async function newKey(alg, kid, { isPublished = true, ...parameters } = {}) {
    const { publicKey, privateKey } = await generateKeyPair(alg);
    if (isPublished) self.keys.push({ ...(await exportJWK(publicKey)), kid, ...parameters });
    return (claims, header) => sign(privateKey, { alg, kid, ...header }, { iss: url, ...claims });
  }
  return Object.assign(self, { url, newKey });
}

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

export const sign = (key, header, claims) =>
  new SignJWT({ sub: 'ada', aud: 'orders', exp: inSeconds(600), ...claims }).setProtectedHeader(header).sign(key);

export const REDIS_PASSWORD = 'redis-hunter2';

/** A Redis server for test `t`, which can be stopped, frozen and started again on its port. */
export async function redis(t, { isSecure = false } = {}) {
  let child;
  async function startOn(port) {
    const identity = () => ['--tls-cert-file', privateCa('server.pem'), '--tls-key-file', privateCa('server.key'), '--tls-auth-clients', 'no'];
    const ports = isSecure ? ['--port', 0, '--tls-port', port, ...identity()] : ['--port', port];
    const options = ['--bind', '127.0.0.1', ...ports, '--save', '', '--dir', folder, '--requirepass', REDIS_PASSWORD];
    child = spawn('redis-server', options, { stdio: ['ignore', 'pipe', 'ignore'] });
    let output = '';
    child.stdout.on('data', (chunk) => (output += chunk));
    await once(child, 'spawn');
    await eventually(() => output.includes('Ready to accept') || child.exitCode !== null, 'Redis starts');
    return child.exitCode === null;
  }
  async function stop() {
    if (child.kill('SIGKILL')) await once(child, 'close');
  }
  t.after(stop);
  // Below the ephemeral range, no client can take the port while Redis is stopped.
  for (let tries = 0; tries < 5; tries++) {
    const port = 20_000 + Math.floor(Math.random() * 12_000);
    if (!(await startOn(port))) continue;
    const cli = (...command) =>
      execFileSync('redis-cli', ['-p', port, '--no-auth-warning', '-a', REDIS_PASSWORD, ...command], { encoding: 'utf8' }).trim();
    const url = `${isSecure ? 'rediss' : 'redis'}://:${REDIS_PASSWORD}@${isSecure ? 'localhost' : '127.0.0.1'}:${port}`;
    return { url, port, cli, stop, start: () => startOn(port), signal: (name) => child.kill(name) };
  }
  throw new Error('Redis did not start');
}

const plain = (attributes = []) => Object.fromEntries(attributes.map(({ key, value }) => [key, String(Object.values(value)[0])]));

/** An OTLP receiver. `spans` and `points` read what came as JSON, with attributes as objects of strings. */
export async function collector(t) {
  const received = [];
  const { url } = await listen(t, async (request, response) => {
    received.push({ path: request.url, headers: request.headers, body: Buffer.concat(await request.toArray()) });
    response.end();
  });
  const all = (path, list) => received.filter((sent) => sent.path === path).flatMap(({ body }) => JSON.parse(body)[list]);
  return {
    received,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
    spans: () =>
      all('/v1/traces', 'resourceSpans').flatMap(({ resource, scopeSpans }) =>
        scopeSpans.flatMap(({ spans }) => spans.map((span) => ({ ...span, attributes: plain(span.attributes), resource: plain(resource.attributes) }))),
      ),
    points(name) {
      const metric = all('/v1/metrics', 'resourceMetrics').at(-1).scopeMetrics[0].metrics.find((metric) => metric.name === name);
      return (metric.histogram ?? metric.sum).dataPoints.map((point) => ({ ...point, attributes: plain(point.attributes) }));
    },
  };
}
