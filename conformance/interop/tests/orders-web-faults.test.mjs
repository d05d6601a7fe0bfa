// The example's web page under hasty clicks, and with a service that is slow, frozen or failing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../lib/guards.mjs';
import { runSql } from '../lib/ledger.mjs';
import { tab, visit } from '../lib/orders-page.mjs';

const failure = (i, code, status, message) => ({ i, p: { s: status, b: { json: { defined: false, code, status, message } } } });
const isCallOf = (name, { p }) => p?.u === `/v1/orders/${name}`;
const isListing = (message) => isCallOf('list', message) && message.p.b.json.limit !== 1;
const centerOf = ({ x, y, width, height }) => [x + width / 2, y + height / 2];
const boxes = (page) => page.locator('#place button, li button').evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));

test('with seven tabs open, each is live and places an order', async (t) => {
  const first = await visit(t);
  const tabs = [first];
  while (tabs.length < 7) {
    const page = await first.page.context().newPage();
    await page.goto(first.page.url());
    tabs.push(tab(page, first.orders));
  }
  for (const each of tabs) await each.connect().then(() => each.sees('Live'));
  for (const [at, each] of tabs.entries()) await each.place(`From tab ${at}`);
  for (const each of tabs) for (const at of tabs.keys()) await each.sees(`1 × From tab ${at}`);
});

test('a notice that comes or goes moves nothing, so a double click on "Place order" only places', async (t) => {
  let refuses = true;
  const request = (message, { toPage, toService }) =>
    refuses && isCallOf('place', message) ? toPage(failure(message.i, 'CONFLICT', 409, 'A long complaint. '.repeat(30))) : toService(message);
  const { connect, page, place, problem, sees, stock, stored } = await visit(t, { relay: { request } });
  await stock(2);
  await connect();
  await sees('Live');
  const before = await boxes(page);
  await place('Beans');
  await eventually(async () => (await problem()).includes('A long complaint'), 'the notice');
  assert.deepEqual(await boxes(page), before);

  refuses = false;
  await page.mouse.dblclick(...centerOf(before[0]), { delay: 100 });
  await sees('1 × Beans');
  assert.deepEqual([await problem(), (await boxes(page))[0]], ['', before[0]]);
  assert.deepEqual(await stored(), ['Beans placed', 'Cup placed', 'Cup placed']);
});

test('an order that arrives moves no row under the pointer, and a cancel is confirmed', async (t) => {
  const { connect, errors, orders, page, press, row, sees, stock, stored } = await visit(t);
  await stock(2);
  await connect();
  await sees('Live');
  const before = await boxes(page);
  await page.mouse.move(...centerOf(before[1]));
  await orders.call('POST', '/orders', { item: 'Jug', quantity: 1 });
  await sees('Show 1 new order');
  assert.deepEqual(await boxes(page), before);

  await page.mouse.dblclick(...centerOf(before[1]));
  await sees('Cancel order #2, 2 × Cup? This is final.');
  // As if the dialog had opened under the pointer, between the halves of a double click.
  await page.getByRole('button', { name: 'Yes, cancel it' }).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await press('Keep it');
  await press('Cancel', row('1 × Cup'));
  await press('Yes, cancel it');
  await row('1 × Cup').getByText('cancelled').waitFor();
  assert.deepEqual(await stored(), ['Jug placed', 'Cup placed', 'Cup cancelled']);
  await row('1 × Cup').hover();
  await page.mouse.move(0, 0);
  await sees('1 × Jug');
  assert.deepEqual(errors, []);
});

test('on a touch screen, new rows wait to be asked for', async (t) => {
  const { connect, orders, page, sees, stock } = await visit(t, { hasTouch: true, isMobile: true });
  await stock(1);
  await connect();
  await sees('Live');
  await orders.call('POST', '/orders', { item: 'Jug', quantity: 1 });
  await page.getByRole('button', { name: 'Show 1 new order' }).tap();
  await sees('1 × Jug');
});

test('a frozen service is noticed, an order stays pending, and all is well after the thaw', async (t) => {
  const { connect, errors, orders, page, place, problem, sees, stored } = await visit(t);
  await connect();
  await sees('Live');
  orders.freeze();
  await place('Beans');
  await sees('Placing 1 × Beans…');
  await sees('Connecting');
  assert.match(await problem(), /^Cannot reach the service/);
  orders.thaw();
  await sees('Live');
  await sees('1 × Beans');
  await page.getByText('Placing').waitFor({ state: 'detached' });
  assert.deepEqual([await problem(), await stored(), errors], ['', ['Beans placed'], []]);
});

test('an order whose answer is lost is placed once', async (t) => {
  let cuts = 1;
  const answer = (message, { toPage, cut }) => (message.p.b?.json?.item === 'Beans' && cuts-- > 0 ? cut() : toPage(message));
  const { connect, page, place, sees, stored } = await visit(t, { relay: { answer } });
  await connect();
  await sees('Live');
  await place('Beans');
  await eventually(async () => await page.getByLabel('Item').inputValue() === '', 'the second answer');
  assert.deepEqual([cuts, await stored()], [-1, ['Beans placed']]);
});

