// `netscript diff` between the document that oRPC writes for a Zod contract, and that of its Rust port.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventIterator, oc } from '@orpc/contract';
import * as z from 'zod';
import { contract, documentOf, Product } from '../lib/catalog.mjs';
import { findings } from '../lib/diff.mjs';

test('a faithful port has no findings', async (t) => {
  assert.deepEqual(findings(t, await documentOf(contract), 'catalog'), []);
});

test('nor has it when oRPC names its schemas', async (t) => {
  const commonSchemas = { Product: { schema: Product, strategy: 'output' }, Undefined: { error: 'UndefinedError' } };
  assert.deepEqual(findings(t, await documentOf(contract, { commonSchemas }), 'catalog'), []);
});

test('the security of a whole document holds for operations that state none', async (t) => {
  const document = await documentOf({ ping: contract.ping }, { security: [{ bearerAuth: [] }] });
  assert.deepEqual(findings(t, JSON.stringify(document), 'catalog'), ['weakens access: ping: authentication was required, and is now undeclared']);
});

test('a recursive type is compared as far as oRPC writes it', async (t) => {
  const Loose = z.object({ name: z.unknown(), get children() { return z.array(Loose); } });
  const lines = findings(t, await documentOf({ arrange: oc.input(Loose) }), 'catalog');
  for (const expected of ['input.name no longer accepts any value', 'input.children[].rule is new and required']) {
    assert.ok(lines.includes(`breaks callers: arrange: ${expected}`), lines.join('\n'));
  }
});

/** A copy of a procedure with other settings. */
const changed = (procedure, change) => ({ '~orpc': { ...procedure['~orpc'], ...change(procedure['~orpc']) } });
const input = (fields) => ({ inputSchema }) => ({ inputSchema: inputSchema.extend(fields) });
const output = (fields) => ({ outputSchema }) => ({ outputSchema: outputSchema.extend(fields) });
const access = (authorization) => () => ({ meta: { access: { authentication: 'required', authorization } } });

// The Zod contract is changed, so that the port is no longer faithful.
for (const [name, change, expected, harm = 'breaks callers'] of [
  ['products.create', input({ name: z.string().min(1).max(200) }), 'input.name had the maxLength 200, and now has 80'],
  ['products.create', input({ contact: z.string().optional() }), 'input.contact now has the format "email"'],
  ['products.create', input({ rank: z.int32().optional() }), 'input.rank is now required'],
  ['products.create', input({ stock: z.number() }), 'input.stock no longer accepts a number'],
  ['products.create', input({ weight: z.number().positive().nullable() }), 'input.weight no longer accepts null'],
  ['products.create', input({ status: z.enum(['draft', 'sold']).default('draft') }), 'input.status no longer accepts "sold"'],
  ['products.create', input({ price: z.discriminatedUnion('kind', [z.object({ kind: z.literal('free') })]) }), 'input.price no longer accepts the variant `free`'],
  ['products.create', input({ labels: z.record(z.string(), z.boolean()) }), 'input.labels.* no longer accepts a boolean'],
  ['products.list', input({ limit: z.int().min(1).max(100).default(50) }), 'input.limit had the default 50, and now has 20'],
  ['products.list', input({ filter: z.object({ sku: z.string().optional() }) }), 'input.filter.sku was removed'],
  ['products.list', input({ sort: z.array(z.object({ field: z.boolean() })).optional() }), 'input.sort[].field no longer accepts a boolean'],
  ['products.remove', input({ force: z.boolean().default(true) }), 'input.force had the default true, and now has false'],
  ['photos.add', input({ photo: z.string() }), 'input.photo now has the native type "file"'],
  ['products.get', output({ note: z.string() }), 'output.note can now be null'],
  ['products.get', output({ seen: z.date() }), 'output.seen no longer has the native type "date"'],
  ['products.get', output({ tags: z.set(z.string()) }), 'output.tags no longer has the native type "set"'],
  ['products.get', () => ({ errorMap: { GONE: { status: 410 } } }), 'error GONE was removed'],
  ['products.get', () => ({ errorMap: { NOT_FOUND: { data: z.object({ id: z.uuid(), hint: z.string() }) } } }), 'error NOT_FOUND data.hint was removed'],
  ['products.get', ({ route }) => ({ route: { ...route, path: '/items/{id}' } }), 'the route `GET /items/{id}` is now `GET /products/{id}`'],
  ['products.watch', () => ({ outputSchema: eventIterator(z.object({ id: z.uuid(), at: z.date() })) }), 'output(message).data.at was removed'],
  ['products.create', access({}), 'the scope `catalog:write` is now required'],
  ['products.remove', access({ scopes: ['catalog:write'], roles: ['admin', 'owner'] }), 'the role `owner` is no longer required', 'weakens access'],
]) {
  test(`${name}: ${expected}`, async (t) => {
    const [group, key] = name.split('.');
    const old = { ...contract, [group]: { ...contract[group], [key]: changed(contract[group][key], change) } };
    assert.deepEqual(findings(t, await documentOf(old), 'catalog'), [`${harm}: ${name}: ${expected}`]);
  });
}
