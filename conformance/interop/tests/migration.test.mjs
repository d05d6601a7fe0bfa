// The steps of docs/from-typescript.md: a Zod contract on real oRPC hands over to the profile `ledger`.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createORPCClient, isDefinedError, safe } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { oc } from '@orpc/contract';
import { implement } from '@orpc/server';
import { RPCHandler } from '@orpc/server/fetch';
import * as z from 'zod';
import { documentOf } from '../lib/catalog.mjs';
import { user } from '../lib/guards.mjs';
import { applied, entry, fails, keyReused, replayed, scenario, unique } from '../lib/ledger.mjs';
import { emptyFolder } from '../lib/orders.mjs';

const failure = (kind, retryable, more) => ({ status: 409, data: z.object({ kind: z.literal(kind), retryable: z.literal(retryable), ...more }) });
const errors = {
  VALIDATION_ERROR: { status: 422, data: z.object({ formErrors: z.array(z.string()), fieldErrors: z.record(z.string(), z.array(z.string())) }) },
  SERVICE_UNAVAILABLE: { status: 503, data: z.object({ retryAfter: z.int().min(1).optional(), reason: z.string().optional() }) },
  COMMAND_CONFLICT: failure('optimistic_conflict', false),
  IDEMPOTENCY_KEY_REUSE: failure('idempotency_key_reuse', false),
  COMMAND_IN_PROGRESS: failure('in_progress', true, { retryAfterMs: z.int().min(0).optional() }),
};
const change = { account: z.string().min(1).max(64), amount: z.int().min(1).max(1_000_000), memo: z.unknown().optional() };
const contract = {
  credit: oc
    .meta({ access: { authentication: 'required' } })
    .route({ method: 'POST', path: '/credit' })
    .input(z.object({ ...change, idempotencyKey: z.string() }))
    .output(z.object({ account: z.string(), amount: z.int(), memo: z.unknown().optional(), balance: z.int(), version: z.int() }))
    .errors(errors),
};

/** RFC 8785, which is JSON.stringify with sorted keys. */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** The old service, for accounts that are new. It commits a balance and its receipt together. */
function oldService(databaseUrl) {
  const os = implement(contract);
  const credit = os.credit.handler(({ input: { idempotencyKey, ...input } }) => {
    const { account, amount } = input;
    const actor = { kind: 'principal', subject: 'user:teller' };
    const material = { actor, command: 'ledger.credit', definitionVersion: 1, expectedVersion: null, input, scope: account };
    const answer = { ...input, balance: amount, version: 1 };
    const values = { account, amount, id: unique(), key: sha256(idempotencyKey), request: sha256(canonical(material)), answer: canonical(answer) };
    const variables = Object.entries(values).map(([name, value]) => `--set=${name}=${value}`);
    execFileSync('psql', ['--quiet', '--no-psqlrc', '--single-transaction', '--set=ON_ERROR_STOP=1', ...variables, '--file=-', databaseUrl], {
      input: `INSERT INTO ledger_account VALUES (:'account', :amount, 1);
        INSERT INTO netscript_command_receipt (id, scope, command_name, command_version, key_hash, request_hash,
          actor_kind, actor_subject, correlation_id, created_at, response_json, completed_at)
        VALUES (:'id', :'account', 'ledger.credit', 1, :'key', :'request', 'principal', 'user:teller', 'old', now(), :'answer', now());`,
    });
    return answer;
  });
  const handler = new RPCHandler({ credit });
  return async (request) => (await handler.handle(request, { prefix: '/api/rpc' })).response;
}

const caller = (app, send = fetch) => createORPCClient(new RPCLink({ url: `${app.url}/api/rpc`, headers: user('teller'), fetch: (request) => send(request) }));

test('diff finds only what really differs in the port of a command', async (t) => {
  const cwd = emptyFolder(t);
  writeFileSync(join(cwd, 'old.json'), JSON.stringify(await documentOf(contract)));
  writeFileSync(join(cwd, 'new.json'), execFileSync(process.env.SERVER, ['ledger', '--openapi']));
  const { stdout } = spawnSync(join(process.env.BIN, 'netscript'), ['diff', 'old.json', 'new.json'], { cwd, encoding: 'utf8' });
  assert.deepEqual(stdout.split('\n').filter((line) => line.includes(': ')), [
    // The port has a plain `i64` for `z.int()`.
    'breaks callers: credit: output.balance had the minimum -9007199254740991, and now has -9223372036854775808',
    'breaks callers: credit: output.balance had the maximum 9007199254740991, and now has 9223372036854775807',
    'breaks callers: credit: output.balance can now be a string',
  ]);
});

scenario('what the old service committed is replayed after the traffic moves', async ({ t, store, app, databaseUrl }) => {
  if (store !== 'PostgreSQL') return t.skip('the TypeScript package has no SQLite store');
  const [before, after] = [caller(app, oldService(databaseUrl)), caller(app)];
  for (const memo of [undefined, null, { a: null, b: [{}, { a: null }] }, 1e18, [2 ** 53, -(2 ** 60), 1e20, 1e21, 0.1]]) {
    const input = { account: unique(), amount: 5, memo, idempotencyKey: unique() };
    const first = await before.credit(input);
    assert.deepEqual(await after.credit(input), { ...first, memo: first.memo ?? null });
    replayed(await app.credit(undefined, input), entry(input, 5, 1));
    for (const other of [{ amount: 6 }, { memo: {} }, { memo: { b: [{}, {}] } }]) keyReused(await app.credit(undefined, { ...input, ...other }));
    assert.equal(await app.runs(input.account), 0);
    assert.equal((await after.credit({ ...input, idempotencyKey: unique() })).balance, 10);
  }
});

scenario('a key comes in the input, in the header, or the same in both', async ({ app, account, committed }) => {
  const [key, input] = [unique(), { account, amount: 5 }];
  applied(await app.rpc.credit(undefined, { ...input, idempotencyKey: key }), entry(input, 5, 1));
  replayed(await app.credit(key, input), entry(input, 5, 1));
  replayed(await app.credit(`"${key}"`, { ...input, idempotencyKey: key }), entry(input, 5, 1));
  fails(await app.credit(key, { ...input, idempotencyKey: unique() }), 422, 'VALIDATION_ERROR');
  await committed(1);
});

scenario("a typed caller reads a 422 by NetScript's schema, and no integer is rounded", async ({ app, account }) => {
  const refused = async (input) => {
    const { error } = await safe(caller(app).credit({ account, amount: 5, idempotencyKey: unique(), ...input }));
    assert.deepEqual([isDefinedError(error), error.code], [true, 'VALIDATION_ERROR']);
    const { formErrors, fieldErrors } = errors.VALIDATION_ERROR.data.parse(error.data);
    return [formErrors.length, Object.keys(fieldErrors)];
  };
  assert.deepEqual(await refused({ idempotencyKey: 'short' }), [0, ['idempotencyKey']]);
  assert.deepEqual(await refused({ memo: 10n ** 18n }), [1, []]);
  fails(await app.credit(unique(), `{"account":"${account}","amount":5,"memo":9007199254740993}`), 422, 'VALIDATION_ERROR');
});
