// Clients and assertions for the profile `wire`.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createORPCClient, ORPCError } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import { oc } from '@orpc/contract';
import { OpenAPILink } from '@orpc/openapi-client/fetch';
import { start } from './server.mjs';
import { byHand, openSocket } from './socket.mjs';

const CASE_TIMEOUT_MS = 20_000;

export const SECRET = 'hunter2';
export const EPOCH = new Date('2030-01-01T00:00:00.000Z');

/** A case with a time limit. */
export const it = (name, body) => test(name, { timeout: CASE_TIMEOUT_MS }, body);

const route = (method, path, more) => oc.route({ method, path, ...more });

/** The routes of the profile, which is all that OpenAPILink reads from a contract. */
export const contract = {
  ping: oc,
  fail: oc,
  system: { noop: oc, wait: route('GET', '/system/wait') },
  notes: {
    create: route('POST', '/notes'),
    get: route('GET', '/notes/{id}'),
    list: route('GET', '/notes'),
    update: route('PATCH', '/notes/{id}'),
    remove: route('DELETE', '/notes/{id}'),
  },
  echo: {
    body: oc,
    query: route('GET', '/echo/query'),
    search: route('GET', '/echo/search'),
    fields: oc,
    native: oc,
  },
  pages: { put: route('PUT', '/pages/{key}', { inputStructure: 'detailed', outputStructure: 'detailed' }) },
  files: {
    upload: route('POST', '/files'),
    store: route('PUT', '/files/raw'),
    download: route('GET', '/files/{name}'),
    bundle: oc,
  },
  events: { count: route('GET', '/events/count'), active: route('GET', '/events/active') },
  tree: {
    path: route('GET', '/tree/{+path}'),
    node: route('GET', '/tree/{name}'),
    top: route('GET', '/tree/top'),
    mark: route('POST', '/tree/{key}'),
  },
};

/** Starts the profile for the calling test file and returns ways to talk to it. */
export async function connect() {
  const server = await start('wire');
  after(() => server.stop());
  const rpcUrl = `${server.url}/api/rpc`;
  const rpcWith = (options) => createORPCClient(new RPCLink({ url: rpcUrl, ...options }));
  const rest = createORPCClient(new OpenAPILink(contract, { url: `${server.url}/api` }));

  /** Fetches `/api<path>`. `json` is sent as the body, and `body` in the result is parsed when it is JSON. */
  async function http(method, path, { json, headers, body } = {}) {
    const response = await fetch(`${server.url}/api${path}`, {
      method,
      redirect: 'manual',
      headers: json === undefined ? headers : { 'content-type': 'application/json', ...headers },
      body: json === undefined ? body : JSON.stringify(json),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const text = bytes.toString();
    const type = response.headers.get('content-type')?.split(';')[0].trim();
    const isJson = type === 'application/json' && text !== '' && !response.headers.has('content-disposition');
    const parsed = isJson ? JSON.parse(text) : undefined;
    return { path, status: response.status, headers: response.headers, type, bytes, text, body: parsed };
  }

  /** Posts `text` untouched, labelled as JSON. */
  const postingWith = (send) => (path, text) => send('POST', path, { headers: { 'content-type': 'application/json' }, body: text });
  const postText = postingWith(http);

  /** For each stock link: clients that call by POST and by GET, and ways to write a request by hand. */
  const links = {
    HTTP: async () => ({ rpc: rpcWith(), viaGet: rpcWith({ method: 'GET' }), http, postText, eventsOf: ({ text }) => parseEvents(text) }),
    async WebSocket() {
      const [posting, getting, bare] = await Promise.all([1, 2, 3].map(() => openSocket(server.url)));
      const send = byHand(bare);
      return { rpc: posting.link(), viaGet: getting.link({ method: 'GET' }), http: send, postText: postingWith(send), eventsOf: ({ events }) => events };
    },
  };

  /** A case that holds on every link. */
  function onEachLink(name, body) {
    for (const [link, open] of Object.entries(links)) it(`${name} (${link})`, async () => body(await open()));
  }

  /** A batching RPC client, and the status of each HTTP request it has made. */
  function batching(mode, options) {
    const statuses = [];
    const client = rpcWith({
      plugins: [new BatchLinkPlugin({ mode, groups: [{ condition: () => true, context: {} }] })],
      async fetch(request, init) {
        const response = await fetch(request, init);
        statuses.push(response.status);
        return response;
      },
      ...options,
    });
    return { client, statuses };
  }

  /** Posts a hand-made buffered batch. Each item has `path` in place of `url`. */
  const postBatch = (items, headers) =>
    http('POST', '/rpc/ping/__batch__', {
      headers: { 'x-orpc-batch': 'buffered', ...headers },
      json: items.map(({ path, ...item }) => ({ url: `${rpcUrl}${path}`, ...item })),
    });

  return { server, rpcUrl, rpc: rpcWith(), rest, rpcWith, http, postText, batching, postBatch, onEachLink };
}

let serial = 0;
/** A fresh value for a slug, tag or watch key. */
export const unique = () => `u${++serial}`;

export const byIndex = (items) => items.toSorted((a, b) => a.index - b.index);

/** The ORPCError that `call` rejects with. */
export async function failure(call) {
  const error = await call.then((value) => assert.fail(`expected an error, got ${typeof value}`), (thrown) => thrown);
  assert.ok(error instanceof ORPCError, error);
  return error;
}

/** Compares the listed properties only. */
export function assertHas(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual?.[key]])), expected);
}

