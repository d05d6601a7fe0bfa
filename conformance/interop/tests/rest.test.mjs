// The REST projection, on the profile `wire`.
import assert from 'node:assert/strict';
import {
  assertBadRequest, assertError, assertHas, assertIssues, assertNoRoute, bytesOf, connect, drain, EPOCH,
  failure, infoOf, it, parseEvents, pattern, SECRET, unique,
} from '../lib/wire.mjs';

const { server, rest, http, postText } = await connect();
const iso = '2024-02-29T23:59:58.000Z';
const at = new Date(iso);
const get = async (path) => (await http('GET', path)).body;

// Routing

it('a procedure without a route is POST on its router path', async () => {
  assertHas(await http('POST', '/ping'), { status: 200, type: 'application/json', body: 'pong' });
  assertHas(await http('POST', '/system/noop'), { status: 200, text: '' });
  assert.equal(await rest.system.noop(), undefined);
});

it('another path gets the service 404, and another method a 405', async () => {
  assertNoRoute(await http('GET', '/nope'), '/api/nope');
  // A replaced default path is not served: this one is a note's id.
  for (const [method, path] of [['GET', '/ping'], ['PUT', '/notes/1'], ['POST', '/notes/create']]) {
    assert.equal((await http(method, path)).status, 405, path);
  }
  assert.equal((await http('HEAD', '/tree/top')).status, 200);
});

it('a literal segment beats a parameter, which beats a rest parameter', async () => {
  assert.deepEqual(await get('/tree/top'), { route: 'top', value: '' });
  assert.deepEqual(await get('/tree/leaf'), { route: 'node', value: 'leaf' });
  assert.deepEqual(await get('/tree/a/b/c.txt'), { route: 'path', value: 'a/b/c.txt' });
  assertNoRoute(await http('GET', '/tree'), '/api/tree');
});

it('matching falls back when the better path lacks the method', async () => {
  assert.deepEqual((await http('POST', '/tree/top')).body, { route: 'mark', value: 'top' });
});

it('one trailing slash is ignored', async () => {
  assert.equal((await get('/tree/top/')).route, 'top');
  assert.equal((await http('GET', '/notes/')).status, 200);
});

it('path parameters are percent-decoded after matching', async () => {
  for (const name of ['a b', 'a/b', 'café 🦀', 'what?#']) {
    assert.deepEqual(await rest.tree.node({ name }), { route: 'node', value: name });
  }
});

// Input

it('create, read, update and delete', async () => {
  const created = await http('POST', '/notes', { json: { slug: unique(), title: 'First', dueAt: iso } });
  assert.equal(created.status, 201);
  const note = created.body;
  assertHas(note, { title: 'First', status: 'draft', priority: 3, tags: [], dueAt: iso, author: undefined });
  assert.deepEqual(await rest.notes.get({ id: note.id }), note);
  assert.deepEqual(await rest.notes.update({ id: note.id, title: 'Second' }), { ...note, title: 'Second' });
  assertHas(await http('DELETE', `/notes/${note.id}`), { status: 204, text: '' });
  assertHas(await failure(rest.notes.remove({ id: note.id })), { defined: true, code: 'NOT_FOUND', status: 404, data: { id: note.id } });
});

it('a list is filtered by its query', async () => {
  const [shared, rare] = [unique(), unique()];
  await rest.notes.create({ slug: unique(), title: 'a', tags: [shared] });
  await rest.notes.create({ slug: unique(), title: 'b', tags: [shared, rare], status: 'published' });
  const titles = ({ items, total }) => [items.map((note) => note.title), total];
  assert.deepEqual(titles(await rest.notes.list({ tags: [shared], limit: 1 })), [['a'], 2]);
  assert.deepEqual(titles(await rest.notes.list({ tags: [shared], status: 'published' })), [['b'], 1]);
  assert.deepEqual(titles(await get(`/notes?tags=${shared}&tags=${rare}`)), [['b'], 1]);
});

it('a path parameter wins over the query and the body', async () => {
  assert.deepEqual(await get('/tree/real?name=fake&note=n'), { route: 'node', value: 'real', note: 'n' });
  assert.deepEqual((await http('POST', '/tree/real', { json: { key: 'fake', note: 'n' } })).body, { route: 'mark', value: 'real', note: 'n' });
});

