// The RPC protocol, on the profile `wire`, over HTTP and over a WebSocket.
import assert from 'node:assert/strict';
import { getEventMeta, isDefinedError } from '@orpc/client';
import {
  assertBadRequest, assertError, assertHas, assertIssues, assertNoRoute, byIndex, bytesOf, connect, drain,
  EPOCH, eventually, failure, infoOf, issuePaths, it, pattern, SECRET, unique,
} from '../lib/wire.mjs';

const { rpc, rpcUrl, http, batching, postBatch, onEachLink } = await connect();
const at = new Date('2024-02-29T23:59:58.120Z');

// Calls

onEachLink('a procedure without input answers in an envelope', async ({ rpc, http }) => {
  assert.equal(await rpc.ping(), 'pong');
  const response = await http('POST', '/rpc/ping');
  assertHas(response, { status: 200, type: 'application/json' });
  assert.equal(response.body.json, 'pong');
});

onEachLink('no output is undefined, and null output is null', async ({ rpc }) => {
  assert.equal(await rpc.system.noop(), undefined);
  assert.equal(await rpc.echo.body(null), null);
});

onEachLink('any JSON value is valid at the root', async ({ rpc }) => {
  for (const value of [0, false, '', 'naïve 🦀', [], {}, [1, [2.5, { a: null }]]]) {
    assert.deepEqual(await rpc.echo.body(value), value);
  }
});

