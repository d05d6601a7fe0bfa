// Commands in batches, in a browser, under contention and at their limits, on the profile `ledger`.
import assert from 'node:assert/strict';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { BatchLinkPlugin } from '@orpc/client/plugins';
import { openPage } from '../lib/browser.mjs';
import { user } from '../lib/guards.mjs';
import { applied, entry, fails, followed, outcome, replayed, scenario, unique } from '../lib/ledger.mjs';
import { openDocument } from '../lib/wire.mjs';

scenario('each call of a batch runs under its own key', async ({ app, account, committed }) => {
  let requests = 0;
  const rpc = createORPCClient(new RPCLink({
    url: `${app.url}/api/rpc`,
    headers: ({ context }) => ({ ...user('teller'), 'idempotency-key': context.key }),
    fetch: (request, init) => (requests++, fetch(request, init)),
    plugins: [new BatchLinkPlugin({ groups: [{ condition: () => true, context: {} }] })],
  }));
  const credit = (key) => rpc.credit({ account, amount: 5 }, { context: { key } }).then(({ version }) => version, ({ code }) => code);

  const keys = [unique(), unique(), undefined];
  const first = await Promise.all(keys.map(credit));
  assert.deepEqual(first.toSorted(), [1, 2, 'VALIDATION_ERROR']);
  assert.deepEqual(await Promise.all(keys.map(credit)), first);
  // The client moves a key that all calls share to the batch, where it serves only the first.
  assert.deepEqual(await Promise.all([keys[0], keys[0]].map(credit)), [first[0], 'VALIDATION_ERROR']);
  assert.equal(requests, 3);
  await committed(2);
});

scenario('a page on another origin sends a key and sees the replay', async ({ t, hook, account, launch }) => {
  const { origin } = new URL(hook.url);
  const app = await launch({ NETSCRIPT_CORS_ORIGINS: origin });
  hook.answer(undefined, () => 200);
  const { page } = await openPage(t);
  await page.goto(origin);
  const headers = { ...user('teller'), 'content-type': 'application/json', 'idempotency-key': unique() };
  const credit = () => page.evaluate(async ([url, init]) => {
    const response = await fetch(url, init);
    return [response.status, response.headers.get('idempotent-replayed')];
  }, [`${app.url}/api/credit`, { method: 'POST', headers, body: JSON.stringify({ account, amount: 5 }) }]);
  assert.deepEqual([await credit(), await credit()], [[200, null], [200, 'true']]);
});

scenario('two replicas apply simultaneous duplicates once, and distinct keys all', async ({ app, account, launch, committed }) => {
  const replicas = [app, await launch()];
  const burst = (key, change) => Promise.all(Array.from({ length: 40 }, (_, index) => replicas[index % 2].credit(key ?? unique(), change)));
  const change = { account, amount: 5 };
  const followers = (await burst(unique(), change)).filter((response) => outcome(response) !== 'applied');
  assert.equal(followers.length, 39);
  for (const response of followers) followed(response, entry(change, 5, 1));
  assert.deepEqual((await burst(undefined, change)).map(outcome), Array(40).fill('applied'));
  assert.deepEqual(await app.balance(account), { balance: 205, version: 41 });
  await committed(41);
});

scenario('a replay is the first answer byte for byte', async ({ app, account }) => {
  const [key, change] = [unique(), { account, amount: 5, memo: { z: [{ b: 1, a: 2 }], '\ufb33': 3, '\u{1f600}': 4, a: 1e21 } }];
  const [first, retry] = [await app.credit(key, change), await app.credit(key, change)];
  assert.deepEqual([outcome(retry), retry.text], ['replayed', first.text]);
});

scenario('a client that hangs up leaves a command for its retry to replay', async ({ app, account, committed }) => {
  const [key, change, hangUp] = [unique(), { account, amount: 5 }, new AbortController()];
  const first = app.credit(key, { ...change, sleepMs: 500 }, { signal: hangUp.signal }).catch(() => {});
  await app.entered(account);
  hangUp.abort();
  await first;
  followed(await app.credit(key, change), entry(change, 5, 1));
  assert.equal(await app.runs(account), 1);
});

scenario('what cannot be recorded is a 422, and a timeout a 503, as OpenAPI says', async ({ app, account, committed }) => {
  const { operation, jsonSchema, accepts } = await openDocument((method, path) => app.send(method, `/api${path}`));
  async function refused(change, status, code, key = unique()) {
    const response = await app.credit(key, change);
    fails(response, status, code, { defined: true });
    assert.ok(accepts(jsonSchema(operation('credit').responses[status]), response.body), response.text);
  }
  const change = { account, amount: 5 };
  const nested = (depth) => JSON.parse(`${'['.repeat(depth)}${']'.repeat(depth)}`);
  const faults = [{ memo: nested(63) }, { memo: Array(10_000).fill(0) }, { account: 'a\0' }, { expectedVersion: '' }];
  for (const fault of faults) await refused({ ...change, ...fault }, 422, 'VALIDATION_ERROR');
  await refused(`{"account":"${account}","amount":5,"memo":9007199254740993}`, 422, 'VALIDATION_ERROR');
  await refused(change, 422, 'VALIDATION_ERROR', 'short');
  await refused({ ...change, sleepMs: 60_000 }, 503, 'SERVICE_UNAVAILABLE');
  await committed(0);

  const [key, memo] = [unique(), [nested(61), '\0']];
  const large = `{"account":"${account}","amount":5,"memo":[${JSON.stringify(memo).slice(1, -1)},1e16]}`;
  applied(await app.credit(key, large), entry({ ...change, memo: [...memo, 1e16] }, 5, 1));
  replayed(await app.credit(key, large), entry({ ...change, memo: [...memo, 1e16] }, 5, 1));
});

scenario('the log names a failed delivery and its cause, but no key, and SIGTERM stops the relay', async ({ app, hook, account, committed }) => {
  const key = unique();
  hook.answer(account, (attempt) => (attempt === 1 ? 418 : 204));
  await app.credit(key, { account, amount: 5 });
  await app.credit(key, { account, amount: 6 });
  await committed(1);
  app.child.kill('SIGTERM');
  assert.deepEqual(await app.exited, [0, null]);
  assert.match(app.output(), /outbox delivery failed.*418/);
  assert.ok(!app.output().includes(key));
}, { NETSCRIPT_DEBUG: 'true' });
