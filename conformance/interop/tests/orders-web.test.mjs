// The example's web page, in Chromium, against the example itself.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ORDERS } from '../lib/orders.mjs';
import { read, visit, WEB, web } from '../lib/orders-page.mjs';
import { project } from '../lib/typescript.mjs';

test('the checked-in contract is current', () => {
  const current = execFileSync(ORDERS, ['--typescript'], { encoding: 'utf8' });
  assert.equal(read('src/contract.ts'), current, 'run `npm run generate` in examples/orders/web');
});

test('the page and its contract compile', () => {
  assert.equal(web.check(), '');
});

test("the manual's samples compile against the same contract", (t) => {
  const manual = ['typescript', 'websocket'].map((name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), 'utf8')).join('');
  const samples = [...manual.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], at) => [`src/sample${at}.ts`, code]);
  assert.ok(samples.length > 0);
  const withSamples = project(WEB, Object.fromEntries(samples));
  t.after(withSamples.remove);
  assert.equal(withSamples.check(), '');
});

test('the page lists, places and cancels orders, and shows what others do', async (t) => {
  const { connect, errors, orders, page, press, row, sees } = await visit(t);
  await orders.call('POST', '/orders', { item: 'Filter papers', quantity: 3 });
  await connect('a wrong token');
  await sees('The service does not accept this token.');
  await connect(orders.token);
  await sees('Live');
  await sees('3 × Filter papers');

  await page.getByLabel('Item').fill('Espresso beans');
  await page.getByLabel('Quantity').fill('2');
  await page.getByRole('button', { name: 'Place order' }).dblclick();
  await sees('2 × Espresso beans');

  await orders.call('POST', '/orders', { item: '<b>Milk jug</b>', quantity: 1 });
  await sees('1 × <b>Milk jug</b>');
  await orders.call('POST', '/orders/1/cancel');
  await row('Filter papers').getByText('cancelled').waitFor();
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, 'orders-page.png') });

  await press('Cancel', row('Espresso beans'));
  await press('Yes, cancel it');
  await row('Espresso beans').getByText('cancelled').waitFor();
  const stored = (await orders.call('GET', '/orders')).orders;
  assert.deepEqual(stored.map(({ status }) => status), ['placed', 'cancelled', 'cancelled']);
  assert.deepEqual(await page.locator('li strong').allTextContents(), stored.map((o) => `${o.quantity} × ${o.item}`));
  assert.deepEqual(errors, []);
});

test('the page fetches older orders, and outlasts a restart of the service', async (t) => {
  const { connect, errors, orders, page, press, sees, start } = await visit(t);
  for (let quantity = 1; quantity <= 21; quantity++) await orders.call('POST', '/orders', { item: 'Cup', quantity });
  await connect(orders.token);
  await press('Show older orders');
  await sees('1 × Cup');
  await page.getByRole('button', { name: 'Show older orders' }).waitFor({ state: 'hidden' });
  assert.equal(await page.getByRole('listitem').count(), 21);

  await orders.stop();
  await sees('Connecting');
  await page.mouse.move(0, 0);
  const restarted = await start({ PORT: orders.port, ORDERS_TOKEN: orders.token });
  await restarted.call('POST', '/orders', { item: 'Saucer', quantity: 1 });
  await sees('1 × Saucer');

  await restarted.stop();
  await start({ PORT: orders.port });
  await sees('Signed out');
  assert.deepEqual(errors, []);
});
