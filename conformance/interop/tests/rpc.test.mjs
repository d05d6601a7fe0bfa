// The RPC protocol, on the profile `wire`.
import assert from 'node:assert/strict';
import { getEventMeta, isDefinedError } from '@orpc/client';
import {
  assertBadRequest, assertError, assertHas, assertIssues, assertNoRoute, byIndex, bytesOf, connect, drain,
  EPOCH, eventually, failure, infoOf, issuePaths, it, parseEvents, pattern, SECRET, unique,
} from '../lib/wire.mjs';

const { rpc, rpcUrl, rpcWith, http, postText, batching, postBatch } = await connect();
const viaGet = rpcWith({ method: 'GET' });
const at = new Date('2024-02-29T23:59:58.120Z');

// Calls

it('a procedure without input answers in an envelope', async () => {
  assert.equal(await rpc.ping(), 'pong');
  const response = await http('POST', '/rpc/ping');
  assertHas(response, { status: 200, type: 'application/json' });
  assert.equal(response.body.json, 'pong');
});

it('no output is undefined, and null output is null', async () => {
  assert.equal(await rpc.system.noop(), undefined);
  assert.equal(await rpc.echo.body(null), null);
});

it('any JSON value is valid at the root', async () => {
  for (const value of [0, false, '', 'naïve 🦀', [], {}, [1, [2.5, { a: null }]]]) {
    assert.deepEqual(await rpc.echo.body(value), value);
  }
});

it('create, read, update and delete', async () => {
  const slug = unique();
  const note = await rpc.notes.create({ slug, title: 'First', author: { displayName: 'Ada' }, dueAt: at });
  const { id, createdAt, ...rest } = note;
  assert.ok(createdAt instanceof Date);
  assert.deepEqual(rest, { slug, title: 'First', status: 'draft', priority: 3, tags: [], author: { displayName: 'Ada' }, dueAt: at });
  assert.deepEqual(await rpc.notes.get({ id }), note);
  assert.deepEqual(await rpc.notes.update({ id, status: 'published' }), { ...note, status: 'published' });
  assert.equal((await rpc.notes.update({ id, dueAt: null })).dueAt, null);
  assert.equal(await rpc.notes.remove({ id }), undefined);
  assert.equal((await failure(rpc.notes.get({ id }))).code, 'NOT_FOUND');
});

it('success is 200 whatever the REST route declares', async () => {
  const created = await http('POST', '/rpc/notes/create', { json: { json: { slug: unique(), title: 'x' } } });
  assert.equal(created.status, 200);
  assert.equal((await http('POST', '/rpc/notes/remove', { json: { json: { id: created.body.json.id } } })).status, 200);
});

it('detailed input and output are plain values', async () => {
  assert.deepEqual(await rpc.pages.put({ params: { key: 'k' }, query: {}, headers: {}, body: { text: 'hi' } }), {
    status: 201,
    headers: { etag: '"v1"', 'set-cookie': ['a=1', 'b=2'] },
    body: { key: 'k', text: 'hi', draft: false },
  });
});

it('GET carries the envelope in ?data=', async () => {
  const input = { text: 'a b+c&d=%20', at, big: -7n };
  assert.deepEqual(await viaGet.echo.search(input), input);
  assert.equal((await viaGet.tree.top()).route, 'top');
});

it('GET is refused unless the route is GET', async () => {
  const slug = unique();
  assertHas(await failure(viaGet.notes.create({ slug, title: 'x' })), { code: 'METHOD_NOT_SUPPORTED', status: 405 });
  assertError(await http('GET', '/rpc/ping'), 405, 'METHOD_NOT_SUPPORTED');
  await rpc.notes.create({ slug, title: 'the slug is still free' });
});

it('HEAD does not run a procedure', async () => {
  assert.equal((await http('HEAD', '/rpc/ping')).status, 405);
});

it('a path that names no procedure gets the service 404', async () => {
  for (const path of ['/rpc/nope', '/rpc/notes', '/rpc/notes.list', '/rpc/ping/extra']) {
    assertNoRoute(await http('POST', path, { json: {} }), `/api${path}`);
  }
  assertHas(await failure(rpc.nope()), { defined: false, code: 'NOT_FOUND', status: 404 });
});

// Native values