onEachLink('create, read, update and delete', async ({ rpc }) => {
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

onEachLink('success is 200 whatever the REST route declares', async ({ http }) => {
  const created = await http('POST', '/rpc/notes/create', { json: { json: { slug: unique(), title: 'x' } } });
  assert.equal(created.status, 200);
  assert.equal((await http('POST', '/rpc/notes/remove', { json: { json: { id: created.body.json.id } } })).status, 200);
});

onEachLink('detailed input and output are plain values', async ({ rpc }) => {
  assert.deepEqual(await rpc.pages.put({ params: { key: 'k' }, query: {}, headers: {}, body: { text: 'hi' } }), {
    status: 201,
    headers: { etag: '"v1"', 'set-cookie': ['a=1', 'b=2'] },
    body: { key: 'k', text: 'hi', draft: false },
  });
});

onEachLink('GET carries the envelope in ?data=', async ({ viaGet }) => {
  const input = { text: 'a b+c&d=%20', at, big: -7n };
  assert.deepEqual(await viaGet.echo.search(input), input);
  assert.equal((await viaGet.tree.top()).route, 'top');
});

onEachLink('GET is refused unless the route is GET', async ({ rpc, viaGet, http }) => {
  const slug = unique();
  assertHas(await failure(viaGet.notes.create({ slug, title: 'x' })), { code: 'METHOD_NOT_SUPPORTED', status: 405 });
  assertError(await http('GET', '/rpc/ping'), 405, 'METHOD_NOT_SUPPORTED');
  await rpc.notes.create({ slug, title: 'the slug is still free' });
});

onEachLink('HEAD does not run a procedure', async ({ http }) => {
  assert.equal((await http('HEAD', '/rpc/ping')).status, 405);
});

it('a path that names no procedure gets the service 404', async () => {
  for (const path of ['/rpc/nope', '/rpc/notes', '/rpc/notes.list', '/rpc/ping/extra']) {
    assertNoRoute(await http('POST', path, { json: {} }), `/api${path}`);
  }
  assertHas(await failure(rpc.nope()), { defined: false, code: 'NOT_FOUND', status: 404 });
});

// Native values

onEachLink('Date and BigInt keep their types at any depth', async ({ rpc }) => {
  const input = { ledger: [{ at, amount: 1n }, { at: EPOCH, amount: -(2n ** 63n) }], stamps: { first: at } };
  assert.deepEqual(await rpc.echo.native(input), input);
  assert.deepEqual(await rpc.echo.fields({ rule: { kind: 'once', at } }), { rule: { kind: 'once', at } });
});

onEachLink('a string that looks like a date or a number stays a string', async ({ rpc }) => {
  const input = { text: at.toISOString(), words: ['9007199254740993'] };
  assert.deepEqual(await rpc.echo.fields(input), input);
});

onEachLink('Set, Map, URL and undefined arrive as input', async ({ rpc }) => {
  const url = new URL('https://example.com/a?b=c');
  const output = await rpc.echo.native({ set: new Set([3, 1, 2]), map: new Map([['k', at]]), url, holes: [1, undefined, 3], signed: undefined });
  assert.deepEqual(output, { set: [1, 2, 3], map: { k: at }, url: url.href, holes: [1, null, 3] });
});

onEachLink('a 64-bit integer is a number while that is safe and a BigInt beyond', async ({ rpc }) => {
  assert.deepEqual(await rpc.echo.native({ signed: -5, unsigned: 5n }), { signed: -5, unsigned: 5 });
  const wide = { signed: -(2n ** 63n), unsigned: 2n ** 64n - 1n };
  assert.deepEqual(await rpc.echo.native(wide), wide);
  assertIssues(await failure(rpc.echo.native({ signed: 2n ** 63n })), ['signed']);
});

onEachLink('an unsafe integer in untyped output is a BigInt', async ({ postText }) => {
  const { body } = await postText('/rpc/echo/body', '{"json":{"n":[9007199254740993]}}');
  assert.deepEqual(body, { json: { n: ['9007199254740993'] }, meta: [[0, 'n', 0]] });
});

onEachLink('NaN and an invalid Date are rejected, not dropped', async ({ rpc }) => {
  assertIssues(await failure(rpc.echo.fields({ ratio: NaN })), ['ratio']);
  assertIssues(await failure(rpc.echo.fields({ at: new Date(NaN) })), ['at']);
});

// Errors

onEachLink('a missing field is reported at its own path', async ({ rpc }) => {
  assertIssues(await failure(rpc.notes.create({ slug: unique() })), ['title']);
  assertIssues(await failure(rpc.notes.create({ slug: unique(), title: 'x', author: {} })), ['author', 'displayName']);
  assertIssues(await failure(rpc.notes.get()), []);
});

onEachLink('every broken constraint is reported', async ({ rpc }) => {
  const input = { slug: 'Not OK', title: '', priority: 6, tags: [...'abcdef'], author: { displayName: '', email: 'nope' } };
  assertIssues(
    await failure(rpc.notes.create(input)),
    ['slug'], ['title'], ['priority'], ['tags'], ['author', 'displayName'], ['author', 'email'],
  );
});

onEachLink('a wrong type is an issue, and strings are not coerced', async ({ rpc }) => {
  assertIssues(await failure(rpc.echo.fields({ count: '5' })), ['count']);
  assertIssues(await failure(rpc.echo.fields({ ids: [1, 2.5] })), ['ids', 1]);
  assertIssues(await failure(rpc.echo.fields({ status: 'Draft' })), ['status']);
});

onEachLink('a tagged union is checked against the variant that its tag names', async ({ rpc }) => {
  assert.deepEqual(await rpc.echo.fields({ rule: { kind: 'never' } }), { rule: { kind: 'never' } });
  assertIssues(await failure(rpc.echo.fields({ rule: { kind: 'every', minutes: 0 } })), ['rule', 'minutes']);
  assert.equal(issuePaths(await failure(rpc.echo.fields({ rule: { kind: 'daily' } })))[0][0], 'rule');
});

onEachLink('a declared error is defined, with typed data', async ({ rpc }) => {
  const error = await failure(rpc.fail({ kind: 'quota', limit: 7 }));
  assert.ok(isDefinedError(error));
  assertHas(error, { code: 'QUOTA_EXCEEDED', status: 429, message: 'Quota exceeded', data: { limit: 7, resetAt: EPOCH } });
  assertHas(await failure(rpc.fail({ kind: 'locked' })), { defined: true, code: 'LOCKED_OUT', status: 403, message: 'LOCKED_OUT', data: undefined });
});

onEachLink('common codes have a default status and message', async ({ rpc }) => {
  const defaults = [
    ['BAD_REQUEST', 400, 'Bad Request'], ['UNAUTHORIZED', 401, 'Unauthorized'], ['FORBIDDEN', 403, 'Forbidden'],
    ['NOT_FOUND', 404, 'Not Found'], ['CONFLICT', 409, 'Conflict'], ['TOO_MANY_REQUESTS', 429, 'Too Many Requests'],
    ['SERVICE_UNAVAILABLE', 503, 'Service Unavailable'], ['SOMETHING_ELSE', 500, 'SOMETHING_ELSE'],
  ];
  for (const [code, status, message] of defaults) {
    assertHas(await failure(rpc.fail({ kind: 'adhoc', code })), { defined: false, code, status, message });
  }
});

onEachLink('an undeclared failure or a panic is a 500 that leaks nothing', async ({ rpc, http }) => {
  for (const kind of ['crash', 'panic']) {
    const response = await http('POST', '/rpc/fail', { json: { json: { kind } } });
    assert.equal(assertError(response, 500, 'INTERNAL_SERVER_ERROR').message, 'Internal server error');
    assert.ok(!response.text.includes(SECRET));
  }
  assert.equal(await rpc.ping(), 'pong');
});

onEachLink('a malformed envelope is a 400', async ({ http, postText }) => {
  const bodies = ['{"json":', 'null', '{"json":1,"meta":5}', '{"json":{},"meta":[[1,"at"]]}', '{"json":"x","meta":[[0]]}'];
  for (const body of bodies) assertBadRequest(await postText('/rpc/echo/body', body));
  assertBadRequest(await http('GET', '/rpc/echo/search?data=%7Boops'));
});

onEachLink('a body that is not an envelope is a 400', async ({ http, postText }) => {
  assertBadRequest(await postText('/rpc/echo/body', '[1]'));
  assertBadRequest(await http('POST', '/rpc/echo/body', { headers: { 'content-type': 'text/plain' }, body: '{"json":1}' }));
});

// Files

onEachLink('files travel in multipart beside other values', async ({ rpc }) => {
  const file = new File([pattern(70_000)], 'scan.png', { type: 'image/png' });
  const extras = [new File(['one'], 'a.txt', { type: 'text/plain' }), new File(['{}'], 'b.json', { type: 'application/json' })];
  assert.deepEqual(await rpc.files.upload({ title: 'Scan', takenAt: at, file, extras }), {
    title: 'Scan',
    takenAt: at,
    files: await Promise.all([file, ...extras].map(infoOf)),
  });
});

onEachLink('a file is valid as the whole input and as the whole output', async ({ rpc }) => {
  const file = await rpc.files.download({ name: 'data.json', size: 600, type: 'application/json' });
  assertHas(file, { name: 'data.json', type: 'application/json' });
  assert.deepEqual(await bytesOf(file), pattern(600));
  assert.deepEqual(await rpc.files.store(file), await infoOf(file));
});

onEachLink('a file nested in the output is restored', async ({ rpc }) => {
  const { madeAt, parts } = await rpc.files.bundle({ name: 'part.bin', size: 300 });
  assert.deepEqual([madeAt, parts.length, parts[0].name], [EPOCH, 1, 'part.bin']);
  assert.deepEqual(await bytesOf(parts[0]), pattern(300));
});

// Event streams

onEachLink('a stream yields typed events with ids, then its final value', async ({ rpc }) => {
  const { values, result } = await drain(await rpc.events.count({ to: 3, end: 'total' }));
  assert.deepEqual(values.map((event) => [event.n, event.at - EPOCH, getEventMeta(event).id]), [[1, 1000, '1'], [2, 2000, '2'], [3, 3000, '3']]);
  assert.ok(values[0].at instanceof Date);
  assert.equal(getEventMeta(values[0]).retry, 50);
  assert.deepEqual({ ...result }, { total: 3 });
});

onEachLink('a stream resumes after Last-Event-ID', async ({ rpc }) => {
  const { values, result, error } = await drain(await rpc.events.count({ to: 5 }, { lastEventId: '3' }));
  assert.deepEqual([values.map((event) => event.n), result, error], [[4, 5], undefined, undefined]);
});

onEachLink('a declared error ends a stream with an error event', async ({ rpc }) => {
  const { values, error } = await drain(await rpc.events.count({ to: 2, end: 'quota' }));
  assert.equal(values.length, 2);
  assertHas(error, { defined: true, code: 'QUOTA_EXCEEDED', status: 429, data: { limit: 2, resetAt: EPOCH } });
});

onEachLink('a failure or a panic inside a stream is an error event that leaks nothing', async ({ http, eventsOf }) => {
  for (const end of ['crash', 'panic']) {
    const response = await http('POST', '/rpc/events/count', { json: { json: { to: 1, end } } });
    assertHas(response, { status: 200, type: 'text/event-stream' });
    const events = eventsOf(response);
    assert.deepEqual(events.map(({ event }) => event), ['message', 'error']);
    assertHas(events[1].data.json, { defined: false, code: 'INTERNAL_SERVER_ERROR', status: 500 });
    assert.ok(!response.text.includes(SECRET));
  }
});

onEachLink('events arrive as they happen, and an abort drops the stream', async ({ rpc }) => {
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

onEachLink('a large double in untyped JSON stays a number', async ({ rpc }) => {
  const doubles = [1e18, -1e18, 2 ** 53, 2 ** 60, 2 ** 64, 1e21];
  assert.deepEqual(await rpc.echo.body({ doubles, big: 10n ** 18n }), { doubles, big: 10n ** 18n });
});

onEachLink('other JavaScript types in untyped JSON come back as plain JSON', async ({ rpc }) => {
  const sent = [at, new Set([1]), new Map([['a', 1]]), 7n];
  assert.deepEqual(await rpc.echo.body(sent), [at.toISOString(), [1], { a: 1 }, 7]);
});
