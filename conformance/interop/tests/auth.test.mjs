// Authentication and authorization, on the profiles `guarded` and `overlay`.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import {
  answers, bearer, derive, forbidden, fresh, ran, refusesToStart, secretFile, shared, unauthorized, user,
} from '../lib/guards.mjs';

const INTERNAL = 'netscript:internal';
const POLICY = '[netscript.service.contract-policy]';

describe('guarded', () => {
  const app = shared('guarded');
  const internal = bearer(derive('orders'));

  test('no credential is the same 401 on REST, RPC and the alias, and nothing runs', async () => {
    const runs = await app.ranDuring(async () => {
      unauthorized(await app.get('/api/orders'));
      unauthorized(await app.rpc('orders.list'));
      unauthorized(await app.rpc('orders.list', {}, undefined, '/rpc'));
    });
    assert.deepEqual(runs, []);
  });

  test('an unknown token is invalid-credential', async () => {
    unauthorized(await app.get('/api/whoami', bearer('nope')), 'invalid-credential');
    unauthorized(await app.get('/api/whoami', { 'x-api-key': 'nope' }), 'invalid-credential');
  });

  test('a bearer token gives the handler its principal', async () => {
    const principal = { subject: 'user:writer', scopes: ['orders:read', 'orders:write', 'tools:use'], roles: [], scheme: 'bearer', claims: { tenant: 'acme' } };
    answers(await app.get('/api/whoami', user('writer')), 200, { principal });
    answers(await app.rpc('whoami', user('writer')), 200, { principal });
  });

  test('X-API-Key works, with scheme api-key', async () => {
    const principal = { subject: 'user:plain', scopes: [], roles: [], scheme: 'api-key', claims: {} };
    answers(await app.get('/api/whoami', { 'x-api-key': 'plain-token' }), 200, { principal });
  });

  test('an Authorization header of any kind hides X-API-Key', async () => {
    unauthorized(await app.get('/api/whoami', { authorization: 'Basic YTpi', 'x-api-key': 'plain-token' }));
    ran(await app.get('/api/orders', { ...user('reader'), 'x-api-key': 'admin-token' }), 'orders.list', 'user:reader');
  });

  test('a public procedure is anonymous on every mount', async () => {
    ran(await app.get('/api/status'), 'status');
    ran(await app.rpc('status'), 'status');
    ran(await app.rpc('status', {}, undefined, '/rpc'), 'status');
  });

  test('a public procedure ignores credentials, good or bad', async () => {
    for (const headers of [user('admin'), bearer('nope'), { cookie: 'sid=broken' }]) ran(await app.get('/api/status', headers), 'status');
  });

  test('all scopes are needed, and the first missing one is named', async () => {
    forbidden(await app.post('/api/orders', user('plain')), 'authz.missing-scope:orders:read');
    forbidden(await app.post('/api/orders', user('reader')), 'authz.missing-scope:orders:write');
    forbidden(await app.rpc('orders.create', user('reader')), 'authz.missing-scope:orders:write');
    ran(await app.post('/api/orders', user('writer')), 'orders.create', 'user:writer');
  });

  test('all roles are needed', async () => {
    forbidden(await app.get('/api/audit', user('writer')), 'authz.missing-role:admin');
    forbidden(await app.get('/api/audit', user('staff')), 'authz.missing-role:auditor');
    ran(await app.get('/api/audit', user('admin')), 'orders.audit', 'user:admin');
  });

  test('scopes are checked before roles, and the method picks the policy', async () => {
    forbidden(await app.send('DELETE', '/api/orders', user('plain')), 'authz.missing-scope:orders:read');
    forbidden(await app.send('DELETE', '/api/orders', user('reader')), 'authz.missing-role:admin');
    ran(await app.send('DELETE', '/api/orders', user('admin')), 'orders.purge', 'user:admin');
    ran(await app.get('/api/orders', user('reader')), 'orders.list', 'user:reader');
  });

  test('an alias outside the protected prefix has the same policy, with or without metadata', async () => {
    forbidden(await app.rpc('orders.list', user('plain'), undefined, '/rpc'), 'authz.missing-scope:orders:read');
    ran(await app.rpc('orders.list', user('reader'), undefined, '/rpc'), 'orders.list', 'user:reader');
    unauthorized(await app.rpc('legacy.report', {}, undefined, '/rpc'));
  });

  test('metadata wins over allowAnonymous and over the fallback', async () => {
    unauthorized(await app.get('/api/docs/drafts'));
    assert.equal((await app.get('/api/whoami', user('plain'))).status, 200);
  });

  test('without metadata, the first matching fallback rule decides', async () => {
    unauthorized(await app.get('/api/legacy/report'));
    forbidden(await app.get('/api/legacy/report', user('plain')), 'authz.missing-scope:orders:read');
    ran(await app.get('/api/legacy/report', user('reader')), 'legacy.report', 'user:reader');
    ran(await app.rpc('legacy.report', user('reader')), 'legacy.report', 'user:reader');
  });

  test('no metadata and no rule denies, although the fallback would allow on its own', async () => {
    forbidden(await app.get('/api/legacy/orphan', user('admin')), 'authz.no-matching-rule');
  });

  test('an unknown path is denied under the guard and a 404 outside it', async () => {
    unauthorized(await app.get('/api/nothing'));
    forbidden(await app.get('/api/nothing', user('admin')), 'authz.no-contract-procedure');
    forbidden(await app.rpc('nothing', user('admin')), 'authz.no-contract-procedure');
    assert.equal((await app.get('/apix')).status, 404);
    ran(await app.get('/open', user('admin')), 'open');
  });

  test('a declared raw route needs a principal and its scopes, for any method', async () => {
    for (const method of ['GET', 'PUT']) {
      unauthorized(await app.send(method, '/api/tools/mcp'));
      forbidden(await app.send(method, '/api/tools/mcp', user('admin')), 'authz.missing-scope:tools:use');
      ran(await app.send(method, '/api/tools/mcp', user('writer')), 'mcp', 'user:writer');
    }
  });

  test('a declaration covers neither siblings nor children', async () => {
    forbidden(await app.get('/api/tools/mcp-admin', user('writer')), 'authz.no-contract-procedure');
    forbidden(await app.get('/api/tools/mcp/nested', user('writer')), 'authz.no-contract-procedure');
  });

  test('a declared raw route is guarded outside protect and inside allowAnonymous', async () => {
    for (const [path, name] of [['/hooks/ping', 'hook'], ['/health/deep', 'deep']]) {
      unauthorized(await app.get(path));
      ran(await app.get(path, user('plain')), name, 'user:plain');
    }
  });

  test('the published derivation vector authenticates as the internal principal', async () => {
    const principal = { subject: INTERNAL, scopes: ['orders:sync'], roles: [], scheme: 'bearer', claims: { audience: 'orders' } };
    answers(await app.get('/api/whoami', bearer('nsi1_ToK8bmIpy5M1grMWSJ2o2jqH6HVwWGIr25e7Bteq13c')), 200, { principal });
  });

  test('an internal procedure admits only the internal credential, on RPC and its default REST path', async () => {
    for (const call of [(headers) => app.rpc('internal.sync', headers), (headers) => app.post('/api/internal/sync', headers)]) {
      unauthorized(await call({}));
      forbidden(await call(user('admin')), 'authz.internal-audience');
      ran(await call(internal), 'internal.sync', INTERNAL);
    }
  });

  test('the internal subject, roles and claims from another authenticator are not enough', async () => {
    forbidden(await app.rpc('internal.sync', user('lookalike')), 'authz.internal-audience');
  });

  test('a credential for another service or from another secret is invalid', async () => {
    unauthorized(await app.rpc('internal.sync', bearer(derive('catalog'))), 'invalid-credential');
    unauthorized(await app.rpc('internal.sync', bearer(derive('orders', 'x'.repeat(32)))), 'invalid-credential');
  });

  test('the audience is checked first, and an internal caller still needs scopes', async () => {
    forbidden(await app.post('/api/wipe', user('admin')), 'authz.internal-audience');
    forbidden(await app.post('/api/wipe', internal), 'authz.missing-scope:orders:wipe');
    forbidden(await app.get('/api/orders', internal), 'authz.missing-scope:orders:read');
  });

  test('static beats parameter beats wildcard, whichever was declared first', async () => {
    ran(await app.get('/api/items/42'), 'items.get');
    unauthorized(await app.get('/api/items/admin'));
    ran(await app.get('/api/items/admin', internal), 'items.admin', INTERNAL);
    ran(await app.get('/api/keys/public'), 'keys.public');
    unauthorized(await app.get('/api/keys/42'));
    ran(await app.get('/api/files/a/b'), 'files.read');
    unauthorized(await app.get('/api/files/a/meta'));
  });

  test('an encoded static segment belongs to the parameter route and has its policy', async () => {
    ran(await app.get('/api/items/%61dmin'), 'items.get');
    unauthorized(await app.get('/api/keys/p%75blic'));
    ran(await app.get('/api/keys/p%75blic', internal), 'keys.get', INTERNAL);
  });

  test('a composite reports its first specific reason and accepts a later success', async () => {
    unauthorized(await app.get('/api/whoami', { cookie: 'sid=old' }), 'session-expired');
    unauthorized(await app.get('/api/whoami', { ...bearer('nope'), cookie: 'sid=old' }), 'invalid-credential');
    ran(await app.get('/hooks/ping', { ...bearer('nope'), cookie: 'theme=dark; sid=good' }), 'hook', 'user:cookie');
  });

  test("an authenticator's headers and cookies reach the response", async () => {
    const { headers } = await app.get('/api/whoami', { cookie: 'sid=good' });
    assert.equal(headers['x-session'], 'refreshed');
    assert.deepEqual(headers['set-cookie'], ['sid=next; HttpOnly', 'csrf=1']);
  });

  test('an authenticator error is a 503 that hides its cause', async () => {
    answers(await app.get('/api/whoami', { cookie: 'sid=broken' }), 503, { error: 'SERVICE_UNAVAILABLE', message: 'Authentication service unavailable' });
  });

  test('the request log has the scheme and a hash of the subject, and an allowed request has no other line', async () => {
    const subjectHash = createHash('sha256').update('user:reader').digest('hex').slice(0, 16);
    await app.get('/api/orders', { 'x-api-key': 'reader-token', 'x-request-id': 'let-in' });
    await app.post('/api/orders', { ...user('reader'), 'x-request-id': 'kept-out' });
    await app.get('/api/status', { ...user('reader'), 'x-request-id': 'not-asked' });
    await app.logged('HTTP request completed', 'let-in', 'api-key', subjectHash);
    await app.logged('HTTP request completed', 'kept-out', 'bearer', subjectHash);
    assert.ok(!(await app.logged('HTTP request completed', 'not-asked')).includes(subjectHash));
    assert.doesNotMatch(app.output(), /auth decision allow|HTTP request started|reader-token|user:reader/);
  });

  test('each call in a batch is authorized alone, with the credentials of the batch only', async () => {
    const names = ['status', 'orders.list', 'orders.create', 'internal.sync'];
    const urlOf = (name) => `${app.url}/api/rpc/${name.replace('.', '/')}`;
    const cases = [
      [{}, {}, [200, 401, 401, 401]],
      [{}, internal, [200, 401, 401, 401]],
      [user('reader'), {}, [200, 200, 403, 403]],
      [user('reader'), user('writer'), [200, 200, 403, 403]],
      [internal, {}, [200, 403, 403, 200]],
    ];
    for (const [ofBatch, ofItems, statuses] of cases) {
      const items = names.map((name) => ({ url: urlOf(name), headers: ofItems, body: {} }));
      const runs = await app.ranDuring(async () => {
        const { status, body } = await app.post('/api/rpc/status/__batch__', { 'x-orpc-batch': 'buffered', ...ofBatch }, items);
        assert.equal(status, 207);
        assert.deepEqual(body.sort((a, b) => a.index - b.index).map((result) => result.status), statuses);
        assert.deepEqual(body[0].body.json, { ran: 'status', subject: null });
      });
      assert.deepEqual(runs.sort(), names.filter((_, index) => statuses[index] === 200).sort());
    }
  });

  test("a guard's reason reaches oRPC's client, alone and in a batch of any size", async () => {
    const batching = [new BatchLinkPlugin({ groups: [{ condition: () => true, context: {} }] })];
    for (const plugins of [[], batching]) {
      const failures = (headers, input) => {
        const { orders } = createORPCClient(new RPCLink({ url: `${app.url}/api/rpc`, headers, plugins }));
        return Promise.all([1, 2].map(() => orders.create(input).catch(({ code, status, message }) => [code, status, message])));
      };
      const twice = (failure) => [failure, failure];
      assert.deepEqual(await failures(user('reader')), twice(['FORBIDDEN', 403, 'authz.missing-scope:orders:write']));
      assert.deepEqual(await failures(bearer('nope')), twice(['UNAUTHORIZED', 401, 'invalid-credential']));
      assert.deepEqual(await failures({}, 'x'.repeat(140_000)), twice(['UNAUTHORIZED', 401, 'missing-credential']));
    }
  });

  test('OpenAPI shows the access of each operation', async () => {
    const { info, paths, components } = (await app.get('/api/openapi.json')).body;
    assert.deepEqual([info.title, info.version], ['orders API', '2.1.0']);
    assert.deepEqual(components.securitySchemes.bearerAuth, { type: 'http', scheme: 'bearer' });
    const access = (operation) => [operation.security, operation['x-netscript-roles']];
    assert.deepEqual(access(paths['/status'].get), [[], undefined]);
    assert.deepEqual(access(paths['/orders'].post), [[{ bearerAuth: ['orders:read', 'orders:write'] }], undefined]);
    assert.deepEqual(access(paths['/audit'].get), [[{ bearerAuth: [] }], ['admin', 'auditor']]);
    assert.deepEqual(access(paths['/legacy/report'].get), [undefined, undefined]);
  });

  test('health, info, docs and the docs script stay anonymous', async () => {
    const { timestamp, ...health } = (await app.get('/health')).body;
    assert.deepEqual(health, { status: 'healthy', checks: [], version: '2.1.0' });
    assert.equal((await app.get('/')).body.version, '2.1.0');
    const page = await app.get('/api/docs');
    assert.match(page.headers['content-type'], /^text\/html/);
    for (const part of ['<title>orders API</title>', '/api/docs/scalar.js', '/api/openapi.json']) assert.ok(page.text.includes(part), part);
    const script = await app.get('/api/docs/scalar.js');
    assert.match(script.headers['content-type'], /^application\/javascript/);
    assert.equal(script.headers['cache-control'], 'public, max-age=31536000, immutable');
    assert.match(script.text, /Scalar/);
  });
});