it('Date and BigInt keep their types at any depth', async () => {
  const input = { ledger: [{ at, amount: 1n }, { at: EPOCH, amount: -(2n ** 63n) }], stamps: { first: at } };
  assert.deepEqual(await rpc.echo.native(input), input);
  assert.deepEqual(await rpc.echo.fields({ rule: { kind: 'once', at } }), { rule: { kind: 'once', at } });
});

it('a string that looks like a date or a number stays a string', async () => {
  const input = { text: at.toISOString(), words: ['9007199254740993'] };
  assert.deepEqual(await rpc.echo.fields(input), input);
});

it('Set, Map, URL and undefined arrive as input', async () => {
  const url = new URL('https://example.com/a?b=c');
  const output = await rpc.echo.native({ set: new Set([3, 1, 2]), map: new Map([['k', at]]), url, holes: [1, undefined, 3], signed: undefined });
  assert.deepEqual(output, { set: [1, 2, 3], map: { k: at }, url: url.href, holes: [1, null, 3] });
});

it('a 64-bit integer is a number while that is safe and a BigInt beyond', async () => {
  assert.deepEqual(await rpc.echo.native({ signed: -5, unsigned: 5n }), { signed: -5, unsigned: 5 });
  const wide = { signed: -(2n ** 63n), unsigned: 2n ** 64n - 1n };
  assert.deepEqual(await rpc.echo.native(wide), wide);
  assertIssues(await failure(rpc.echo.native({ signed: 2n ** 63n })), ['signed']);
});

it('an unsafe integer in untyped output is a BigInt', async () => {
  const { body } = await postText('/rpc/echo/body', '{"json":{"n":[9007199254740993]}}');
  assert.deepEqual(body, { json: { n: ['9007199254740993'] }, meta: [[0, 'n', 0]] });
});

it('NaN and an invalid Date are rejected, not dropped', async () => {
  assertIssues(await failure(rpc.echo.fields({ ratio: NaN })), ['ratio']);
  assertIssues(await failure(rpc.echo.fields({ at: new Date(NaN) })), ['at']);
});

// Errors

it('a missing field is reported at its own path', async () => {
  assertIssues(await failure(rpc.notes.create({ slug: unique() })), ['title']);
  assertIssues(await failure(rpc.notes.create({ slug: unique(), title: 'x', author: {} })), ['author', 'displayName']);
  assertIssues(await failure(rpc.notes.get()), []);
});

it('every broken constraint is reported', async () => {
  const input = { slug: 'Not OK', title: '', priority: 6, tags: [...'abcdef'], author: { displayName: '', email: 'nope' } };
  assertIssues(
    await failure(rpc.notes.create(input)),
    ['slug'], ['title'], ['priority'], ['tags'], ['author', 'displayName'], ['author', 'email'],
  );
});

it('a wrong type is an issue, and strings are not coerced', async () => {
  assertIssues(await failure(rpc.echo.fields({ count: '5' })), ['count']);
  assertIssues(await failure(rpc.echo.fields({ ids: [1, 2.5] })), ['ids', 1]);
  assertIssues(await failure(rpc.echo.fields({ status: 'Draft' })), ['status']);
});

it('a tagged union is checked against the variant that its tag names', async () => {
  assert.deepEqual(await rpc.echo.fields({ rule: { kind: 'never' } }), { rule: { kind: 'never' } });
  assertIssues(await failure(rpc.echo.fields({ rule: { kind: 'every', minutes: 0 } })), ['rule', 'minutes']);
  assert.equal(issuePaths(await failure(rpc.echo.fields({ rule: { kind: 'daily' } })))[0][0], 'rule');
});

it('a declared error is defined, with typed data', async () => {
  const error = await failure(rpc.fail({ kind: 'quota', limit: 7 }));
  assert.ok(isDefinedError(error));
  assertHas(error, { code: 'QUOTA_EXCEEDED', status: 429, message: 'Quota exceeded', data: { limit: 7, resetAt: EPOCH } });
  assertHas(await failure(rpc.fail({ kind: 'locked' })), { defined: true, code: 'LOCKED_OUT', status: 403, message: 'LOCKED_OUT', data: undefined });
});

