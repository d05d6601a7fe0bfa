import { isDefinedError, safe } from '@orpc/client';
import type { Clients, Equal, Same } from './support';
import { contract } from './types.contract';
import type * as T from './types.contract';

export { contract };

const at = new Date('2030-01-01T00:00:00.000Z');
const own = { own: true };
const HOSTILE = '*/ \' " ` ${x} \\ \u2028 \0\r\n throw 1; /*';

true satisfies Same<T.Bag, { set: string[]; map: { [key: string]: Date } }>;
true satisfies Same<T.Defaults, { count: number; note?: string | null }>;
true satisfies Same<T.DefaultsInput, { count?: number; note?: string | null }>;
true satisfies Same<T.Circular, number>;
[own, own, own, own, own, own] satisfies [T.Date, T.class_, T.type_, T.ProcedureMeta, T.Point2, T.BagInput];

export async function calls({ rpc, rest }: Clients<typeof contract>, equal: Equal) {
  async function echoes<I>(procedure: (input: I) => Promise<unknown>, input: NoInfer<I>) {
    equal(await procedure(input), input);
  }
  await echoes(rpc.tree, { at, children: [{ at, children: [] }] });
  await echoes(rpc.nested, { a: [true, { b: [] }] });
  await echoes(rpc.pages, [{ items: [{ x: 1, y: 2 }], total: 1 }, { items: ['a'], total: 2n ** 60n }]);
  await echoes(rpc.external, ['Unit', { Newtype: at }, { Tuple: [1, 'a'] }, { Struct: { big: 1n } }]);
  await echoes(rpc.internal, [{ kind: 'Hollow' }, { kind: 'Newtype', x: 1, y: 2 }, { kind: 'Struct', next: { kind: 'Unit' } }]);
  await echoes(rpc.internal, [{ kind: 'Counts', total: 1, more: 1 }]);
  await echoes(rpc.adjacent, [{ t: 'Unit' }, { t: 'Tuple', c: [1, at] }]);
  await echoes(rpc.flat, { x: 1, y: 2, t: 'Unit', pay: 'Card', last4: '1234' });
  await echoes(rest.flat, { x: 1, y: 2, t: 'Unit' });
  await echoes(rest.open, { id: 1, more: 'text' });
  await echoes(rpc.tuples, [1, [true, false], [at]]);
  await echoes(rpc.clashes, { day: own, real: at, others: [own, own, own, own, own, own, own] });
  await echoes(rpc.__proto__.default, 1);
  await echoes(rest.__proto__.default, 1);
  await echoes(rest.delete, 1);

  equal((await rest.tree({ at, children: [{ at, children: [] }] })).children[0].at, at.toISOString());
  equal(await rpc.bags({ bags: [{ set: new Set('a'), map: new Map([[1, at]]) }] }), { bags: [{ set: ['a'], map: { 1: at } }] });
  equal(await rpc.defaults({}), { count: 0 });
  equal([await rpc.maybe(), await rpc.circular()], [null, 1]);
  equal(await (await rpc.silent()).next(), { done: true, value: undefined });

  const keys = { "a-b'c": 'it\'s \\ "\n\u2028', ключ: 1, new: 2 } as const;
  equal(await rest['odd names']["it's"](keys), { ...keys, '1st': HOSTILE });
  const { error } = await safe(rpc.refuse());
  equal(isDefinedError(error) && [error.code, error.data.day], ["IT'S-OVER", own]);

  equal(contract['odd names']["it's"]['~orpc'].route.tags, [HOSTILE]);
  equal(contract.delete['~orpc'].meta, { access: { audience: 'internal' } });
  equal(contract.__proto__.default['~orpc'].meta.access, {
    authentication: 'required',
    authorization: { scopes: [HOSTILE], roles: ['admin'] },
  });
  equal(Object.keys(contract).includes('__proto__'), true);
}

export async function mistakes({ rpc }: Clients<typeof contract>) {
  // @ts-expect-error: deep inside a recursive type
  await rpc.tree({ at, children: [{ at: 1, children: [] }] });
  // @ts-expect-error: deep inside an untagged one
  await rpc.nested({ a: [1] });
  // @ts-expect-error: the other instance of a generic type
  await rpc.pages([{ items: ['a'], total: 1 }, { items: ['a'], total: 1 }]);
  // @ts-expect-error: a short tuple
  await rpc.external([{ Tuple: [1] }]);
  // @ts-expect-error: a tag without its struct
  await rpc.internal([{ kind: 'Newtype' }]);
  // @ts-expect-error: a named field beside a tag and a flattened map
  await rpc.internal([{ kind: 'Counts', total: 'one' }]);
  // @ts-expect-error: a tag without its content
  await rpc.adjacent([{ t: 'Tuple' }]);
  // @ts-expect-error: a flattened enum is missing
  await rpc.flat({ x: 1, y: 2 });
  // @ts-expect-error: not a value of the flattened map
  await rpc.open({ id: 1, more: true });
  // @ts-expect-error: an array of the wrong length
  await rpc.tuples([1, [true], null]);
  // @ts-expect-error: the contract's own `Date` for JavaScript's
  await rpc.clashes({ day: own, real: own, others: [own, own, own, own, own, own, own] });
}
