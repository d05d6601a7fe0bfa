// A real oRPC server for the Rust client to call. It prints its origin, and stops when stdin closes.
// Given the files of a key and a certificate, it serves HTTPS.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { serve } from '@hono/node-server';
import { RPCHandler } from '@orpc/server/fetch';
import { RequestHeadersPlugin } from '@orpc/server/plugins';
import { Hono } from 'hono';
import { router } from './router.mjs';

const handler = new RPCHandler(router, { plugins: [new RequestHeadersPlugin()] });
const app = new Hono();
app.use('/api/rpc/*', async (c, next) => {
  const { matched, response } = await handler.handle(c.req.raw, { prefix: '/api/rpc', context: {} });
  return matched ? c.newResponse(response.body, response) : next();
});
app.notFound((c) => c.json({ error: 'NOT_FOUND', message: 'Route not found on wire service', path: c.req.path }, 404));

const [key, cert] = process.argv.slice(2).map((file) => readFileSync(file));
const tls = key && { createServer, serverOptions: { key, cert } };
serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, ...tls }, ({ port }) => {
  console.log(`${tls ? 'https' : 'http'}://127.0.0.1:${port}`);
});
process.stdin.on('end', () => process.exit()).resume();
