// Commands and the relay over HTTP, on the profile `ledger`.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { user } from '../lib/guards.mjs';
import {
  applied, conflicted, crashed, entry, fails, followed, keyReused, replayed, RETRY_MS, sameMessage, scenario, signed, unique,
} from '../lib/ledger.mjs';
import { openDocument } from '../lib/wire.mjs';

// Keys and replay

scenario('a command commits its write with a receipt, an audit row and an outbox row', async ({ app, account, committed }) => {
  applied(await app.credit(unique(), { account, amount: 5 }), { account, amount: 5, memo: null, balance: 5, version: 1 });
  applied(await app.rpc.debit(unique(), { account, amount: 7, memo: 'rent' }), { account, amount: 7, memo: 'rent', balance: -2, version: 2 });
  assert.deepEqual(await app.balance(account), { balance: -2, version: 2 });
  await committed(2);
});

scenario('a retry gets the first answer, though the state has moved on, and runs no handler', async ({ app, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  applied(await app.credit(key, change), entry(change, 5, 1));
  applied(await app.credit(unique(), change), entry(change, 10, 2));
  replayed(await app.credit(key, change), entry(change, 5, 1));
  replayed(await app.credit(key, { ...change, fail: 'panic' }), entry(change, 5, 1));
  assert.equal(await app.runs(account), 2);
  await committed(2);
});

scenario('RPC and REST replay each other', async ({ app, account, committed }) => {
  const [first, second, change] = [unique(), unique(), { account, amount: 5, memo: { tags: ['a'] } }];
  applied(await app.rpc.credit(first, change), entry(change, 5, 1));
  applied(await app.credit(second, change), entry(change, 10, 2));
  replayed(await app.rpc.credit(first, change), entry(change, 5, 1));
  replayed(await app.credit(first, change), entry(change, 5, 1));
  replayed(await app.rpc.credit(second, change), entry(change, 10, 2));
  await committed(2);
});

scenario('a quoted key is the bare key, and case matters', async ({ app, account }) => {
  const [key, change] = [`key-${unique()}`, { account, amount: 5 }];
  applied(await app.credit(`"${key}"`, change), entry(change, 5, 1));
  replayed(await app.credit(key, change), entry(change, 5, 1));
  applied(await app.credit(key.toUpperCase(), change), entry(change, 10, 2));
});

scenario('a key has 16 to 256 bytes, and any other is a 422 that says so', async ({ app, account, committed }) => {
  const change = { account, amount: 5 };
  for (const key of [undefined, '', 'k'.repeat(15), `"${'k'.repeat(15)}"`, 'k'.repeat(257)]) {
    for (const response of [await app.credit(key, change), await app.rpc.credit(key, change)]) {
      fails(response, 422, 'VALIDATION_ERROR');
      for (const part of [/idempotency-key/i, /16/]) assert.match(response.body.message, part);
    }
  }
  applied(await app.credit('k'.repeat(16), change), entry(change, 5, 1));
  applied(await app.credit(`"${'k'.repeat(256)}"`, change), entry(change, 10, 2));
  await committed(2);
});

scenario('a key with another request is refused, and still replays its own', async ({ app, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  await app.credit(key, change);
  for (const other of [{ amount: 6 }, { memo: 'more' }, { expectedVersion: '1' }]) keyReused(await app.credit(key, { ...change, ...other }));
  keyReused(await app.rpc.credit(key, { ...change, amount: 6 }));
  replayed(await app.credit(key, change), entry(change, 5, 1));
  await committed(1);
});

scenario('nobody else gets the stored answer, but its owner does under another scheme', async ({ app, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  await app.credit(key, change);
  keyReused(await app.credit(key, change, { headers: user('clerk') }));
  assert.equal((await app.credit(key, change, { headers: { authorization: undefined } })).status, 401);
  replayed(await app.credit(key, change, { headers: { authorization: undefined, 'x-api-key': 'teller-token' } }), entry(change, 5, 1));
  await committed(1);
});

scenario('one key executes once per command and scope', async ({ app, account, committed }) => {
  const [key, change, elsewhere] = [unique(), { account, amount: 5 }, { account: unique(), amount: 9 }];
  for (const expect of [applied, replayed]) {
    expect(await app.credit(key, change), entry(change, 5, 1));
    expect(await app.debit(key, change), entry(change, 0, 2));
    expect(await app.credit(key, elsewhere), entry(elsewhere, 9, 1));
  }
  await committed(3);
});

scenario('the spelling of a request is not its identity, and doubles replay bit for bit', async ({ app, account }) => {
  const [key, change] = [unique(), { account, amount: 5, memo: { rates: [117.63331139400017, 1e21, 5e-324, 3], unit: 'a/b' } }];
  applied(await app.credit(key, change), entry(change, 5, 1));
  const respelled = `{ "memo": {"unit": "\\u0061\\/b", "rates": [117.633311394000170, 10E20, 4.9e-324, 3.0]}, "amount": 5.0, "account": "${account}" }`;
  replayed(await app.credit(key, respelled), entry(change, 5, 1));
});

scenario('a duplicate of a running command does not run', async ({ app, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  const leader = app.credit(key, { ...change, sleepMs: 600 });
  await app.entered(account);
  followed(await app.credit(key, change), entry(change, 5, 1));
  applied(await leader, entry(change, 5, 1));
  replayed(await app.credit(key, change), entry(change, 5, 1));
  assert.equal(await app.runs(account), 1);
  await committed(1);
});

// Failures

scenario('a declared error undoes everything and is not remembered', async ({ app, hook, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  for (const credit of [app.credit, app.rpc.credit]) {
    fails(await credit(key, { ...change, fail: 'declared' }), 423, 'REFUSED', { defined: true, message: 'Refused on request', data: { account } });
  }
  assert.deepEqual([await app.runs(account), await app.balance(account)], [2, { balance: 0, version: 0 }]);
  await committed(0);
  assert.deepEqual(hook.of(account), []);
  applied(await app.credit(key, change), entry(change, 5, 1));
});

scenario('a panic undoes everything, hides its text and frees the key', async ({ app, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  for (const credit of [app.credit, app.rpc.credit]) crashed(await credit(key, { ...change, fail: 'panic' }));
  await committed(0);
  applied(await app.credit(key, change), entry(change, 5, 1));
});

scenario('a stale expected version is a conflict, but not for a retry', async ({ app, account, committed }) => {
  const [first, second, change] = [unique(), unique(), { account, amount: 5, expectedVersion: '0' }];
  applied(await app.credit(first, change), entry(change, 5, 1));
  replayed(await app.credit(first, change), entry(change, 5, 1));
  for (const credit of [app.credit, app.rpc.credit]) conflicted(await credit(second, change));
  applied(await app.credit(second, { ...change, expectedVersion: '1' }), entry(change, 10, 2));
  await committed(2);
});

// The relay

scenario('an event arrives signed, with its trace if that is valid, and a replay sends no other', async ({ app, hook, account, committed }) => {
  const [key, change] = [unique(), { account, amount: 5, memo: { b: 1, a: 'é' } }];
  const trace = { traceparent: '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', tracestate: 'vendor=1' };
  await app.credit(key, change, { headers: trace });
  const [delivery] = await hook.received(account);
  signed(delivery);
  assert.equal(delivery.text, `{"data":{"account":"${account}","amount":5,"balance":5,"memo":{"a":"é","b":1},"version":1},"type":"ledger.credited"}`);
  assert.match(delivery.headers.traceparent, /^00-0af7651916cd43dd8448eb211c80319c-/);
  assert.equal(delivery.headers.tracestate, trace.tracestate);

  await app.credit(key, change);
  applied(await app.debit(key, change, { headers: { traceparent: 'unreadable' } }), entry(change, 0, 2));
  await committed(2);
  assert.notEqual(hook.of(account)[1]?.headers.traceparent, 'unreadable');
  assert.deepEqual(hook.of(account).map(({ type, id }) => [type, id === delivery.id]), [['ledger.credited', true], ['ledger.debited', false]]);
});

scenario('an error, a refusal and a redirect are each retried after the delay', async ({ app, hook, account, committed }) => {
  hook.answer(account, (attempt) => [500, 400, 307, 302, 200][attempt - 1]);
  await app.credit(unique(), { account, amount: 5 });
  await committed(1);
  assert.equal(hook.of(account).length, 5);
  sameMessage(hook.of(account), RETRY_MS - 20);
  assert.deepEqual(hook.deliveries.filter(({ path }) => path === '/moved'), []);
});

scenario('a message out of attempts is terminal until it is redriven', async ({ app, hook, account, committed }) => {
  hook.answer(account, (attempt) => (attempt <= 4 ? 503 : 204));
  await app.credit(unique(), { account, amount: 5 });
  await committed(1, 1);
  await sleep(3 * RETRY_MS);
  assert.equal(hook.of(account).length, 3);

  const [{ id }] = hook.of(account);
  assert.deepEqual(await app.redrive(id), { redriven: true });
  await committed(1);
  for (const other of [id, unique()]) assert.deepEqual(await app.redrive(other), { redriven: false });
  assert.equal(hook.of(account).length, 5);
  sameMessage(hook.of(account), RETRY_MS - 20);
}, { RELAY_MAX_ATTEMPTS: '3' });

scenario('a receipt and an unsent event outlive the process', async ({ app, hook, account, launch, committed }) => {
  const [key, change] = [unique(), { account, amount: 5 }];
  await app.stop();
  const silent = await launch({ WEBHOOK_URL: '' });
  applied(await silent.credit(key, change), entry(change, 5, 1));
  assert.equal((await silent.counts()).pending, 1);
  await silent.stop();

  const next = await launch();
  assert.deepEqual((await hook.received(account))[0].data, entry(change, 5, 1));
  replayed(await next.credit(key, change), entry(change, 5, 1));
  await committed(1);
});

// Canonical JSON and the document

scenario('jcs-v1 sorts, shortens and escapes, and refuses what it cannot keep', async ({ app }) => {
  const pairs = [
    [' { "2" : [ 1.0, -0, 1E21, 0.00000015 ], "10" : null } ', '{"10":null,"2":[1,0,1e+21,1.5e-7]}'],
    ['{"\\ufb33":1,"\\ud83d\\ude00":2}', '{"\u{1f600}":2,"\ufb33":1}'],
    ['"\\u0061\\/\\u000A\\u001F\\u007f\\u2028"', '"a/\\n\\u001f\x7f\u2028"'],
    ['9007199254740991', '9007199254740991'],
  ];
  for (const [input, canonical] of pairs) {
    const { status, text } = await app.canonical(input);
    assert.deepEqual([status, text], [200, canonical]);
  }
  for (const input of ['', '{', '1 2', 'NaN', '1e999', '"\\ud800"', '9007199254740992', '[-9007199254740993]']) {
    assert.equal((await app.canonical(input)).status, 400, input);
  }
});

scenario('OpenAPI shows the key and the command errors on commands only', async ({ app }) => {
  const { operation, jsonSchema, accepts } = await openDocument((method, path) => app.send(method, `/api${path}`));
  const keyOf = (id) => operation(id).parameters.find(({ name }) => name.toLowerCase() === 'idempotency-key');
  assert.deepEqual([keyOf('credit')?.in, keyOf('credit')?.required, keyOf('redrive')], ['header', false, undefined]);
  const documented = (code, data) => accepts(jsonSchema(operation('credit').responses[409]), { defined: true, code, status: 409, message: '', data });
  assert.ok(documented('COMMAND_CONFLICT', { kind: 'optimistic_conflict', retryable: false }));
  assert.ok(documented('IDEMPOTENCY_KEY_REUSE', { kind: 'idempotency_key_reuse', retryable: false }));
  assert.ok(documented('COMMAND_IN_PROGRESS', { kind: 'in_progress', retryable: true, retryAfterMs: 25 }));
  assert.ok(!documented('NOT_DECLARED', {}));
});
