// Clients, a webhook receiver and assertions for the profile `ledger`.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { eventually, user } from './guards.mjs';
import { start } from './server.mjs';
import { assertHas } from './wire.mjs';

const CASE_TIMEOUT_MS = 120_000;
const REQUEST_TIMEOUT_MS = 20_000;
const SIGNING_KEY = Buffer.from(Array.from({ length: 32 }, (_, i) => 255 - i * 7));

export const SECRET = `whsec_${SIGNING_KEY.toString('base64')}`;
export const LEASE_MS = 3000;
export const RETRY_MS = 200;

/** An account or key that no other case has used, in this run or an earlier one. */
export const unique = () => randomUUID();

/** The `Entry` for `change` when it leaves the account at this balance and version. */
export const entry = ({ account, amount, memo = null }, balance, version) => ({ account, amount, memo, balance, version });

/** A webhook endpoint. It accepts everything, except for accounts given to `answer`. */
async function receiver() {
  const deliveries = [];
  const scripts = new Map();
  const of = (account) => deliveries.filter((delivery) => delivery.data?.account === account);
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return; // The sender died before the body ended.
    const { method, url: path, headers } = request;
    const text = bytes.toString();
    const delivery = { ...parse(text), id: headers['webhook-id'], at: Date.now(), method, path, headers, text };
    deliveries.push(delivery);
    const account = delivery.data?.account;
    const status = (await scripts.get(account)?.(of(account).length)) ?? 204;
    response.writeHead(status, status >= 300 && status < 400 ? { location: '/moved' } : {}).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/events`,
    deliveries,
    of,
    /** `script` gets the number of the delivery for `account`, from 1, and gives a status or a promise of one. */
    answer: (account, script) => scripts.set(account, script),
    /** Waits for `count` deliveries for `account`, and returns all so far. */
    received: (account, count = 1) => eventually(() => of(account).length >= count && of(account), `delivery ${count}`),
    close: () => server.close().closeAllConnections(),
  };
}

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function client(server) {
  /** `body` is sent as JSON unless it is already text. Headers set to `undefined` are left out. */
  async function send(method, path, { body, headers, signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS) } = {}) {
    const all = { ...user('teller'), ...(body !== undefined && { 'content-type': 'application/json' }), ...headers };
    const response = await fetch(server.url + path, {
      method,
      signal,
      headers: Object.entries(all).filter(([, value]) => value !== undefined),
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: parse(text) };
  }

  async function read(path, query) {
    const response = await send('GET', query ? `${path}?${new URLSearchParams(query)}` : path);
    assert.equal(response.status, 200, response.text);
    return response.body;
  }

  const overRest = (name) => (key, change, { headers, signal } = {}) =>
    send('POST', `/api/${name}`, { body: change, headers: { 'idempotency-key': key, ...headers }, signal });

  /** Calls through the stock RPCLink, and reports the outcome in the shape that `send` has. */
  const overRpc = (name) => async (key, change) => {
    let response;
    const link = new RPCLink({
      url: `${server.url}/api/rpc`,
      headers: { ...user('teller'), 'idempotency-key': key },
      fetch: async (request, init) => (response = await fetch(request, init)),
    });
    const body = await createORPCClient(link)[name](change).catch((error) => error.toJSON?.() ?? assert.fail(error));
    return { status: response.status, headers: response.headers, text: JSON.stringify(body), body };
  };

  const self = {
    ...server,
    send,
    credit: overRest('credit'),
    debit: overRest('debit'),
    rpc: { credit: overRpc('credit'), debit: overRpc('debit') },
    balance: (account) => read('/api/balance', { account }),
    runs: (account) => read('/api/runs', { account }),
    tally: (account) => read('/api/tally', { account }),
    /** Opens the live feed with the stock client. `options` are the client's, such as `lastEventId`. */
    watch: (input, options) => createORPCClient(new RPCLink({ url: `${server.url}/api/rpc`, headers: user('teller') })).watch(input, options),
    counts: () => read('/api/counts'),
    redrive: async (id) => (await send('POST', '/api/redrive', { body: { id } })).body,
    canonical: (text) => send('POST', '/canonical', { body: text, headers: { authorization: undefined } }),
    /** Waits until a handler has written to `account` and holds its transaction open. */
    entered: (account) => eventually(() => self.runs(account), 'the handler writing'),
    /** Waits until no outbox row is pending, and returns the counts. */
    settled: () => eventually(() => self.counts().then((counts) => counts.pending === 0 && counts), 'an empty backlog'),
  };
  return self;
}

/** Runs a script on the database of a scenario. */
export function runSql({ store, databaseUrl }, sql) {
  if (store === 'PostgreSQL') return execFileSync('psql', ['--quiet', '--no-psqlrc', '--set', 'ON_ERROR_STOP=1', databaseUrl], { input: sql });
  const script = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())';
  return execFileSync('python3', ['-c', script, databaseUrl.replace('sqlite:', '')], { input: sql });
}

/** Each gives the URL of an empty database, and a function that removes it. */
const STORES = {
  SQLite() {
    const folder = mkdtempSync(join(tmpdir(), 'ledger-'));
    return [`sqlite:${join(folder, 'ledger.db')}`, () => rmSync(folder, { recursive: true, force: true })];
  },
  PostgreSQL() {
    const psql = (sql) => execFileSync('psql', ['--quiet', '--no-psqlrc', '--command', sql, process.env.TEST_POSTGRES_URL]);
    const name = `ledger_${unique().replaceAll('-', '')}`;
    psql(`CREATE DATABASE ${name}`);
    const url = Object.assign(new URL(process.env.TEST_POSTGRES_URL), { pathname: name });
    return [url.href, () => psql(`DROP DATABASE ${name} WITH (FORCE)`)];
  },
};

/**
 * A case on each store, with its own database, receiver (`hook`), server (`app`) and `account`. `launch` starts another server on the same database.
 * With `env.LATER`, there is no `app` yet.
 * `committed(n)` waits for the relay, then checks that each table has `n` rows, and how many are terminal.
 */
export function scenario(name, body, env = {}, timeout = CASE_TIMEOUT_MS) {
  for (const store of Object.keys(STORES)) {
    const skip = store === 'PostgreSQL' && !process.env.TEST_POSTGRES_URL && 'needs scripts/with-servers';
    test(`${name} (${store})`, { timeout, skip }, async (t) => body(await setUp(t, store, env)));
  }
}

async function setUp(t, store, env) {
  const [url, removeDatabase] = STORES[store]();
  const hook = await receiver();
  const servers = [];
  const ended = new AbortController();
  t.after(async () => {
    ended.abort();
    await Promise.allSettled(servers.map(async (server) => (await server).stop()));
    hook.close();
    removeDatabase();
  });

  function launch(more) {
    ended.signal.throwIfAborted();
    servers.push(start('ledger', {
      DATABASE_URL: url,
      WEBHOOK_URL: hook.url,
      WEBHOOK_SECRET: SECRET,
      RELAY_MAX_ATTEMPTS: '100',
      NO_PROXY: '127.0.0.1',
      no_proxy: '127.0.0.1',
      ...env,
      ...more,
    }).then(client));
    return servers.at(-1);
  }

  async function committed(rows, terminal = 0) {
    const counts = await (await servers.at(-1)).settled();
    assert.deepEqual(counts, { receipts: rows, audit: rows, outbox: rows, pending: 0, terminal });
  }
  return { t, store, databaseUrl: url, app: env.LATER ? undefined : await launch(), hook, account: unique(), launch, committed, signal: ended.signal };
}

/** `applied`, `replayed`, or the error's code. */
export function outcome({ status, headers, body, text }) {
  const mark = headers.get('idempotent-replayed');
  assert.ok(mark === null || (mark === 'true' && status === 200), `Idempotent-Replayed: ${mark} on a ${status}`);
  if (status === 200) return mark ? 'replayed' : 'applied';
  return body?.code ?? `${status} ${text}`;
}

export const applied = (response, expected) => assert.deepEqual([outcome(response), response.body], ['applied', expected]);
export const replayed = (response, expected) => assert.deepEqual([outcome(response), response.body], ['replayed', expected]);

export function fails(response, status, code, more) {
  assert.deepEqual([response.status, outcome(response)], [status, code], response.text.slice(0, 300));
  assertHas(response.body, { status, ...more });
}

const refusal = (code, kind, message) => (response) => fails(response, 409, code, { defined: true, message, data: { kind, retryable: false } });
export const keyReused = refusal('IDEMPOTENCY_KEY_REUSE', 'idempotency_key_reuse', 'The idempotency key was used for another request');
export const conflicted = refusal('COMMAND_CONFLICT', 'optimistic_conflict', 'The command no longer matches current state');
export const crashed = (response) => fails(response, 500, 'INTERNAL_SERVER_ERROR', { message: 'Internal server error', data: undefined });

export function inProgress(response) {
  fails(response, 409, 'COMMAND_IN_PROGRESS', { defined: true, message: 'An identical command is still in progress' });
  const { retryAfterMs = 0, ...data } = response.body.data;
  assert.deepEqual(data, { kind: 'in_progress', retryable: true });
  assert.ok(Number.isInteger(retryAfterMs) && retryAfterMs >= 0);
}

/** A duplicate of a running command either waits for its answer or is told to come back. */
export const followed = (response, expected) => (response.status === 200 ? replayed(response, expected) : inProgress(response));

/** Checks a delivery's method, address, time and signature. */
export function signed({ id, at, method, path, headers, text }) {
  assert.deepEqual([method, path, headers['content-type']], ['POST', '/events', 'application/json']);
  const timestamp = headers['webhook-timestamp'];
  assert.ok(id, 'webhook-id');
  assert.match(timestamp, /^\d+$/);
  assert.ok(Math.abs(timestamp * 1000 - at) < 5000, `webhook-timestamp ${timestamp} is the time of the attempt`);
  assert.equal(headers['webhook-signature'], `v1,${createHmac('sha256', SIGNING_KEY).update(`${id}.${timestamp}.${text}`).digest('base64')}`);
}

/** Checks that these deliveries are attempts at one message, at least `gapMs` apart. */
export function sameMessage(deliveries, gapMs) {
  for (const [index, delivery] of deliveries.entries()) {
    signed(delivery);
    assert.deepEqual([delivery.id, delivery.text], [deliveries[0].id, deliveries[0].text]);
    const gap = index ? delivery.at - deliveries[index - 1].at : Infinity;
    assert.ok(gap >= gapMs, `attempt ${index + 1} came after ${gap} ms`);
  }
}