describe('posture and construction', () => {
  test('the public posture refuses to serve scopes', () =>
    refusesToStart('guarded', { VARIANT: 'public' }, `${POLICY} declared access is not enforced: orders.list`));

  test('optional authentication tells no credential from a bad one, and OpenAPI shows both ways', async (t) => {
    const app = await fresh(t, 'guarded', { VARIANT: 'optional' });
    ran(await app.get('/api/maybe'), 'maybe');
    ran(await app.rpc('maybe', user('plain')), 'maybe', 'user:plain');
    unauthorized(await app.rpc('maybe', bearer('nope')), 'invalid-credential');
    unauthorized(await app.get('/api/maybe', { cookie: 'sid=old' }), 'session-expired');
    assert.deepEqual((await app.get('/api/openapi.json')).body.paths['/maybe'].get.security, [{}, { bearerAuth: [] }]);
  });

  test("a host's guards leave all metadata unenforced, which OpenAPI still shows", async (t) => {
    const app = await fresh(t, 'guarded', { VARIANT: 'host' });
    answers(await app.get('/api/whoami', user('admin')), 200, { principal: null });
    ran(await app.rpc('internal.sync'), 'internal.sync');
    assert.deepEqual((await app.get('/api/openapi.json')).body.paths['/whoami'].get.security, [{ bearerAuth: [] }]);
  });

  test('a blank public reason stops start-up', () => refusesToStart('guarded', { VARIANT: 'blank-reason' }, 'nonblank'));

  test('declared access with no guard and no posture stops start-up', () =>
    refusesToStart('guarded', { VARIANT: 'unguarded' }, `${POLICY} declared access is not enforced: `));

  test('ambiguous access stops start-up', async () => {
    await refusesToStart('guarded', { VARIANT: 'shared-route' }, `${POLICY} procedures with different access share an OpenAPI route: items.get, twin`);
  });

  test('a raw route that is a pattern or lies under an alias stops start-up', async () => {
    await refusesToStart('guarded', { VARIANT: 'raw-pattern' }, `${POLICY} invalid raw route: /api/tools/* is not an exact absolute path`);
    await refusesToStart('guarded', { VARIANT: 'raw-overlap' }, `${POLICY} raw route overlaps the contract projection: /rpc/extra`);
  });

  test('a missing, short or oversized secret stops start-up without being printed', async () => {
    await refusesToStart('guarded', { NETSCRIPT_INSTALLATION_SECRET_FILE: '' }, 'Installation secret file is not configured');
    await refusesToStart('guarded', secretFile('k'.repeat(4097)), 'Installation secret file exceeds 4096 bytes.');
    const short = 'q'.repeat(31);
    assert.ok(!(await refusesToStart('guarded', secretFile(`${short}\n`), 'at least 32 bytes')).includes(short));
  });
});