/** Checks a raw response for an undeclared error (in an envelope on RPC, bare on REST) and returns the error. */
export function assertError(response, status, code) {
  assert.equal(response.status, status, response.text.slice(0, 300));
  const error = response.path.startsWith('/rpc/') ? response.body?.json : response.body;
  assertHas(error, { defined: false, code, status });
  assert.equal(typeof error.message, 'string');
  assert.deepEqual(Object.keys(error).filter((key) => key !== 'data').sort(), ['code', 'defined', 'message', 'status']);
  return error;
}

export const assertBadRequest = (response) => assertError(response, 400, 'BAD_REQUEST');

export function assertNoRoute(response, path) {
  assert.equal(response.status, 404, path);
  assertHas(response.body, { error: 'NOT_FOUND', path });
}

/** Checks a validation error and returns the paths of its issues. */
export function issuePaths(error) {
  assertHas(error, { defined: false, code: 'BAD_REQUEST', status: 400 });
  assert.ok(error.data?.issues?.length > 0, 'data.issues is a non-empty list');
  for (const { path, message } of error.data.issues) {
    assert.ok(Array.isArray(path), 'an issue has a path');
    assert.ok(typeof message === 'string' && message !== '', 'an issue has a message');
  }
  return error.data.issues.map((issue) => issue.path);
}

/** Checks that a validation error has issues at exactly these paths. */
export function assertIssues(error, ...paths) {
  const asSet = (list) => new Set(list.map((path) => JSON.stringify(path)));
  assert.deepEqual(asSet(issuePaths(error)), asSet(paths));
}

/** Reads an event iterator to its end: `{ values, result }`, or `{ values, error }` if it throws. */
export async function drain(iterator) {
  const values = [];
  try {
    for (;;) {
      const { done, value } = await iterator.next();
      if (done) return { values, result: value };
      values.push(value);
    }
  } catch (error) {
    return { values, error };
  }
}

/** The events of a complete SSE body, without comments, and with `data` parsed as JSON. */
export function parseEvents(text) {
  assert.match(text, /(^|\n\r?\n)$/, 'the stream ends on a blank line');
  return text.split(/\r?\n\r?\n/).flatMap((block) => {
    const fields = block.split(/\r?\n/).map((line) => /^([^:]+): ?(.*)$/s.exec(line)?.slice(1)).filter(Boolean);
    const data = fields.filter(([name]) => name === 'data').map(([, value]) => value).join('\n');
    if (fields.length === 0) return [];
    return { event: 'message', ...Object.fromEntries(fields), data: data ? JSON.parse(data) : undefined };
  });
}

/** Polls `read` until it gives `expected`. */
export async function eventually(read, expected, withinMs = 8000) {
  const deadline = Date.now() + withinMs;
  while (await read() !== expected && Date.now() < deadline) await sleep(25);
  assert.equal(await read(), expected);
}

