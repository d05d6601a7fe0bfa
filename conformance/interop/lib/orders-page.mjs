// The example's web page in Chromium, with the example behind it.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { openPage } from './browser.mjs';
import { emptyFolder, startOrders } from './orders.mjs';
import { project } from './typescript.mjs';

export const WEB = new URL('../../../examples/orders/web', import.meta.url);
export const web = project(WEB);
export const read = (name) => readFileSync(join(web.folder, name), 'utf8');
after(web.remove);

/** Runs the page's own `start` script, on a free port, and gives its origin. */
async function servePage(t) {
  const [program, ...args] = JSON.parse(read('package.json')).scripts.start.replace(':5173', ':0').split(' ');
  // esbuild serves until its input closes.
  const server = spawn(join(web.folder, 'node_modules/.bin', program), args, { cwd: web.folder });
  t.after(() => server.stdin.end());
  for await (const line of createInterface(server.stderr)) {
    const origin = line.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
    if (origin) return origin;
  }
  throw new Error('the page was not served');
}

/** What a user can do on one tab. */
export function tab(page, orders) {
  const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
  return {
    page,
    press,
    row: (text) => page.getByRole('listitem').filter({ hasText: text }),
    sees: (text) => page.getByText(text, { exact: true }).waitFor(),
    problem: () => page.getByRole('alert').textContent(),
    async connect(token = orders.token, address = orders.origin) {
      await page.getByLabel('Service').fill(address);
      await page.getByLabel('Token').fill(token);
      await press('Connect');
    },
    async place(item) {
      await page.getByLabel('Item').fill(item);
      await press('Place order');
    },
  };
}

/** `relay.request` and `relay.answer` stand between the page and the service, and get each message and the two ends. */
export async function visit(t, { relay, ...options } = {}) {
  const [origin, folder] = [await servePage(t), emptyFolder(t)];
  const start = (env) => startOrders(t, { NETSCRIPT_CORS_ORIGINS: origin, ...env }, folder);
  const orders = await start();
  const { page, errors } = await openPage(t, { width: 900, height: 640 }, options);
  if (relay) {
    await page.routeWebSocket(/\/api\/rpc$/, (ofPage) => {
      const ofService = ofPage.connectToServer();
      const sending = (side) => (message) => side.send(JSON.stringify(message));
      const ends = { toPage: sending(ofPage), toService: sending(ofService), cut: () => Promise.all([ofPage.close(), ofService.close()]) };
      ofPage.onMessage((text) => (relay.request ?? ((message) => ends.toService(message)))(JSON.parse(text), ends));
      ofService.onMessage((text) => (relay.answer ?? ((message) => ends.toPage(message)))(JSON.parse(text), ends));
    });
  }
  await page.goto(origin);
  return {
    ...tab(page, orders),
    errors,
    orders,
    start,
    database: { store: 'SQLite', databaseUrl: `sqlite:${join(folder, 'orders.db')}` },
    /** Places `count` orders of cups, the first of one cup and so on. */
    async stock(count) {
      for (let quantity = 1; quantity <= count; quantity++) await orders.call('POST', '/orders', { item: 'Cup', quantity });
    },
    stored: async () => (await orders.call('GET', '/orders')).orders.map(({ item, status }) => `${item} ${status}`),
  };
}
