// The docs page, in Chromium. With SCREENSHOTS=FOLDER it also saves docs-page.png there.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openPage } from '../lib/browser.mjs';
import { startOrders } from '../lib/orders.mjs';
import { start } from '../lib/server.mjs';

/** Opens the docs of the service at `origin`. A request to any other is stopped, and fails `assertSelfContained`. */
async function openDocs(t, origin, title, path = '/api/docs') {
  const { page, requests, errors } = await openPage(t, { width: 1400, height: 860 });
  const isForeign = (url) => new URL(url).origin !== origin;
  await page.route(isForeign, (route) => route.abort());
  await page.goto(origin + path);
  await page.getByRole('heading', { name: title }).waitFor();
  const client = page.getByRole('dialog', { name: 'API Client' });
  return {
    client,
    page,
    /** Scalar renders an operation only when it is near. */
    async open(summary, route) {
      await page.getByRole('complementary').getByRole('link', { name: summary }).click();
      await page.getByRole('button', { name: `Test Request (${route})` }).click();
    },
    async send() {
      const answer = page.waitForResponse((response) => !/\/api\/(docs|openapi)/.test(response.url()));
      await client.getByRole('button', { name: /^Send \w+ request/ }).click();
      return answer;
    },
    assertSelfContained() {
      assert.ok(requests.some((url) => /\/api\/docs\/scalar\.js\?v=\w+$/.test(url)));
      assert.deepEqual(requests.filter(isForeign), []);
      assert.deepEqual(errors, []);
    },
  };
}

test('a guarded service is tried from its docs page, with one token for every request', async (t) => {
  const orders = await startOrders(t);
  const { assertSelfContained, client, open, page, send } = await openDocs(t, orders.origin, 'Orders API');
  if (process.env.SCREENSHOTS) {
    await page.getByRole('link', { name: 'Place an order' }).click();
    await page.mouse.move(0, 0);
    await page.waitForTimeout(2000);
    await page.screenshot({ path: join(process.env.SCREENSHOTS, 'docs-page.png') });
  }

  await page.getByRole('region', { name: 'Introduction' }).getByLabel('Bearer Token').fill(orders.token);
  await open('Place an order', 'post /orders');
  const placed = async () => {
    const response = await send();
    assert.equal(response.status(), 201);
    return (await response.json()).id;
  };
  assert.deepEqual([await placed(), await placed()], [1, 2]);
  await client.getByRole('row', { name: /Idempotency-Key/ }).getByRole('combobox', { name: 'Value' }).fill(crypto.randomUUID());
  assert.deepEqual([await placed(), await placed()], [3, 3]);
  await client.getByRole('button', { name: 'Close Client' }).click();

  await open('List orders', 'get /orders');
  await client.getByRole('heading', { name: 'List orders' }).waitFor();
  assert.equal((await send()).status(), 200);
  await client.getByRole('region', { name: 'Response' }).getByText('"Espresso beans"').first().waitFor();
  assertSelfContained();
});

test('an operation shows its scopes, and errors as they are sent', async (t) => {
  const orders = await startOrders(t);
  const { page } = await openDocs(t, orders.origin, 'Orders API');
  await page.getByRole('complementary').getByRole('link', { name: 'Place an order' }).click();
  const operation = page.getByRole('region', { name: 'Place an order' });
  await operation.getByText('scope: orders:write').waitFor();
  for (const status of ['400', '403', '409', '429']) await operation.getByRole('tab', { name: status }).waitFor();
  await operation.getByRole('tab', { name: '401' }).click();
  const { message } = await (await fetch(`${orders.origin}/api/orders`, { method: 'POST' })).json();
  await operation.getByText(`"${message}"`).waitFor();
});

test('the page of a public service asks for no token', async (t) => {
  const server = await start('wire');
  t.after(server.stop);
  const { assertSelfContained, open, page, send } = await openDocs(t, server.url, 'wire API', '/api/docs/');
  await open('/ping', 'post /ping');
  assert.equal(await (await send()).json(), 'pong');
  assert.equal(await page.getByText(/bearer/i).count(), 0);
  assertSelfContained();
});
