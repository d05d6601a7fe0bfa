// JWTs from `jose`, against an issuer on loopback.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { UnsecuredJWT, base64url } from 'jose';
import { bearer, eventually, fresh, refusesToStart, unauthorized } from '../lib/guards.mjs';
import { NO_CA_CERTIFICATES, file, inSeconds, issuer, privateCa, sign } from '../lib/operations.mjs';

const SECRET = 'a-shared-secret-of-at-least-32-bytes';
const fromEnv = (iss, more) => ({ JWT_FROM_ENV: 'true', NETSCRIPT_JWT_ISSUER: iss, NETSCRIPT_JWT_AUDIENCE: 'orders', ...more });
const whoami = async (server, token) => server.get('/api/whoami', bearer(await token));
const status = async (server, token) => (await whoami(server, token)).status;
const invalid = async (server, token) => unauthorized(await whoami(server, token), 'invalid-credential');

test('a shared secret is the trimmed text of its file, and every claim is checked', async (t) => {
  const env = fromEnv('dev', { NETSCRIPT_JWT_SECRET_FILE: file(`\ufeff ${SECRET}\r\n`), NETSCRIPT_LOG_LEVEL: 'trace' });
  const server = await fresh(t, 'operations', env);
  const token = (claims, alg = 'HS256', secret = SECRET) => sign(Buffer.from(secret), { alg, kid: 'any' }, { iss: 'dev', ...claims });

  const good = await token({ aud: ['other', 'orders'], scope: 'a  b', roles: 'Team Admin', tenant: 'acme' });
  const { claims, ...principal } = (await whoami(server, good)).body;
  assert.deepEqual(principal, { subject: 'ada', scopes: ['a', 'b'], roles: ['Team Admin'], scheme: 'bearer' });
  assert.equal(claims.tenant, 'acme');

  unauthorized(await whoami(server, token({ exp: inSeconds(-30) })), 'expired-credential');
  const faults = [{ iss: 'other' }, { iss: undefined }, { aud: 'other' }, { aud: undefined }, { aud: [] }, { exp: undefined }];
  for (const fault of [...faults, { nbf: inSeconds(120) }, { sub: undefined }, { sub: ' ' }, { sub: 7 }]) await invalid(server, token(fault));
  await invalid(server, token({}, 'HS512'));
  await invalid(server, token({}, 'HS256', `${SECRET}x`));
  await invalid(server, new UnsecuredJWT({ iss: 'dev', aud: 'orders', sub: 'ada', exp: inSeconds(600) }).encode());

  await server.logged('JWT rejected', 'algorithm is unknown');
  for (const secret of [SECRET, ...good.split('.').slice(1)]) assert.ok(!server.output().includes(secret));
});

test('discovered keys verify each family of algorithms, with one fetch', async (t) => {
  const id = await issuer(t);
  id.keys.push({ kty: 'future' }, 'junk');
  const signers = await Promise.all(['RS256', 'PS384', 'ES256', 'ES384', 'EdDSA'].map((alg) => id.newKey(alg, alg)));
  const server = await fresh(t, 'operations', fromEnv(id.url));
  const statuses = await Promise.all(signers.flatMap((token) => [token(), token({}, { kid: undefined })].map((one) => status(server, one))));
  assert.deepEqual(statuses, Array(10).fill(200));
  assert.equal(id.fetches, 1);
});

test('a given JWKS URL is used without discovery, and only its public signing keys count', async (t) => {
  const id = await issuer(t);
  const good = await id.newKey('RS256', 'good');
  const forEncryption = await id.newKey('RS256', 'enc', { use: 'enc' });
  const forAnother = await id.newKey('PS256', 'pinned', { alg: 'RS256' });
  const stranger = await id.newKey('RS256', 'good', { isPublished: false });
  id.keys.push({ kty: 'oct', kid: 'oct', k: base64url.encode(SECRET) });
  const server = await fresh(t, 'operations', fromEnv(id.url, { NETSCRIPT_JWT_JWKS_URL: `${id.url}/keys` }));
  assert.equal(await status(server, good()), 200);
  for (const token of [forEncryption, forAnother, stranger]) await invalid(server, token());
  await invalid(server, sign(Buffer.from(SECRET), { alg: 'HS256', kid: 'oct' }, { iss: id.url }));
  assert.equal(id.requests, id.fetches);
});

test('algorithms can be pinned and claims renamed, and unknown keys cause no flood', async (t) => {
  const id = await issuer(t);
  const [token, unpinned] = [await id.newKey('ES256', 'one'), await id.newKey('RS256', 'two')];
  const server = await fresh(t, 'operations', { JWT_ISSUER: id.url });
  const { body } = await whoami(server, token({ 'https://id.example/scp': ['a', 1], realm_access: { roles: ['admin'] }, scope: 'b' }));
  assert.deepEqual([body.scopes, body.roles], [['a'], ['admin']]);
  await invalid(server, unpinned());
  await Promise.all(Array.from({ length: 50 }, (_, n) => invalid(server, token({}, { kid: `unknown-${n}` }))));
  assert.equal(id.fetches, 1);
});

test('a new key is fetched when a token names it', async (t) => {
  const id = await issuer(t);
  const first = await id.newKey('ES256', 'first');
  const server = await fresh(t, 'operations', { JWT_ISSUER: id.url, JWT_COOLDOWN_MS: '100' });
  assert.equal(await status(server, first()), 200);
  const second = await id.newKey('ES256', 'second');
  await sleep(150);
  assert.equal(await status(server, second()), 200);
});