describe('overlay on a public service', () => {
  const app = shared('overlay');

  test('whatever has no metadata stays public', async () => {
    ran(await app.get('/api/browse'), 'browse');
    ran(await app.rpc('browse'), 'browse');
    ran(await app.get('/api/items/42'), 'items.get');
    ran(await app.get('/api/extra'), 'extra');
    assert.equal((await app.get('/api/nothing')).status, 404);
  });

  test('marked procedures are enforced despite allowAnonymous', async () => {
    unauthorized(await app.get('/api/whoami'), 'missing-identity-header');
    unauthorized(await app.get('/api/items/admin'), 'missing-identity-header');
    forbidden(await app.rpc('reindex', { 'x-user': INTERNAL }), 'authz.internal-audience');
    ran(await app.post('/api/reindex', bearer(derive('catalog'))), 'reindex', INTERNAL);
  });

  test("another method on an internal procedure's path fails closed", async () => {
    unauthorized(await app.get('/api/reindex'), 'missing-identity-header');
    forbidden(await app.get('/api/reindex', { 'x-user': 'ann' }), 'authz.internal-audience');
    assert.equal((await app.get('/api/reindex', bearer(derive('catalog')))).status, 405);
  });

  test('trusted headers become a principal', async () => {
    const headers = { 'x-user': 'ann', 'x-scopes': 'a, b c,,d', 'x-roles': 'ops', 'x-claims': '{"org":7}' };
    const principal = { subject: 'ann', scopes: ['a', 'b', 'c', 'd'], roles: ['ops'], scheme: 'trusted-header', claims: { org: 7 } };
    answers(await app.get('/api/whoami', headers), 200, { principal });
  });
});

describe('overlay on a guarded service', () => {
  const app = shared('overlay', { VARIANT: 'fallback' });
  const ann = { 'x-user': 'ann' };

  test('unmarked requests meet the path guard and the fallback; marked ones do not', async () => {
    unauthorized(await app.get('/api/browse'), 'missing-identity-header');
    forbidden(await app.get('/api/browse', ann), 'authz.missing-scope:catalog:read');
    ran(await app.get('/api/browse', { ...ann, 'x-scopes': 'catalog:read' }), 'browse', 'ann');
    forbidden(await app.get('/api/other', ann), 'authz.no-matching-rule');
    forbidden(await app.get('/api/extra', ann), 'authz.no-matching-rule');
    ran(await app.get('/api/status'), 'status');
    assert.equal((await app.get('/api/whoami', ann)).status, 200);
  });

  test('an authorizer error denies and hides its cause', async () => {
    assert.deepEqual(await app.ranDuring(async () => forbidden(await app.get('/api/crash', ann), 'authz.error')), []);
  });
});