it('a query key counts on any method if it names a field, and no data is an empty object', async () => {
  assert.deepEqual((await http('POST', '/echo/fields?text=kept&other=ignored')).body, { text: 'kept' });
  assert.deepEqual((await http('POST', '/echo/fields')).body, {});
  assert.deepEqual(await get('/echo/search'), {});
});

it('a body that cannot merge with path parameters is a 400', async () => {
  assertBadRequest(await http('POST', '/tree/a', { json: ['note'] }));
  assertBadRequest(await http('POST', '/tree/a', { headers: { 'content-type': 'text/plain' }, body: '{"note":"lost"}' }));
});

it('bracket notation builds objects and lists of strings', async () => {
  const cases = {
    'a=1&b=x+y&c': { a: '1', b: 'x y', c: '' },
    'a=1&a=2': { a: ['1', '2'] },
    'a[]=1&a[]=2': { a: ['1', '2'] },
    'a[1]=y&a[0]=x': { a: ['x', 'y'] },
    'a%5Bb%5D%5B0%5D%5Bc%5D=1': { a: { b: [{ c: '1' }] } },
    'a[0]=x&a[k]=y': { a: { 0: 'x', k: 'y' } },
  };
  for (const [query, expected] of Object.entries(cases)) assert.deepEqual(await get(`/echo/query?${query}`), expected, query);
});

it('query values are coerced by the type of their field', async () => {
  const input = {
    text: '123', count: -4, ratio: 0.25, flag: false, at, big: 9007199254740993n, status: 'archived', ids: [3, 1],
    words: ['true'], range: { min: 1 }, sort: [{ field: 'a', desc: true }, { field: 'b', desc: false }], labels: { k: '7' },
  };
  assert.deepEqual(await rest.echo.search(input), { ...input, at: iso, big: '9007199254740993' });
});

it('coercion reaches inside a tagged union', async () => {
  const rule = { kind: 'every', minutes: 15, paused: true };
  assert.deepEqual(await rest.echo.search({ rule }), { rule });
});

it('a value that cannot be coerced is an issue at its path', async () => {
  const cases = { 'count=abc': ['count'], 'flag=1': ['flag'], 'at=soon': ['at'], 'ids[0]=1&ids[1]=x': ['ids', 1], 'range[max]=1.5': ['range', 'max'] };
  for (const [query, path] of Object.entries(cases)) assertIssues(assertBadRequest(await http('GET', `/echo/search?${query}`)), path);
  assertIssues(assertBadRequest(await http('GET', '/notes/abc')), ['id']);
  assert.deepEqual(await get('/echo/search?count='), {});
});

it('one bare value fills a list', async () => {
  assert.deepEqual(await get('/echo/search?ids=7&words=a,b'), { ids: [7], words: ['a,b'] });
});

it('any RFC 3339 timestamp is a Date', async () => {
  for (const text of ['2024-02-29T23:59:58Z', '2024-03-01T01:59:58+02:00']) {
    assert.deepEqual((await http('POST', '/echo/fields', { json: { at: text } })).body, { at: iso });
  }
});

it('URL-encoded and multipart forms use bracket notation and coercion', async () => {
  const entries = [['text', 'a&b'], ['flag', 'on'], ['ids[]', '1'], ['ids[]', '2'], ['range[min]', '3']];
  const multipart = new FormData();
  for (const entry of entries) multipart.append(...entry);
  for (const body of [new URLSearchParams(entries), multipart]) {
    assert.deepEqual((await http('POST', '/echo/fields', { body })).body, { text: 'a&b', flag: true, ids: [1, 2], range: { min: 3 } });
  }
});

it('dates, BigInts and unsafe 64-bit integers are strings in JSON', async () => {
  const output = await rest.echo.native({ ledger: [{ at, amount: 5n }], signed: -(2n ** 63n), unsigned: 5, set: new Set([2, 1]) });
  assert.deepEqual(output, { ledger: [{ at: iso, amount: '5' }], signed: '-9223372036854775808', unsigned: 5, set: [1, 2] });
});

it('an integer literal is read without rounding', async () => {
  assert.deepEqual((await postText('/echo/native', '{"unsigned":9007199254740993}')).body, { unsigned: '9007199254740993' });
});

