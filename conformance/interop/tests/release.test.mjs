// Tables as the first release writes them. Never change these rows: users' databases hold their like.
//
// With RELEASED_SERVER, the path of that release's conformance-server, it also serves beside this one.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { eventually } from '../lib/guards.mjs';
import { applied, entry, keyReused, replayed, runSql, scenario, unique } from '../lib/ledger.mjs';

const RECEIPTS = [
  [undefined, 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'null'],
  [null, 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'null'],
  [{ é: [1e21, 0.1, {}], a: null }, 'b1dac33cb4cb7603e7c3b2cf96422fb893b9b596681bd9e489905c9e8879f67b', '{"a":null,"é":[1e+21,0.1,{}]}'],
  [1e20, '04ca671128fa07127765cfc2c63b6828fbec5422e91632958ad615367ae06f2e', '100000000000000000000'],
  [0, '317543d9d686bf5b0bb43669db2ac4245c02dfd3a99c7c5b714856be3590d822', '0'],
];
const AT = '2027-01-04T17:26:35.173Z';

scenario('what the first release committed is replayed', async ({ app, store, databaseUrl }) => {
  for (const [memo, requestHash, storedMemo] of RECEIPTS) {
    const key = unique();
    const keyHash = createHash('sha256').update(key).digest('hex');
    const answer = `{"account":"a","amount":5,"balance":5,"memo":${storedMemo},"version":1}`;
    runSql({ store, databaseUrl }, `INSERT INTO netscript_command_receipt (id, scope, command_name, command_version, key_hash, request_hash,
        actor_kind, actor_subject, correlation_id, created_at, response_json, completed_at)
      VALUES ('${unique()}', 'a', 'ledger.credit', 1, '${keyHash}', '${requestHash}', 'principal', 'user:teller', 'old', '${AT}', '${answer}', '${AT}')`);
    const change = { account: 'a', amount: 5, memo };
    replayed(await app.credit(key, change), JSON.parse(answer));
    replayed(await app.rpc.credit(undefined, { ...change, idempotencyKey: key }), JSON.parse(answer));
    keyReused(await app.credit(key, { ...change, amount: 6 }));
  }
  assert.equal(await app.runs('a'), 0);
});

// The dumps are of five credits to `a`, under the keys `released-key-000N`. The first message was
// delivered, the second is terminal, the third was leased at a crash, and two were never tried.
scenario('a database of the first release opens whole, for replicas that start at once', async (setup) => {
  const { store, hook, launch, committed } = setup;
  runSql(setup, readFileSync(new URL(`../released/ledger.${store.toLowerCase()}.sql`, import.meta.url)));
  const [app] = await Promise.all([launch(), launch(), launch()]);
  await committed(5, 1);
  const versions = () => hook.deliveries.map(({ data }) => data.version).sort((a, b) => a - b);
  assert.deepEqual(versions(), [3, 4, 5]);

  const change = { account: 'a', amount: 5 };
  for (const n of [1, 2, 3, 4, 5]) replayed(await app.credit(`released-key-000${n}`, change), entry(change, 5 * n, n));
  applied(await app.credit(unique(), change), entry(change, 30, 6));
  runSql(setup, "UPDATE netscript_command_outbox SET id = 'second' WHERE terminal_at IS NOT NULL");
  assert.deepEqual(await app.redrive('second'), { redriven: true });
  await committed(6);
  assert.deepEqual(versions(), [2, 3, 4, 5, 6]);
}, { LATER: 'true', ORDERED: 'true' });

if (process.env.RELEASED_SERVER) {
  scenario('the first release serves through the upgrade, and after a rollback', async ({ hook, account, launch, committed }) => {
    const released = { SERVER: process.env.RELEASED_SERVER };
    const apps = [await launch(released)];
    let sent = 0;
    let isDone = false;
    const clients = Promise.all([0, 1, 2, 3].map(async () => {
      while (!isDone) assert.equal((await apps[sent++ % apps.length].credit(unique(), { account, amount: 1 })).status, 200);
    }));
    const progress = (goal = sent + 200) => eventually(() => sent > goal, 'more commands');
    await progress();
    apps.push(...(await Promise.all([launch(), launch()])));
    await progress();
    apps.push(await launch(released));
    await progress();
    isDone = true;
    await clients;
    await committed(sent);
    assert.equal(new Set(hook.deliveries.map(({ data }) => data.version)).size, sent);
  }, { LATER: 'true' });
}