test('a slow answer leaves what is being typed', async (t) => {
  const { connect, orders, page, place, press, sees, stored } = await visit(t);
  await connect();
  await sees('Live');
  orders.freeze();
  await place('Beans');
  await page.getByLabel('Item').fill('Milk');
  orders.thaw();
  await page.getByText('Placing').waitFor({ state: 'detached' });
  assert.equal(await page.getByLabel('Item').inputValue(), 'Milk');
  await press('Place order');
  await sees('1 × Milk');
  assert.deepEqual(await stored(), ['Milk placed', 'Beans placed']);
});

test('a reconnect keeps the loaded rows and brings them up to date, and a problem is in sight', async (t) => {
  const { connect, errors, orders, page, press, problem, row, sees, start, stock } = await visit(t);
  await stock(45);
  await connect();
  await press('Show older orders');
  await sees('6 × Cup');
  await page.getByRole('listitem').last().scrollIntoViewIfNeeded();
  await orders.stop();
  await eventually(async () => (await problem()).startsWith('Cannot reach'), 'the notice');
  const { y, height } = await page.getByRole('alert').boundingBox();
  assert.ok(await page.evaluate(() => scrollY) > 1000 && y >= 0 && y + height <= 640, `it is at ${y}`);
  assert.equal(await page.getByRole('listitem').count(), 40);

  // On another port, so that the page hears nothing of it.
  const unseen = await start();
  await unseen.call('POST', '/orders/7/cancel');
  await unseen.stop();
  await start({ PORT: orders.port, ORDERS_TOKEN: orders.token });
  await sees('Live');
  await row(/^\s*7 × Cup/).getByText('cancelled').waitFor();
  assert.deepEqual([await problem(), await page.getByRole('listitem').count()], ['', 40]);
  await press('Show older orders');
  await sees('1 × Cup');
  assert.deepEqual(errors, []);
});

test('a list that fails is not taken for an empty one', async (t) => {
  let fails = true;
  const request = (message, { toPage, toService }) =>
    fails && isListing(message) ? toPage(failure(message.i, 'INTERNAL_SERVER_ERROR', 500, 'Internal server error')) : toService(message);
  const { connect, page, problem, sees } = await visit(t, { relay: { request } });
  await connect();
  await sees('The orders could not be loaded. Trying again…');
  assert.deepEqual([await problem(), await page.getByText('No orders yet').count()], ['Internal server error', 0]);
  fails = false;
  await sees('No orders yet.');
  await sees('Live');
  assert.equal(await problem(), '');
});

test('a watch resumes after its last event, and starts afresh if that position has expired', async (t) => {
  const { connect, database, errors, orders, page, problem, sees, start, stock } = await visit(t);
  const calls = [];
  page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => {
    const message = JSON.parse(payload);
    if (isListing(message)) calls.push('list');
    if (isCallOf('watch', message)) calls.push(`watch from ${message.p.h['last-event-id'] ?? 'now'}`);
  }));
  await connect();
  await sees('Live');
  await stock(1);
  await sees('1 × Cup');

  let service = orders;
  const pruning = `INSERT INTO netscript_command_pruned SELECT service, max(position) FROM netscript_command_event;
    DELETE FROM netscript_command_event;`;
  for (const [item, sql] of [['Jug', ''], ['Saucer', pruning]]) {
    await service.stop();
    await sees('Connecting');
    // On another port, so that the page hears nothing of it.
    const unseen = await start();
    await unseen.call('POST', '/orders', { item, quantity: 1 });
    await unseen.stop();
    runSql(database, sql);
    service = await start({ PORT: orders.port, ORDERS_TOKEN: orders.token });
    await sees('Live');
    await sees(`1 × ${item}`);
  }
  assert.deepEqual(calls, ['watch from now', 'list', 'watch from 1', 'watch from 2', 'watch from now', 'list']);
  assert.deepEqual([await problem(), errors], ['', []]);
});

test('an address needs no scheme, and a wrong one says so', async (t) => {
  const { connect, errors, orders, problem, sees } = await visit(t);
  for (const address of ['not an address:x', 'ftp://127.0.0.1']) {
    await connect(orders.token, address);
    assert.match(await problem(), /such as localhost:3000/);
  }
  await connect(orders.token, ` localhost:${orders.port} `);
  await sees('Live');
  assert.deepEqual(errors, []);
});

test('a page that the service does not list is told what to set', async (t) => {
  const { connect, page, problem, start } = await visit(t);
  const other = await start({ NETSCRIPT_CORS_ORIGINS: 'https://app.example' });
  await connect(other.token, other.origin);
  await eventually(async () => (await problem()).includes(`NETSCRIPT_CORS_ORIGINS=${new URL(page.url()).origin}`), 'the notice');
});