it('detailed input and output map onto the HTTP message', async () => {
  const created = await http('PUT', '/pages/a%20b?draft=true', { json: { text: 'hi' } });
  assertHas(created, { status: 201, body: { key: 'a b', text: 'hi', draft: true } });
  assert.equal(created.headers.get('etag'), '"v1"');
  assert.deepEqual(created.headers.getSetCookie(), ['a=1', 'b=2']);
  const replaced = await rest.pages.put({ params: { key: 'k' }, headers: { 'If-Match': '"v1"' }, body: { text: 'again' } });
  assertHas(replaced, { status: 200, body: { key: 'k', text: 'again', draft: false } });
});

// Errors

it('an error is the bare error object', async () => {
  assertHas(await http('POST', '/fail', { json: { kind: 'quota', limit: 7 } }), {
    status: 429,
    body: { defined: true, code: 'QUOTA_EXCEEDED', status: 429, message: 'Quota exceeded', data: { limit: 7, resetAt: EPOCH.toISOString() } },
  });
  const crash = await http('POST', '/fail', { json: { kind: 'crash' } });
  assertError(crash, 500, 'INTERNAL_SERVER_ERROR');
  assert.ok(!crash.text.includes(SECRET));
});

it('a malformed body is a 400', async () => {
  assertBadRequest(await postText('/notes', '{"slug":'));
  assertBadRequest(await http('POST', '/files', { headers: { 'content-type': 'multipart/form-data' }, body: 'no boundary' }));
});

it('absurd nesting is a 400', async () => {
  assertBadRequest(await postText('/echo/body', '['.repeat(50_000) + ']'.repeat(50_000)));
});

// Files

it('files are uploaded as form fields, and an omitted list is empty', async () => {
  const file = new File([pattern(5000)], 'scan.png', { type: 'image/png' });
  const extra = new File(['one'], 'a.txt', { type: 'text/plain' });
  const files = [await infoOf(file), await infoOf(extra)];
  assert.deepEqual(await rest.files.upload({ title: '1', takenAt: at, file, extras: [extra] }), { title: '1', takenAt: iso, files });
  assert.deepEqual(await rest.files.upload({ title: '2', file, extras: [] }), { title: '2', files: [files[0]] });
});

it('a lone file is the request body', async () => {
  const file = new File(['{"not":"parsed"'], 'résumé.json', { type: 'application/json' });
  assert.deepEqual(await rest.files.store(file), await infoOf(file));
  const bare = await http('PUT', '/files/raw', { headers: { 'content-type': 'image/png' }, body: pattern(9) });
  assertHas(bare.body, { name: 'blob', type: 'image/png', size: 9 });
});

it('a lone file is the response body', async () => {
  const response = await http('GET', '/files/report.bin?size=1000');
  assertHas(response, { status: 200, type: 'application/octet-stream', bytes: pattern(1000) });
  assert.match(response.headers.get('content-disposition'), /filename="report\.bin"/);
  const file = await rest.files.download({ name: 'data.json', type: 'application/json' });
  assert.deepEqual([file.name, await bytesOf(file)], ['data.json', pattern(16)]);
});

// Event streams

it('a stream is SSE with bare JSON data', async () => {
  const response = await http('GET', '/events/count?to=3&end=total', { headers: { 'last-event-id': '1' } });
  assertHas(response, { status: 200, type: 'text/event-stream' });
  assert.deepEqual(parseEvents(response.text), [
    { event: 'message', id: '2', retry: '50', data: { n: 2, at: '2030-01-01T00:00:02.000Z' } },
    { event: 'message', id: '3', data: { n: 3, at: '2030-01-01T00:00:03.000Z' } },
    { event: 'done', data: { total: 3 } },
  ]);
});

it('a stream fails with an error event, but bad input fails before it starts', async () => {
  const { values, error } = await drain(await rest.events.count({ to: 1, end: 'quota' }));
  assert.equal(values.length, 1);
  assertHas(error, { defined: true, code: 'QUOTA_EXCEEDED', data: { limit: 1, resetAt: EPOCH.toISOString() } });
  assertIssues(assertBadRequest(await http('GET', '/events/count?to=-1')), ['to']);
});

it('an idle stream opens with a comment and sends more to stay alive', async () => {
  const response = await fetch(`${server.url}/api/events/count?to=1&delayMs=60000`, { signal: AbortSignal.timeout(9000) });
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.match(/^:/gm)?.length >= 2) break;
  }
  assert.doesNotMatch(text, /^(data|event)/m);
  assert.ok(text.match(/^:/gm).length >= 2);
});