test('old keys outlive an outage, and a withdrawn key stops working', async (t) => {
  const id = await issuer(t);
  const token = await id.newKey('ES256', 'first');
  const server = await fresh(t, 'operations', { JWT_ISSUER: id.url, JWT_COOLDOWN_MS: '50', JWT_MAX_AGE_MS: '100' });
  assert.equal(await status(server, token()), 200);
  id.isDown = true;
  await sleep(150);
  assert.deepEqual([await status(server, token()), await status(server, token()), await status(server, token({}, { kid: 'new' }))], [200, 200, 503]);
  Object.assign(id, { isDown: false, keys: [] });
  await eventually(async () => (await status(server, token())) === 401, 'the withdrawn key is refused');
});

test('while the issuer is down only its own tokens get a 503, until it is back', async (t) => {
  const id = Object.assign(await issuer(t), { isDown: true });
  const token = await id.newKey('ES256', 'first');
  const server = await fresh(t, 'operations', fromEnv(id.url));
  assert.equal((await whoami(server, 'static-token')).body.subject, 'static');
  for (const other of ['wrong', 'a.b.c', token({ iss: 'another' })]) await invalid(server, other);
  unauthorized(await server.get('/api/whoami'));
  assert.equal(id.requests, 0);
  assert.equal(await status(server, token()), 503);

  Object.assign(id, { isDown: false, discovery: { issuer: 'another' } });
  await eventually(async () => (await status(server, token())) === 503 && server.output().includes('calls itself'), 'the mismatch is logged');
  id.discovery = {};
  await eventually(async () => (await status(server, token())) === 200, 'the token is accepted');
});

test("only an issuer's access tokens are accepted, with scopes from `scope` or `scp`", async (t) => {
  const id = await issuer(t);
  const token = await id.newKey('ES256', 'one');
  const server = await fresh(t, 'operations', fromEnv(id.url));
  const identities = [{ token_use: 'id' }, { typ: 'ID' }, { nonce: 'n' }, { at_hash: 'h', scope: 'openid' }];
  const others = [{ typ: 'Refresh' }, { events: { 'http://schemas.openid.net/event/backchannel-logout': {} } }];
  for (const claims of [...identities, ...others]) await invalid(server, token(claims));
  for (const typ of ['logout+jwt', 'application/secevent+JWT']) await invalid(server, token({}, { typ }));
  for (const [claims, header] of [[{ token_use: 'access' }], [{ typ: 'Bearer', nonce: 'n' }], [{}, { typ: 'at+jwt' }], [{}, { typ: 'JWT' }]]) {
    assert.equal(await status(server, token(claims, header)), 200);
  }
  for (const scp of ['a b', ['a', 'b']]) assert.deepEqual((await whoami(server, token({ scp }))).body.scopes, ['a', 'b']);
});

test('the audience can be read from `client_id` or `azp`', async (t) => {
  const id = await issuer(t);
  const token = await id.newKey('ES256', 'one');
  for (const claim of ['client_id', 'azp']) {
    const server = await fresh(t, 'operations', fromEnv(id.url, { NETSCRIPT_JWT_AUDIENCE_CLAIM: claim }));
    for (const aud of [undefined, 'account']) assert.equal(await status(server, token({ aud, [claim]: 'orders' })), 200);
    for (const value of [undefined, 'other']) await invalid(server, token({ [claim]: value }));
  }
});

test('a stream ends when its token does', async (t) => {
  const id = await issuer(t);
  const token = await id.newKey('ES256', 'one');
  const server = await fresh(t, 'operations', fromEnv(id.url));
  const { status, text } = await server.get('/api/watch', bearer(await token({ exp: inSeconds(1) })));
  assert.equal(status, 200);
  assert.match(text, /event: error\ndata: .*"status":401,"message":"expired-credential"/);
});

test('keys come over TLS from a trusted issuer only, and over loopback with no CA certificates', async (t) => {
  for (const [isSecure, env, expected] of [[true, { SSL_CERT_FILE: privateCa('ca.pem') }, 200], [true, {}, 503], [false, NO_CA_CERTIFICATES, 200]]) {
    const id = await issuer(t, { isSecure });
    const token = await id.newKey('ES256', 'one');
    const server = await fresh(t, 'operations', fromEnv(id.url, env));
    assert.equal(await status(server, token()), expected, server.output());
    if (expected === 200) assert.match(id.userAgent, /^netscript/);
  }
});

test('mistakes in the environment stop the start', async () => {
  const refuses = (env, message) => refusesToStart('operations', env, message);
  await refuses(fromEnv(' '), 'NETSCRIPT_JWT_ISSUER must be set');
  await refuses(fromEnv('dev', { NETSCRIPT_JWT_AUDIENCE: '' }), 'NETSCRIPT_JWT_AUDIENCE must be set');
  await refuses(fromEnv('dev'), 'must be an https URL');
  await refuses(fromEnv('dev', { NETSCRIPT_JWT_SECRET_FILE: file(`${'x'.repeat(31)}\n`) }), 'at least 32 bytes');
  const output = await refuses(fromEnv('dev', { NETSCRIPT_JWT_SECRET_FILE: SECRET }), 'NETSCRIPT_JWT_SECRET_FILE cannot be read');
  assert.ok(!output.includes(SECRET));
});