/** The content that `files.download` and `files.bundle` generate. */
export const pattern = (size) => Buffer.from(Uint8Array.from({ length: size }, (_, i) => i % 251));

export const bytesOf = async (blob) => Buffer.from(await blob.arrayBuffer());

/** The FileInfo that the profile reports for `file`. */
export async function infoOf(file) {
  const sha256 = createHash('sha256').update(await bytesOf(file)).digest('hex');
  return { name: file.name, type: file.type, size: file.size, sha256 };
}

/** Fetches the OpenAPI document, with readers that do not depend on how its schemas are laid out. */
export async function openDocument(http) {
  const { body: document } = await http('GET', '/openapi.json');

  function lookup(ref) {
    assert.match(ref, /^#\//);
    const keys = ref.slice(2).split('/').map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'));
    const target = keys.reduce((node, key) => node?.[key], document);
    assert.notEqual(target, undefined, `${ref} resolves`);
    return target;
  }
  const resolve = (node) => (node?.$ref ? resolve(lookup(node.$ref)) : node);

  /** Whether `value` satisfies `schema`. Covers the keywords that the profile needs; formats are not checked. */
  function accepts(schema, value) {
    assert.notEqual(schema, undefined, 'a schema is present');
    if (typeof schema === 'boolean') return schema;
    const fits = (other) => accepts(other, value);
    const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
    const within = (size, min, max) => !(size < min) && !(size > max);
    const ofType = {
      number: () =>
        within(value, schema.minimum, schema.maximum) &&
        !(value <= schema.exclusiveMinimum) && !(value >= schema.exclusiveMaximum),
      string: () =>
        within([...value].length, schema.minLength, schema.maxLength) && new RegExp(schema.pattern ?? '', 'u').test(value),
      array: () =>
        within(value.length, schema.minItems, schema.maxItems) &&
        value.every((item, i) => accepts(schema.prefixItems?.[i] ?? schema.items ?? true, item)),
      object: () =>
        (schema.required ?? []).every((key) => key in value) &&
        Object.entries(value).every(([key, item]) =>
          accepts(schema.properties?.[key] ?? schema.additionalProperties ?? true, item)
        ),
    };
    return (!schema.$ref || fits(lookup(schema.$ref))) &&
      [schema.type ?? type].flat().some((name) => name === type || (name === 'integer' && Number.isInteger(value))) &&
      (!('const' in schema) || schema.const === value) &&
      (schema.enum?.includes(value) ?? true) &&
      (schema.allOf?.every(fits) ?? true) &&
      (schema.anyOf?.some(fits) ?? true) &&
      (!schema.oneOf || schema.oneOf.filter(fits).length === 1) &&
      (schema.not === undefined || !fits(schema.not)) &&
      (ofType[type]?.() ?? true);
  }

  /** Every value of `keyword` on `schema` or on a schema that it refers to or is composed of. */
  function keyword(schema, name) {
    const parts = [schema?.$ref && lookup(schema.$ref), schema?.allOf, schema?.anyOf, schema?.oneOf].flat().filter(Boolean);
    return [...(schema?.[name] === undefined ? [] : [schema[name]]), ...parts.flatMap((part) => keyword(part, name))];
  }
  const property = (schema, name) => keyword(schema, 'properties').find((properties) => name in properties)?.[name];

  const operations = Object.entries(document.paths).flatMap(([path, item]) =>
    ['get', 'head', 'post', 'put', 'patch', 'delete'].filter((method) => item[method]).map((method) => ({
      ...item[method],
      path,
      method: method.toUpperCase(),
      parameters: [...item.parameters ?? [], ...item[method].parameters ?? []].map(resolve),
      requestBody: resolve(item[method].requestBody),
      responses: Object.fromEntries(Object.entries(item[method].responses ?? {}).map(([key, value]) => [key, resolve(value)])),
    }))
  );
  const operation = (id) => operations.find((entry) => entry.operationId === id) ?? assert.fail(`no operation ${id}`);
  const jsonSchema = (holder) => holder?.content?.['application/json']?.schema;

  return { document, operations, operation, jsonSchema, accepts, keyword, property, lookup };
}
