// Tokens that a service signs with a private key, as others verify them.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import { SignJWT, calculateJwkThumbprint, createLocalJWKSet, jwtVerify } from 'jose';
import { bearer, fresh, refusesToStart } from '../lib/guards.mjs';
import { file } from '../lib/operations.mjs';

const NAMES = { NETSCRIPT_JWT_ISSUER: 'bank', NETSCRIPT_JWT_AUDIENCE: 'bank' };
const withKey = (key, options) => ({ ...NAMES, NETSCRIPT_JWT_PRIVATE_KEY_FILE: file(key.export({ format: 'pem', ...options })) });
const signed = (header, key) => new SignJWT({ iss: 'bank', aud: 'bank', sub: 'ada' }).setProtectedHeader(header).setExpirationTime('1m').sign(key);

for (const [alg, kind, options, type] of [
  ['EdDSA', 'ed25519', {}, 'pkcs8'],
  ['ES256', 'ec', { namedCurve: 'P-256' }, 'pkcs8'],
  ['ES384', 'ec', { namedCurve: 'P-384' }, 'pkcs8'],
  ['RS256', 'rsa', { modulusLength: 2048 }, 'pkcs8'],
  ['RS256', 'rsa', { modulusLength: 2048 }, 'pkcs1'],
]) {
  test(`a ${type} key signs ${alg} tokens, which jose and another service verify by the published keys`, async (t) => {
    const { privateKey, publicKey } = generateKeyPairSync(kind, options);
    const bank = await fresh(t, 'sessions', withKey(privateKey, { type }));
    const [, token] = (await bank.post('/api/login', {}, { name: 'ada' })).headers['set-cookie'][0].match(/^session=([^;]+)/);
    const published = JSON.parse((await bank.get('/keys')).text);
    const jwk = publicKey.export({ format: 'jwk' });
    assert.deepEqual(published, { keys: [{ ...jwk, alg, use: 'sig', kid: await calculateJwkThumbprint(jwk) }] });
    const { payload } = await jwtVerify(token, createLocalJWKSet(published), { issuer: 'bank', audience: 'bank', algorithms: [alg] });
    assert.equal(payload.sub, 'ada');

    const other = await fresh(t, 'operations', { ...NAMES, JWT_FROM_ENV: 'true', NETSCRIPT_JWT_JWKS_URL: `${bank.url}/keys` });
    assert.equal((await other.rpc('whoami', bearer(token))).body.subject, 'ada');

    const status = async (candidate) => (await bank.post('/api/pay', { authorization: `Token ${await candidate}` })).status;
    assert.equal(await status(token), 200);
    assert.equal(await status(signed({ alg, kid: 'named elsewhere' }, privateKey)), 200);
    assert.equal(await status(signed({ alg }, generateKeyPairSync(kind, options).privateKey)), 401);
    assert.equal(await status(signed({ alg: 'HS256' }, Buffer.from(publicKey.export({ format: 'pem', type: 'spki' })))), 401);
  });
}

test('a key that cannot sign stops the start', async () => {
  const ec = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const rsa = generateKeyPairSync('rsa', { modulusLength: 1024 });
  for (const [key, options, message] of [
    [ec.privateKey, { type: 'sec1' }, '`openssl pkey` converts'],
    [ec.privateKey, { type: 'pkcs8', cipher: 'aes-256-cbc', passphrase: 'hunter2' }, 'without a password'],
    [ec.publicKey, { type: 'spki' }, 'The JWT private key must be'],
    [rsa.publicKey, { type: 'spki' }, 'the private half'],
    [rsa.privateKey, { type: 'pkcs8' }, '2,048 bits'],
    [generateKeyPairSync('ec', { namedCurve: 'P-521' }).privateKey, { type: 'pkcs8' }, 'P-256 or P-384'],
  ]) {
    await refusesToStart('sessions', withKey(key, options), message);
  }
});
