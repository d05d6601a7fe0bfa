// The guards, quotas and limits give the same verdicts on every transport.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { SignJWT } from 'jose';
import { bearer, derive, shared, user } from '../lib/guards.mjs';
import { TRANSPORTS } from '../lib/transports.mjs';

const runsAs = (subject) => ({ status: 200, subject });
const refused = (status, message) => ({ status, message });
const [ANONYMOUS, MISSING, OVER_QUOTA] = [runsAs(null), refused(401, 'missing-identity-header'), refused(429)];
const from = (address) => ({ gateway: { 'x-forwarded-for': address } });
const text = (value) => ({ input: { text: value } });
const SECRET = Buffer.from('a-shared-secret-of-at-least-32-bytes');
const jwt = await new SignJWT({ sub: 'jo', iss: 'orders', aud: 'orders' }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime('1h').sign(SECRET);
const ON_THE_UPGRADE = 'a WebSocket, with credentials on the upgrade';
const NO_TOOL = { except: { MCP: refused(404, 'Unknown tool: sync') } };

/**
 * Each case is calls in turn: the procedure, the credentials, the verdict, and any input or gateway
 * headers. `except` has the verdicts that differ: MCP needs a credential, and has no internal tools.
 */
const CASES = {
  'an open procedure ignores credentials, good or bad': [
    ['open', {}, ANONYMOUS, { except: { MCP: MISSING } }],
    ['open', user('admin'), ANONYMOUS],
    ['open', bearer('nope'), ANONYMOUS, { except: { MCP: refused(401, 'invalid-credential') } }],
  ],
  'a missing or bad credential is a 401': [
    ['member', {}, MISSING],
    ['member', bearer('nope'), refused(401, 'invalid-credential')],
    ['member', { cookie: 'sid=old' }, refused(401, 'session-expired')],
  ],
  'a token, a key or a cookie gives a principal': [
    ['member', user('plain'), runsAs('user:plain')],
    ['member', { 'x-api-key': 'reader-token' }, runsAs('user:reader')],
    ['member', { cookie: 'sid=good' }, runsAs('user:cookie')],
    ['member', { ...user('plain'), 'x-api-key': 'admin-token' }, runsAs('user:plain')],
  ],
  'a JWT is read from wherever its authenticator says': [
    ['member', { authorization: `Token ${jwt}` }, runsAs('jo')],
    ['member', { 'x-access-token': jwt }, runsAs('jo')],
    ['member', { cookie: `theme=dark; jwt=${jwt}` }, runsAs('jo')],
    ['member', bearer(jwt), refused(401, 'invalid-credential')],
    ['maybe', { 'x-access-token': `${jwt}x` }, refused(401, 'invalid-credential')],
  ],
  'a page that CORS lists without credentials can use a token, and no cookie': [
    ['member', { cookie: `jwt=${jwt}` }, refused(403, 'cross-site-request'), { gateway: { origin: 'https://listed.example' }, except: { [ON_THE_UPGRADE]: MISSING } }],
    ['member', { 'x-access-token': jwt }, runsAs('jo'), { gateway: { origin: 'https://listed.example' }, except: { [ON_THE_UPGRADE]: MISSING } }],
  ],
  "the service's own page can use its cookie behind a proxy that changes the host": [
    ['member', { cookie: `jwt=${jwt}` }, runsAs('jo'), {
      gateway: { origin: 'https://shop.example', 'x-forwarded-host': 'shop.example' },
      except: { MCP: refused(403, 'Pages from this origin may not call the service') },
    }],
  ],
  "a gateway's headers give a principal": [
    ['audit', {}, refused(403, 'authz.missing-role:admin'), { gateway: { 'x-user': 'ann' } }],
    ['audit', {}, runsAs('ann'), { gateway: { 'x-user': 'ann', 'x-roles': 'admin auditor' } }],
  ],
  'optional authentication tells no credential from a bad one': [
    ['maybe', {}, ANONYMOUS, { except: { MCP: MISSING } }],
    ['maybe', user('plain'), runsAs('user:plain')],
    ['maybe', bearer('nope'), refused(401, 'invalid-credential')],
  ],
  "an authenticator's error is a 503 that hides its cause": [
    ['member', { cookie: 'sid=broken' }, refused(503, 'Authentication service unavailable')],
  ],
  'all scopes and roles are needed': [
    ['write', user('plain'), refused(403, 'authz.missing-scope:orders:read')],
    ['write', user('reader'), refused(403, 'authz.missing-scope:orders:write')],
    ['write', user('writer'), runsAs('user:writer')],
    ['audit', user('staff'), refused(403, 'authz.missing-role:auditor')],
    ['audit', user('admin'), runsAs('user:admin')],
  ],
  'an internal procedure admits only the internal credential': [
    ['sync', user('admin'), refused(403, 'authz.internal-audience'), NO_TOOL],
    ['sync', user('lookalike'), refused(403, 'authz.internal-audience'), NO_TOOL],
    ['sync', bearer(derive('catalog')), refused(401, 'invalid-credential')],
    ['sync', bearer(derive('orders')), runsAs('netscript:internal'), NO_TOOL],
  ],
  'without declared access, the authorizer decides': [
    ['legacy.report', {}, MISSING],
    ['legacy.report', user('plain'), refused(403, 'authz.missing-scope:orders:read')],
    ['legacy.report', user('reader'), runsAs('user:reader')],
    ['legacy.orphan', user('admin'), refused(403, 'authz.no-matching-rule')],
  ],
  'input is judged only after the caller': [
    ['member', {}, MISSING, text(5)],
    ['member', user('plain'), refused(400, 'Input validation failed'), text(5)],
  ],
  "a procedure's body limit holds": [
    ['small', user('plain'), ANONYMOUS, text('x'.repeat(50))],
    ['small', user('plain'), refused(413), text('x'.repeat(100))],
  ],
  'a quota by address counts refused calls too': [
    ['byAddress', {}, MISSING, from('192.0.2.1')],
    ['byAddress', user('plain'), runsAs('user:plain'), from('192.0.2.1')],
    ['byAddress', user('admin'), OVER_QUOTA, from('192.0.2.1')],
    ['byAddress', user('admin'), runsAs('user:admin'), from('192.0.2.2')],
  ],
  'a quota by principal follows the caller': [
    ['byPrincipal', user('plain'), runsAs('user:plain'), from('192.0.2.1')],
    ['byPrincipal', user('plain'), runsAs('user:plain'), from('192.0.2.2')],
    ['byPrincipal', user('plain'), OVER_QUOTA, from('192.0.2.3')],
    ['byPrincipal', user('admin'), runsAs('user:admin')],
  ],
  'a quota by input follows the value': [
    ['byInput', user('plain'), ANONYMOUS, text('a')],
    ['byInput', user('plain'), ANONYMOUS, text('a')],
    ['byInput', user('plain'), OVER_QUOTA, text('a')],
    ['byInput', user('plain'), ANONYMOUS, text('b')],
  ],
};

for (const [transport, send] of Object.entries(TRANSPORTS)) {
  describe(`over ${transport}`, () => {
    const app = shared('transports');
    for (const [title, calls] of Object.entries(CASES)) {
      test(title, async () => {
        for (const [name, credentials, usual, { except, ...more } = {}] of calls) {
          const { status, message, subject } = except?.[transport] ?? usual;
          const call = { name, credentials, input: {}, gateway: {}, ...more };
          let outcome;
          const runs = await app.ranDuring(async () => (outcome = await send(app, call)));
          const expected = status === 200 ? { status, output: { ran: name, subject } } : { status, message: message ?? outcome.message };
          assert.deepEqual({ call, outcome, runs }, { call, outcome: expected, runs: status === 200 ? [name] : [] });
        }
      });
    }
  });
}
