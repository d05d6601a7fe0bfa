import { isDefinedError, ORPCError, safe } from '@orpc/client';
import { connect, type Orders } from './client';
import type { Order } from './contract';
import { button, clearOrders, field, form, report, showConnection, showOrder } from './view';

const RECONNECT_MS = 2000;

form('connect').onsubmit = async (event) => {
  event.preventDefault();
  const orders = connect(field('service').value, field('token').value.trim());
  const { error } = await safe(orders.list({ limit: 1 }));
  report(explain(error));
  if (!error) openShop(orders);
};

function openShop(orders: Orders) {
  const show = (order: Order) => showOrder(order, () => cancel(order.id));

  async function load(cursor: number | null) {
    const page = await orders.list({ cursor });
    page.orders.forEach(show);
    button('more').hidden = page.nextCursor === null;
    button('more').onclick = () => load(page.nextCursor).catch((error) => report(explain(error)));
  }

  async function cancel(id: number) {
    const context = { idempotencyKey: crypto.randomUUID() };
    const { error, data: order } = await safe(orders.cancel({ id }, { context }));
    if (isDefinedError(error) && error.code === 'ALREADY_CANCELLED') {
      return report(`Order #${error.data.id} was already cancelled.`);
    }
    report(explain(error));
    if (order) show(order);
  }

  // One key for each filling of the form: a double click or a retry places one order.
  let idempotencyKey = crypto.randomUUID();
  form('place').oninput = () => (idempotencyKey = crypto.randomUUID());
  form('place').onsubmit = async (event) => {
    event.preventDefault();
    const input = { item: field('item').value, quantity: field('quantity').valueAsNumber };
    const { error, data: order } = await safe(orders.place(input, { context: { idempotencyKey } }));
    report(explain(error));
    if (!order) return;
    show(order);
    form('place').reset();
  };

  async function watch() {
    // Watching before listing leaves no gap in which a change could be missed.
    const updates = await orders.watch();
    try {
      clearOrders();
      await load(null);
      showConnection('Live');
      for await (const order of updates) show(order);
    } finally {
      await updates.return(undefined);
    }
  }

  async function keepWatching() {
    const { error } = await safe(watch());
    if (isRefusal(error)) {
      showConnection('Signed out');
      return report(explain(error));
    }
    showConnection('Connecting');
    setTimeout(keepWatching, RECONNECT_MS);
  }

  showConnection('Connecting');
  keepWatching();
}

const isRefusal = (error: unknown) => error instanceof ORPCError && error.status === 401;

function explain(error: Error | null): string {
  if (!error) return '';
  if (isRefusal(error)) return 'The service does not accept this token.';
  if (error instanceof ORPCError) return error.message;
  return `Cannot reach the service. Is it running, with NETSCRIPT_CORS_ORIGINS=${location.origin}?`;
}
