// The orders workload as an oRPC router.
import { ORPCError, os } from '@orpc/server';
import { z } from 'zod';

const Line = z.object({
  sku: z.string().min(1).max(32),
  quantity: z.int().min(1).max(1000),
  unitCents: z.int().min(0).max(10_000_000),
});
const NewOrder = z.object({ customer: z.string().min(1).max(100), lines: z.array(Line).min(1).max(100) });

function priced(id, { customer, lines }) {
  const totalCents = lines.reduce((sum, line) => sum + line.quantity * line.unitCents, 0);
  return { id, customer, status: 'open', totalCents, lines };
}

const line = (n) => ({ sku: `SKU-${String(n).padStart(4, '0')}`, quantity: n + 1, unitCents: 1250 });
const stored = Array.from({ length: 1000 }, (_, id) => priced(id, { customer: `Customer ${id}`, lines: [0, 1, 2].map(line) }));

const scoped = (scope) =>
  os.use(({ context, next }) => {
    if (!context.principal.scopes.includes(scope)) throw new ORPCError('FORBIDDEN');
    return next();
  });

export const router = {
  orders: {
    get: scoped('orders:read')
      .route({ method: 'GET', path: '/orders/{id}' })
      .input(z.object({ id: z.int().min(0).max(999) }))
      .handler(({ input }) => stored[input.id]),
    list: scoped('orders:read')
      .route({ method: 'GET', path: '/orders' })
      .input(z.object({ limit: z.int().min(1).max(1000) }))
      .handler(({ input }) => stored.slice(0, input.limit)),
    create: scoped('orders:write')
      .route({ method: 'POST', path: '/orders' })
      .input(NewOrder)
      .handler(({ input }) => priced(1000, input)),
    import: scoped('orders:write')
      .input(z.object({ orders: z.array(NewOrder).max(1000) }))
      .handler(({ input }) => ({ count: input.orders.length })),
  },
};
