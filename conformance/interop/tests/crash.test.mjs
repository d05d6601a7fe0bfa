// Kills the profile `ledger` with SIGKILL, again and again, under clients that retry.
//
//   CRASH_KILLS=50 scripts/with-servers scripts/interop crash
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { getEventMeta } from '@orpc/client';
import { eventually } from '../lib/guards.mjs';
import { outcome, replayed, scenario, unique } from '../lib/ledger.mjs';

const KILLS = Number(process.env.CRASH_KILLS || 5);
assert.ok(Number.isInteger(KILLS) && KILLS > 0, 'CRASH_KILLS must be a positive integer');

const CLIENTS = 8;
const ACCOUNTS = ['a', 'b', 'c', 'd'];
const MAX_COMMANDS = 5000 * KILLS;
const RETRYABLE = ['COMMAND_IN_PROGRESS', 'SERVICE_UNAVAILABLE'];

const pick = (items) => items[randomInt(items.length)];

/** A tenth of the commands fail after writing, and another tenth are not retried. */
function newCommand() {
  const [key, kind] = [unique(), randomInt(10)];
  const change = { account: pick(ACCOUNTS), amount: randomInt(1, 1000), memo: key, sleepMs: pick([0, 0, 0, 5]) };
  return { key, change: kind === 0 ? { ...change, fail: 'declared' } : change, givesUp: kind === 1 };
}

/** Clients that keep sending commands to any of `replicas` until they are stopped. */
function startClients(replicas, signal) {
  const commands = [];
  const seen = { answered: 0, cutOff: 0, replayed: 0, toldToRetry: 0 };
  let isStopped = false;

  async function send(command) {
    while (!signal.aborted) {
      const replica = pick(replicas);
      const wasAlive = !replica.child.killed;
      const response = wasAlive && (await replica.credit(command.key, command.change).catch((error) => {
        assert.ok(replica.child.killed, error);
      }));
      if (response && !RETRYABLE.includes(outcome(response))) return response;
      if (wasAlive) seen[response ? 'toldToRetry' : 'cutOff']++;
      if (wasAlive && command.givesUp) return undefined;
      await sleep(20);
    }
  }

  const running = Promise.all(Array.from({ length: CLIENTS }, async () => {
    while (!isStopped && !signal.aborted && commands.length < MAX_COMMANDS) {
      const command = newCommand();
      commands.push(command);
      const response = await send(command);
      if (!response) continue;
      seen.answered++;
      const expected = command.change.fail ? ['REFUSED'] : ['applied', 'replayed'];
      assert.ok(expected.includes(outcome(response)), response.text);
      if (outcome(response) === 'replayed') seen.replayed++;
      if (response.status === 200) command.acknowledged = response.body;
    }
  }));
  return { commands, seen, running, stop: () => (isStopped = true) };
}

/** Follows the live feed from its start, and resumes on any replica whenever it is cut off. */
function startWatcher(replicas, input, signal) {
  const watcher = { entries: [], resumed: -1 };
  let lastEventId = '0';
  (async () => {
    while (!signal.aborted) {
      try {
        const stream = await pick(replicas).watch(input, { lastEventId, signal });
        watcher.resumed++;
        for await (const entry of stream) {
          watcher.entries.push({ ...entry });
          lastEventId = getEventMeta(entry).id;
        }
      } catch {
        await sleep(20);
      }
    }
  })();
  return watcher;
}

async function restartPostgres() {
  const [code] = await once(spawn(process.env.TEST_POSTGRES_RESTART, { stdio: 'ignore' }), 'exit');
  assert.equal(code, 0, 'PostgreSQL restarts');
}

/** The stored answers by key. A retry that is told to fail replays a receipt, and otherwise changes nothing. */
async function receiptsOf(app, commands) {
  const receipts = new Map();
  for (const { key, change, acknowledged } of commands) {
    const response = await app.credit(key, { ...change, sleepMs: 0, fail: 'declared' });
    if (acknowledged) replayed(response, acknowledged);
    if (outcome(response) === 'replayed' && !change.fail) receipts.set(key, response.body);
    else assert.equal(outcome(response), 'REFUSED');
  }
  return receipts;
}

