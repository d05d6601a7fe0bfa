// A JWT in a cookie, problem details, tags and compression, as a browser and other libraries meet them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { Validator } from '@seriousme/openapi-schema-validator';
import { jwtVerify } from 'jose';
import { openPage } from '../lib/browser.mjs';
import { fresh } from '../lib/guards.mjs';
import { listen } from '../lib/operations.mjs';

const SECRET = Buffer.from('a-shared-secret-of-at-least-32-bytes');
const site = (t) => listen(t, (_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<title>Other</title>'));

/** Posts from the page with its cookies, and gives the JSON if the page may read it. */
const post = (page, url, body, mode = 'cors') =>
  page.evaluate(
    async ([target, fields, how]) => {
      const response = await fetch(target, { method: 'POST', mode: how, credentials: 'include', body: fields && new URLSearchParams(fields) });
      return response.json().catch(() => null);
    },
    [url, body, mode],
  );

async function signedIn(t, env) {
  const server = await fresh(t, 'sessions', env);
  const { page } = await openPage(t);
  await page.goto(`${server.url}/page`);
  await post(page, '/api/login', { name: 'ada' });
  return { server, page };
}

test('a page of another origin can neither use the cookie nor replace it, unless CORS trusts it', async (t) => {
  // All three are one site, so `SameSite` does not tell them apart.
  const [friend, stranger] = [(await site(t)).url, (await site(t)).url];
  const { server, page } = await signedIn(t, { NETSCRIPT_CORS_ORIGINS: friend });
  assert.equal(await post(page, '/api/pay'), 1);

  await page.goto(stranger);
  await post(page, `${server.url}/api/pay`, undefined, 'no-cors');
  await server.logged('cross-site-request');
  await post(page, `${server.url}/api/login`, { name: 'eve' }, 'no-cors');
  await server.logged('A cookie was not set');

  await page.goto(friend);
  assert.equal(await post(page, `${server.url}/api/pay`), 2);
  const [cookie] = await page.context().cookies();
  const { payload } = await jwtVerify(cookie.value, SECRET, { issuer: 'bank', audience: 'bank' });
  assert.deepEqual([payload.sub, cookie.httpOnly, cookie.secure], ['ada', true, true]);
});

test('only the pages that are trusted can use the cookie on a socket or for a tool', async (t) => {
  const [friend, stranger] = [(await site(t)).url, (await site(t)).url];
  const { server, page } = await signedIn(t, { NETSCRIPT_CORS_ORIGINS: friend });
  const payments = () =>
    page.evaluate(async (url) => {
      const overSocket = await new Promise((done) => {
        const socket = new WebSocket(`${url.replace('http', 'ws')}/api/rpc`);
        socket.onopen = () => socket.send('{"i":"1","p":{"u":"/pay"}}');
        socket.onmessage = ({ data }) => done(JSON.parse(data).p.b.json);
        socket.onclose = () => done('refused');
      });
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'pay' } });
      const request = { method: 'POST', credentials: 'include', headers: { 'content-type': 'application/json' }, body };
      const answer = await fetch(`${url}/api/mcp`, request).then((response) => response.json(), () => null);
      await fetch(`${url}/api/mcp`, { ...request, mode: 'no-cors' });
      return [overSocket, answer?.result.structuredContent.result ?? 'refused'];
    }, server.url);
  await page.goto(stranger);
  assert.deepEqual(await payments(), ['refused', 'refused']);
  await page.goto(friend);
  assert.deepEqual(await payments(), [1, 2]);
  await page.goto(`${server.url}/page`);
  assert.deepEqual(await payments(), [3, 4]);
});

test('a browser gets gzip, and then a 304', async (t) => {
  const { server, page } = await signedIn(t);
  const read = () =>
    page.evaluate(async () => {
      const response = await fetch('/api/names');
      return [response.headers.get('content-encoding'), (await response.json()).length];
    });
  assert.deepEqual([await read(), await read()], [['gzip', 1000], ['gzip', 1000]]);
  await server.logged('"status":304');
});

test("oRPC's client reads its usual errors beside problem details, and the document is valid", async (t) => {
  const server = await fresh(t, 'sessions');
  const client = createORPCClient(new RPCLink({ url: `${server.url}/api/rpc` }));
  await assert.rejects(client.login({ name: 'root' }), { code: 'NAME_RESERVED', defined: true, data: { name: 'root' } });
  await assert.rejects(client.pay(), { code: 'UNAUTHORIZED', message: 'missing-credential' });
  const problem = await fetch(`${server.url}/api/pay`, { method: 'POST' });
  assert.equal(problem.headers.get('content-type'), 'application/problem+json');
  assert.deepEqual(await new Validator().validate((await server.get('/api/openapi.json')).body), { valid: true });
});

test('the docs page offers a field for the first scheme', async (t) => {
  const server = await fresh(t, 'sessions');
  const { page } = await openPage(t);
  await page.goto(`${server.url}/api/docs`);
  await page.getByText('a space and the credential').first().waitFor();
  assert.equal(await page.getByText('No authentication selected').count(), 0);
});