it('common codes have a default status and message', async () => {
  const defaults = [
    ['BAD_REQUEST', 400, 'Bad Request'], ['UNAUTHORIZED', 401, 'Unauthorized'], ['FORBIDDEN', 403, 'Forbidden'],
    ['NOT_FOUND', 404, 'Not Found'], ['CONFLICT', 409, 'Conflict'], ['TOO_MANY_REQUESTS', 429, 'Too Many Requests'],
    ['SERVICE_UNAVAILABLE', 503, 'Service Unavailable'], ['SOMETHING_ELSE', 500, 'SOMETHING_ELSE'],
  ];
  for (const [code, status, message] of defaults) {
    assertHas(await failure(rpc.fail({ kind: 'adhoc', code })), { defined: false, code, status, message });
  }
});

it('an undeclared failure or a panic is a 500 that leaks nothing', async () => {
  for (const kind of ['crash', 'panic']) {
    const response = await http('POST', '/rpc/fail', { json: { json: { kind } } });
    assert.equal(assertError(response, 500, 'INTERNAL_SERVER_ERROR').message, 'Internal server error');
    assert.ok(!response.text.includes(SECRET));
  }
  assert.equal(await rpc.ping(), 'pong');
});

it('a malformed envelope is a 400', async () => {
  const bodies = ['{"json":', 'null', '{"json":1,"meta":5}', '{"json":{},"meta":[[1,"at"]]}', '{"json":"x","meta":[[0]]}'];
  for (const body of bodies) assertBadRequest(await postText('/rpc/echo/body', body));
  assertBadRequest(await http('GET', '/rpc/echo/search?data=%7Boops'));
});

it('a body that is not an envelope is a 400', async () => {
  assertBadRequest(await postText('/rpc/echo/body', '[1]'));
  assertBadRequest(await http('POST', '/rpc/echo/body', { headers: { 'content-type': 'text/plain' }, body: '{"json":1}' }));
});

// Files

it('files travel in multipart beside other values', async () => {
  const file = new File([pattern(70_000)], 'scan.png', { type: 'image/png' });
  const extras = [new File(['one'], 'a.txt', { type: 'text/plain' }), new File(['{}'], 'b.json', { type: 'application/json' })];
  assert.deepEqual(await rpc.files.upload({ title: 'Scan', takenAt: at, file, extras }), {
    title: 'Scan',
    takenAt: at,
    files: await Promise.all([file, ...extras].map(infoOf)),
  });
});

it('a file is valid as the whole input and as the whole output', async () => {
  const file = await rpc.files.download({ name: 'data.json', size: 600, type: 'application/json' });
  assertHas(file, { name: 'data.json', type: 'application/json' });
  assert.deepEqual(await bytesOf(file), pattern(600));
  assert.deepEqual(await rpc.files.store(file), await infoOf(file));
});

it('a file nested in the output is restored', async () => {
  const { madeAt, parts } = await rpc.files.bundle({ name: 'part.bin', size: 300 });
  assert.deepEqual([madeAt, parts.length, parts[0].name], [EPOCH, 1, 'part.bin']);
  assert.deepEqual(await bytesOf(parts[0]), pattern(300));
});

// Event streams

it('a stream yields typed events with ids, then its final value', async () => {
  const { values, result } = await drain(await rpc.events.count({ to: 3, end: 'total' }));
  assert.deepEqual(values.map((event) => [event.n, event.at - EPOCH, getEventMeta(event).id]), [[1, 1000, '1'], [2, 2000, '2'], [3, 3000, '3']]);
  assert.ok(values[0].at instanceof Date);
  assert.equal(getEventMeta(values[0]).retry, 50);
  assert.deepEqual({ ...result }, { total: 3 });
});

it('a stream resumes after Last-Event-ID', async () => {
  const { values, result, error } = await drain(await rpc.events.count({ to: 5 }, { lastEventId: '3' }));
  assert.deepEqual([values.map((event) => event.n), result, error], [[4, 5], undefined, undefined]);
});

it('a declared error ends a stream with an error event', async () => {
  const { values, error } = await drain(await rpc.events.count({ to: 2, end: 'quota' }));
  assert.equal(values.length, 2);
  assertHas(error, { defined: true, code: 'QUOTA_EXCEEDED', status: 429, data: { limit: 2, resetAt: EPOCH } });
});