async function survive({ t, store, app, hook, launch, committed, signal }, isOrdered) {
  // A slow receiver lets kills land between a delivery and its record.
  for (const account of ACCOUNTS) hook.answer(account, () => sleep(randomInt(5), 204));
  const replicas = [app, await launch()];
  const watchers = isOrdered ? [{}, { account: 'a' }].map((input) => startWatcher(replicas, input, signal)) : [];
  const { commands, seen, running, stop } = startClients(replicas, signal);

  async function progress() {
    const goal = seen.answered + 2 * CLIENTS;
    await eventually(() => seen.answered >= goal, 'answers after a restart');
    await sleep(randomInt(100));
  }
  async function wreck() {
    for (let kill = 0; kill < KILLS; kill++) {
      await progress();
      const index = randomInt(replicas.length);
      await replicas[index].stop();
      replicas[index] = await launch();
      if (store === 'PostgreSQL' && kill === KILLS >> 1) await restartPostgres();
    }
    await progress();
  }
  await Promise.all([running, wreck().finally(stop)]);
  assert.ok(seen.cutOff > 0, 'no kill met a request');
  assert.ok(!isOrdered || watchers.some(({ resumed }) => resumed > 0), 'no kill met a stream');

  // Every acknowledged command is there.
  const receipts = await receiptsOf(replicas[0], commands);
  // A key moves at one commit for each event, and waits out the lease of each relay that was killed.
  while ((await replicas[0].counts()).pending > 0) await sleep(100, undefined, { signal });
  await committed(receipts.size);

  // None took effect twice: an account's history is exactly its receipts.
  for (const account of ACCOUNTS) {
    const entries = [...receipts.values()].filter((entry) => entry.account === account).sort((a, b) => a.version - b.version);
    let balance = 0;
    for (const [index, entry] of entries.entries()) {
      assert.deepEqual([entry.version, entry.balance], [index + 1, (balance += entry.amount)]);
    }
    assert.deepEqual(await replicas[0].balance(account), { balance, version: entries.length });
    if (!isOrdered) continue;

    // The consumer had each event once and in turn. So had the webhook, but for repeats of its last.
    assert.deepEqual(await replicas[0].tally(account), { balance, events: entries.length, outOfTurn: 0 });
    const arrivals = hook.of(account).map(({ data }) => data);
    assert.deepEqual(arrivals.filter((entry, index) => entry.version !== arrivals[index - 1]?.version), entries);

    // No stream has a gap, a repeat or a swap.
    for (const watcher of account === 'a' ? watchers : watchers.slice(0, 1)) {
      const streamed = () => watcher.entries.filter((entry) => entry.account === account);
      await eventually(() => streamed().at(-1)?.version === entries.length, 'the last event in a stream');
      assert.deepEqual(streamed(), entries);
    }
  }

  // No event arrived for a command that did not commit, and the repeats of one share its id.
  const ids = new Map();
  for (const { id, data } of hook.deliveries) {
    assert.deepEqual(data, receipts.get(data.memo));
    assert.equal(id, ids.get(data.memo) ?? id);
    ids.set(data.memo, id);
  }

  // Every event arrived.
  assert.deepEqual([...receipts.keys()].filter((key) => !ids.has(key)), []);
  assert.equal(new Set(ids.values()).size, receipts.size);

  const acknowledged = commands.filter((command) => command.acknowledged).length;
  const totals = { kills: KILLS, sent: commands.length, acknowledged, committed: receipts.size, deliveries: hook.deliveries.length };
  t.diagnostic(JSON.stringify({ ...totals, ...seen, resumed: watchers.map(({ resumed }) => resumed) }));
}

for (const [kind, env] of [['message', {}], ['ordered event', { ORDERED: 'true', CONSUMER: 'true' }]]) {
  const name = `every command and every ${kind} survives ${KILLS} kills`;
  scenario(name, (setup) => survive(setup, 'ORDERED' in env), { RELAY_MAX_ATTEMPTS: '10000', ...env }, 120_000 + 10_000 * KILLS);
}
