// Files that go through the server's disk, from and to oRPC's own client.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { fresh } from '../lib/guards.mjs';
import { openSocket } from '../lib/socket.mjs';

async function assertEchoes(client) {
  const photos = [20_000_000, 0, 300, 2_000_000].map((size) => new File([randomBytes(size)], `${size} "é".png`, { type: 'image/png' }));
  const album = await client.album({ title: 'Summer', photos });
  assert.equal(album.title, 'Summer');
  assert.deepEqual(album.photos.map(({ name, type }) => [name, type]), photos.map(({ name, type }) => [name, type]));
  for (const [index, photo] of photos.entries()) {
    assert.equal(Buffer.compare(await photo.bytes(), await album.photos[index].bytes()), 0, photo.name);
  }
}

test('large and small files come back as they were sent', async (t) => {
  const server = await fresh(t, 'operations', { LARGE_FILES: 'true' });
  await assertEchoes(createORPCClient(new RPCLink({ url: `${server.url}/api/rpc` })));
});

test('and so they do over a WebSocket', async (t) => {
  const server = await fresh(t, 'operations', { LARGE_FILES: 'true' });
  const socket = await openSocket(server.url);
  t.after(() => socket.websocket.terminate());
  await assertEchoes(socket.link());
});