it('a failure or a panic inside a stream is an error event that leaks nothing', async () => {
  for (const end of ['crash', 'panic']) {
    const response = await http('POST', '/rpc/events/count', { json: { json: { to: 1, end } } });
    assertHas(response, { status: 200, type: 'text/event-stream' });
    const events = parseEvents(response.text);
    assert.deepEqual(events.map(({ event }) => event), ['message', 'error']);
    assertHas(events[1].data.json, { defined: false, code: 'INTERNAL_SERVER_ERROR', status: 500 });
    assert.ok(!response.text.includes(SECRET));
  }
});

it('events arrive as they happen, and an abort drops the stream', async () => {
  const watch = unique();
  const controller = new AbortController();
  const events = await rpc.events.count({ to: 1000, delayMs: 100, watch }, { signal: controller.signal });
  assert.equal((await events.next()).value.n, 1);
  assert.equal(await rpc.events.active({ watch }), 1);
  controller.abort();
  await eventually(() => rpc.events.active({ watch }), 0);
});

// Batches

for (const mode of ['streaming', 'buffered']) {
  it(`a ${mode} batch settles each call on its own`, async () => {
    const { client, statuses } = batching(mode);
    const [pong, fields, nothing, quota, invalid, unknown] = await Promise.all([
      client.ping(),
      client.echo.fields({ at, big: 2n }),
      client.system.noop(),
      failure(client.fail({ kind: 'quota', limit: 1 })),
      failure(client.notes.get({ id: 0 })),
      failure(client.nope()),
    ]);
    assert.deepEqual([pong, fields, nothing], ['pong', { at, big: 2n }, undefined]);
    assertHas(quota, { defined: true, status: 429, data: { limit: 1, resetAt: EPOCH } });
    assertIssues(invalid, ['id']);
    assert.equal(unknown.status, 404);
    assert.deepEqual(statuses, [207]);
  });
}

it('a streaming batch does not hold a fast call behind a slow one', async () => {
  const { client, statuses } = batching('streaming');
  const arrivals = [];
  const wait = async (label, ms) => arrivals.push((await client.system.wait({ label, ms })).label);
  await Promise.all([wait('slow', 500), wait('fast', 0)]);
  assert.deepEqual(arrivals, ['fast', 'slow']);
  assert.deepEqual(statuses, [207]);
});

it('a GET batch reaches GET procedures only', async () => {
  const { client, statuses } = batching('buffered', { method: 'GET', headers: { 'x-tenant': 'acme' } });
  const [waited, refused] = await Promise.all([client.system.wait({ label: 'a' }), failure(client.ping())]);
  assert.deepEqual(waited, { label: 'a', tenant: 'acme' });
  assert.equal(refused.code, 'METHOD_NOT_SUPPORTED');
  assert.deepEqual(statuses, [207]);
});

it('a batch of more than ten calls is a 413, and a malformed one a 400', async () => {
  const pings = (length) => Array.from({ length }, () => ({ path: '/ping' }));
  assert.deepEqual(byIndex((await postBatch(pings(10))).body).map(({ index }) => index), [...Array(10).keys()]);
  assert.equal((await postBatch(pings(11))).status, 413);
  const headers = { 'x-orpc-batch': 'buffered' };
  assert.equal((await http('POST', '/rpc/ping/__batch__', { headers, json: { url: `${rpcUrl}/ping` } })).status, 400);
});

it('a batch item cannot replace a header of the real request', async () => {
  const item = { path: '/system/wait', headers: { 'x-tenant': 'inner' }, body: { json: { label: 'a' } } };
  assert.equal((await postBatch([item], { 'x-tenant': 'outer' })).body[0].body.json.tenant, 'outer');
});

it('an empty batch is a 400', async () => {
  assert.equal((await postBatch([])).status, 400);
});

it('a large double in untyped JSON stays a number', async () => {
  const doubles = [1e18, -1e18, 2 ** 53, 2 ** 60, 2 ** 64, 1e21];
  assert.deepEqual(await rpc.echo.body({ doubles, big: 10n ** 18n }), { doubles, big: 10n ** 18n });
});

it('other JavaScript types in untyped JSON come back as plain JSON', async () => {
  const sent = [at, new Set([1]), new Map([['a', 1]]), 7n];
  assert.deepEqual(await rpc.echo.body(sent), [at.toISOString(), [1], { a: 1 }, 7]);
});
