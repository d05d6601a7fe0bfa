// The guards, quotas and limits give the same verdicts on every transport.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { bearer, derive, shared, user } from '../lib/guards.mjs';
import { TRANSPORTS } from '../lib/transports.mjs';

const runsAs = (subject) => ({ status: 200, subject });
const refused = (status, message) => ({ status, message });
const [ANONYMOUS, MISSING, OVER_QUOTA] = [runsAs(null), refused(401, 'missing-identity-header'), refused(429)];
const from = (address) => ({ gateway: { 'x-forwarded-for': address } });
const text = (value) => ({ input: { text: value } });

/** Each case is calls in turn: the procedure, the credentials, the verdict, and any input or gateway headers. */
const CASES = {
  'an open procedure ignores credentials, good or bad': [
    ['open', {}, ANONYMOUS],
    ['open', user('admin'), ANONYMOUS],
    ['open', bearer('nope'), ANONYMOUS],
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
  "a gateway's headers give a principal": [
    ['audit', {}, refused(403, 'authz.missing-role:admin'), { gateway: { 'x-user': 'ann' } }],
    ['audit', {}, runsAs('ann'), { gateway: { 'x-user': 'ann', 'x-roles': 'admin auditor' } }],
  ],
  'optional authentication tells no credential from a bad one': [
    ['maybe', {}, ANONYMOUS],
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
    ['sync', user('admin'), refused(403, 'authz.internal-audience')],
    ['sync', user('lookalike'), refused(403, 'authz.internal-audience')],
    ['sync', bearer(derive('catalog')), refused(401, 'invalid-credential')],
    ['sync', bearer(derive('orders')), runsAs('netscript:internal')],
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
    ['small', {}, ANONYMOUS, text('x'.repeat(50))],
    ['small', {}, refused(413), text('x'.repeat(100))],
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
    ['byInput', {}, ANONYMOUS, text('a')],
    ['byInput', {}, ANONYMOUS, text('a')],
    ['byInput', {}, OVER_QUOTA, text('a')],
    ['byInput', {}, ANONYMOUS, text('b')],
  ],
};

for (const [transport, send] of Object.entries(TRANSPORTS)) {
  describe(`over ${transport}`, () => {
    const app = shared('transports');
    for (const [title, calls] of Object.entries(CASES)) {
      test(title, async () => {
        for (const [name, credentials, { status, message, subject }, more] of calls) {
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
