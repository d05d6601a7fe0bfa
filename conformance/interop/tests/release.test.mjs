// Receipts as the first release writes them. Never change these rows: users' databases hold their like.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { keyReused, replayed, scenario, unique } from '../lib/ledger.mjs';

const RECEIPTS = [
  [undefined, 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'null'],
  [null, 'c67509304208c3795d9b50b67ee8f2e647f0b59f1a54e0f119173104a3416b42', 'null'],
  [{ é: [1e21, 0.1, {}], a: null }, 'b1dac33cb4cb7603e7c3b2cf96422fb893b9b596681bd9e489905c9e8879f67b', '{"a":null,"é":[1e+21,0.1,{}]}'],
  [1e20, '04ca671128fa07127765cfc2c63b6828fbec5422e91632958ad615367ae06f2e', '100000000000000000000'],
  [0, '317543d9d686bf5b0bb43669db2ac4245c02dfd3a99c7c5b714856be3590d822', '0'],
];
const AT = '2027-01-04T17:26:35.173Z';

function run(store, url, sql) {
  if (store === 'PostgreSQL') return execFileSync('psql', ['--quiet', '--no-psqlrc', '--command', sql, url]);
  const script = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])';
  return execFileSync('python3', ['-c', script, url.replace('sqlite:', ''), sql]);
}

scenario('what the first release committed is replayed', async ({ app, store, databaseUrl }) => {
  for (const [memo, requestHash, storedMemo] of RECEIPTS) {
    const key = unique();
    const keyHash = createHash('sha256').update(key).digest('hex');
    const answer = `{"account":"a","amount":5,"balance":5,"memo":${storedMemo},"version":1}`;
    run(store, databaseUrl, `INSERT INTO netscript_command_receipt (id, scope, command_name, command_version, key_hash, request_hash,
        actor_kind, actor_subject, correlation_id, created_at, response_json, completed_at)
      VALUES ('${unique()}', 'a', 'ledger.credit', 1, '${keyHash}', '${requestHash}', 'principal', 'user:teller', 'old', '${AT}', '${answer}', '${AT}')`);
    const change = { account: 'a', amount: 5, memo };
    replayed(await app.credit(key, change), JSON.parse(answer));
    replayed(await app.rpc.credit(undefined, { ...change, idempotencyKey: key }), JSON.parse(answer));
    keyReused(await app.credit(key, { ...change, amount: 6 }));
  }
  assert.equal(await app.runs('a'), 0);
});
