// Validation issues carry the codes and parameters that Zod 4 gives for the same schema.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import { z } from 'zod';
import { start } from '../lib/server.mjs';

const server = await start('forms');
after(() => server.stop());
const client = createORPCClient(new RPCLink({ url: `${server.url}/api/rpc` }));

const Signup = z.object({
  name: z.string().min(2).max(5).refine((name) => name !== 'root'),
  country: z.string().length(2).regex(/^[A-Z]+$/),
  email: z.string().check(z.email('Check the address')),
  site: z.url().nullish(),
  age: z.int().min(18).max(120),
  rate: z.number().gt(0).max(2.5).multipleOf(0.5),
  terms: z.boolean(),
  born: z.date(),
  account: z.bigint().min(1n),
  plan: z.enum(['free', 'paid']),
  tags: z.array(z.string().min(1)).min(1).max(2),
  point: z.tuple([z.int(), z.int()]),
  labels: z.record(z.string(), z.boolean()),
  address: z.strictObject({ city: z.string('Enter a city').min(1, 'Enter a city') }),
  pay: z.discriminatedUnion('method', [
    z.object({ method: z.literal('card'), last4: z.string() }),
    z.object({ method: z.literal('cash') }),
  ]),
  reference: z.union([z.number(), z.string()]),
});

const valid = {
  name: 'Ada', country: 'GB', email: 'ada@example.com', site: null, age: 36, rate: 1.5, terms: true,
  born: new Date(0), account: 7n, plan: 'free', tags: ['a'], point: [1, 2], labels: { a: true },
  address: { city: 'London' }, pay: { method: 'cash' }, reference: 1,
};

const wrong = {
  name: ['A', 'Adelaide', 'root', 1, null],
  country: ['G', 'GBR', 'gb'],
  email: ['ada'],
  site: ['no url', 1],
  age: [17, 121, 300, 18.5, '36', NaN],
  rate: [0, 3, 1.2, 'x'],
  terms: ['yes'],
  born: [1, new Date(NaN)],
  account: [0n, true],
  plan: ['gold', 1],
  tags: [[], ['a', 'b', 'c'], [''], [1], {}],
  point: [[1, 2, 3], [1, 'x'], 1],
  labels: [{ a: 1 }, 1],
  address: [{ city: '' }, {}, { city: 'a', zip: 1, street: 2 }, 1],
  pay: [{ method: 'cheque' }, {}, { method: 'card' }, 1],
  reference: [true],
};

/** What a form reads. Only of `regex` is the pattern the author's, and Zod names no origin of a URL. */
function essence(issue) {
  const keys = ['code', 'path', 'expected', 'minimum', 'maximum', 'inclusive', 'exact', 'format', 'divisor', 'values', 'keys', 'discriminator', 'options'];
  if (issue.format === 'regex') keys.push('pattern');
  if (issue.format !== 'url') keys.push('origin');
  if (['Check the address', 'Enter a city'].includes(issue.message)) keys.push('message');
  return Object.fromEntries(keys.filter((key) => key in issue).map((key) => [key, issue[key]]));
}

test('a valid input passes both', async () => {
  Signup.parse(valid);
  await client.signup(valid);
});

for (const [field, values] of Object.entries(wrong)) {
  test(`the issues of ${field} are Zod's`, async () => {
    for (const value of field === 'site' ? values : [...values, undefined]) {
      const input = { ...valid, [field]: value };
      const error = await client.signup(input).then(assert.fail, (error) => error);
      assert.deepEqual(error.data.issues.map(essence), Signup.safeParse(input).error.issues.map(essence));
      z.treeifyError(new z.ZodError(error.data.issues));
    }
  });
}
