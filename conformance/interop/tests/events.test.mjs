// Typed events in the profile `ledger`: from a command to webhooks, consumers and live streams.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { getEventMeta } from '@orpc/client';
import { Validator } from '@seriousme/openapi-schema-validator';
import { eventually } from '../lib/guards.mjs';
import { SECRET, entry, scenario, signed, unique } from '../lib/ledger.mjs';
import { openDocument } from '../lib/wire.mjs';

const ORDERED = { ORDERED: 'true' };
const versions = (deliveries) => deliveries.map(({ data }) => data.version);

async function credit(app, account, times = 1) {
  for (let n = 0; n < times; n++) assert.equal((await app.credit(unique(), { account, amount: 5 })).status, 200);
}

for (const [kind, env] of [['messages', {}], ['events', ORDERED]]) {
  scenario(`two services on one database each deliver only their own ${kind}`, async ({ app, hook, launch }) => {
    const other = await launch({ SERVICE_NAME: 'other', WEBHOOK_URL: `${hook.url}/other` });
    await Promise.all([credit(app, 'first', 40), credit(other, 'second', 40)]);
    await app.settled();
    const paths = (account) => hook.of(account).map(({ path }) => path);
    assert.deepEqual([paths('first'), paths('second')], [Array(40).fill('/events'), Array(40).fill('/events/other')]);
  }, env);
}

scenario('a dead letter holds its account, and `netscript outbox` lets it go', async ({ app, hook, account, databaseUrl, committed }) => {
  const outbox = (...words) => execFileSync(join(process.env.BIN, 'netscript'), ['outbox', ...words], {
    env: { DATABASE_URL: databaseUrl },
    encoding: 'utf8',
  });
  hook.answer(account, (attempt) => ([2, 4].includes(attempt) ? 410 : 204));
  await credit(app, account, 4);
  await credit(app, 'another');
  await hook.received('another');
  const untilDead = (pending) => eventually(async () => {
    const counts = await app.counts();
    return counts.terminal === 1 && counts.pending === pending;
  }, 'a dead letter');
  await untilDead(2);

  const { id } = hook.of(account)[1];
  assert.match(outbox(), /^ledger +webhook +2 +1 +\d+ s$/m);
  assert.match(outbox('list', '--dead'), new RegExp(`^${id} +ledger +webhook +ledger.credited +${account} +dead .* 1 +rejected$`, 'm'));
  assert.match(outbox('show', id), /^PAYLOAD +\{.*"version":2\}$/m);
  assert.equal(outbox('redrive', '--all'), '1 redriven\n');
  await untilDead(1);
  assert.equal(outbox('discard', hook.of(account)[3].id), '1 discarded\n');
  await committed(5);
  assert.deepEqual(versions(hook.of(account)), [1, 2, 2, 3, 4]);
  hook.deliveries.forEach(signed);
}, ORDERED);

scenario('events wait for a relay that is not running', async ({ app, hook, account, launch, committed }) => {
  await credit(app, account, 3);
  assert.equal((await app.counts()).pending, 3);
  await launch({ WEBHOOK_URL: hook.url });
  await committed(3);
  assert.deepEqual(versions(hook.deliveries), [1, 2, 3]);
}, { ...ORDERED, WEBHOOK_URL: '' });

scenario("one service's webhook feeds another's consumer, with no credential but the signature", async ({ account, launch }) => {
  const consumer = await launch({ SERVICE_NAME: 'audit', WEBHOOK_URL: '', INBOUND_SECRET: SECRET });
  const producer = await launch({ ...ORDERED, WEBHOOK_URL: `${consumer.url}/api/inbound` });
  await credit(producer, account, 3);
  await producer.debit(unique(), { account, amount: 1 });
  await producer.settled();
  assert.deepEqual(await consumer.tally(account), { balance: 14, events: 4, outOfTurn: 0 });

  const unsigned = await consumer.send('POST', '/api/inbound', { body: { type: 'ledger.credited' } });
  assert.deepEqual([unsigned.status, unsigned.body.error], [401, 'UNAUTHORIZED']);
  assert.match(unsigned.body.message, /webhook-signature/);
}, { LATER: 'true' });

scenario('a stream has the events of every replica, and resumes on another', async ({ app, account, launch }) => {
  const other = await launch();
  const change = { account, amount: 5 };
  const first = await app.watch({ account });
  await credit(other, 'another');
  await credit(other, account);
  const { value } = await first.next();
  assert.deepEqual({ ...value }, entry(change, 5, 1));
  await first.return();

  await credit(app, account);
  const second = await other.watch({ account }, { lastEventId: getEventMeta(value).id });
  await credit(other, account);
  assert.deepEqual([(await second.next()).value.version, (await second.next()).value.version], [2, 3]);
  await second.return();

  await assert.rejects(app.watch({ account }, { lastEventId: '1000' }), { code: 'POSITION_EXPIRED', status: 410 });
}, ORDERED);

scenario('the document describes the webhooks that are sent', async ({ app, hook, account }) => {
  const { body: document } = await app.send('GET', '/api/openapi.json');
  assert.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });
  const { jsonSchema, accepts } = await openDocument((method, path) => app.send(method, `/api${path}`));
  await credit(app, account);
  const [{ text, headers }] = await hook.received(account);
  const { 'ledger.credited': credited, 'ledger.debited': debited } = document.webhooks;
  const fits = ({ post }, body) => accepts(jsonSchema(post.requestBody), body);
  const sent = JSON.parse(text);
  assert.deepEqual([fits(credited, sent), fits(debited, sent), fits(credited, { ...sent, data: {} })], [true, false, false]);
  assert.ok(credited.post.parameters.every(({ name }) => name in headers));
}, ORDERED);
