import { isDefinedError, safe } from '@orpc/client';
import type { Clients, Equal, Same } from './support';
import { contract, type Note, type Total } from './wire.contract';

export { contract };

const at = new Date('2030-01-01T00:00:00.000Z');

export async function calls({ rpc, rest }: Clients<typeof contract>, equal: Equal) {
  equal([await rpc.ping(), await rest.ping()], ['pong', 'pong']);

  const note: Note = await rpc.notes.create({ slug: 'a', title: 'A', dueAt: at });
  equal([note.dueAt, note.priority], [at, 3]);
  equal((await rest.notes.get({ id: note.id })).dueAt, at.toISOString());
  equal((await rest.notes.list({ limit: 1 })).total, 1);
  equal((await rest.notes.update({ id: note.id, dueAt: null })).dueAt, null);
  await rest.notes.remove({ id: note.id });
  const { error: missing } = await safe(rest.notes.get({ id: note.id }));
  equal(isDefinedError(missing) && [missing.code, missing.data.id], ['NOT_FOUND', note.id]);

  const { error } = await safe(rpc.fail({ kind: 'quota', limit: 2 }));
  equal(isDefinedError(error) && error.code === 'QUOTA_EXCEEDED' && error.data.resetAt, at);

  const natives = { unsigned: 2n ** 63n, signed: 5, url: new URL('http://a.example/'), holes: [1, undefined] };
  const containers = { set: new Set([2, 1]), map: new Map([['k', at]]) };
  const plain = { signed: 5, url: 'http://a.example/', holes: [1, null], set: [1, 2] };
  equal(await rpc.echo.native({ ...natives, ...containers }), { ...plain, unsigned: 2n ** 63n, map: { k: at } });
  equal(await rest.echo.native({ ...natives, ...containers }), { ...plain, unsigned: `${2n ** 63n}`, map: { k: at.toISOString() } });
  const query = { big: 7n, labels: new Map([['a', 'b']]), rule: { kind: 'every', minutes: 5 } } as const;
  equal(await rest.echo.search(query), { big: '7', labels: { a: 'b' }, rule: query.rule });

  equal((await rest.tree.path({ path: 'a/b' })).value, 'a/b');
  const page = await rest.pages.put({ params: { key: 'k' }, query: { draft: true }, headers: {}, body: { text: 't' } });
  equal([page.status, page.body], [201, { key: 'k', text: 't', draft: true }]);

  const file = new File(['abc'], 'a.txt', { type: 'text/plain' });
  equal((await rpc.files.upload({ title: 't', file, extras: [file] })).files.length, 2);
  equal((await rest.files.store(file)).size, 3);
  equal((await (await rest.files.download({ name: 'b', size: 4 })).arrayBuffer()).byteLength, 4);

  const ticks = await rpc.events.count({ to: 1, end: 'total' });
  equal([await ticks.next(), await ticks.next()].map(({ value }) => value), [{ n: 1, at: new Date(+at + 1000) }, { total: 1 }]);
  const last = await (await rest.events.count({ to: 0 })).next();
  equal(last, { done: true, value: undefined });
  if (last.done) true satisfies Same<typeof last.value, Total | undefined>;
}

export async function mistakes({ rpc, rest }: Clients<typeof contract>) {
  // @ts-expect-error: no such procedure
  await rpc.notes.archive({ id: 1 });
  // @ts-expect-error: the wrong type
  await rpc.notes.get({ id: '1' });
  // @ts-expect-error: no input
  await rest.notes.get();
  // @ts-expect-error: a missing field
  await rpc.notes.create({ slug: 'a' });
  // @ts-expect-error: the Rust name of a field
  await rpc.notes.create({ slug: 'a', title: 'A', due_at: at });
  // @ts-expect-error: not a value of the enum
  await rest.notes.list({ status: 'lost' });
  // @ts-expect-error: the field of another variant
  await rpc.fail({ kind: 'locked', limit: 1 });
  // @ts-expect-error: a string for a Date
  await rpc.echo.fields({ at: '2030-01-01' });
  // @ts-expect-error: a string for a File
  await rpc.files.store('text');
  // @ts-expect-error: no such field in the output
  (await rpc.notes.get({ id: 1 })).created_at;
  // @ts-expect-error: it may be absent
  (await rpc.notes.get({ id: 1 })).author.displayName;
  // @ts-expect-error: over REST a Date is a string
  (await rest.notes.get({ id: 1 })).createdAt.getTime();
  // @ts-expect-error: it may be a bigint
  (await rpc.echo.native({})).signed satisfies number | undefined;

  const { error } = await safe(rpc.fail({ kind: 'locked' }));
  // @ts-expect-error: not yet known to be a declared error
  error?.data;
  if (!isDefinedError(error)) return;
  // @ts-expect-error: not yet narrowed by its code
  error.data.limit;
  // @ts-expect-error: not an error of this procedure
  error.code === 'NOT_FOUND';
}
