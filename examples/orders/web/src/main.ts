import { safe } from '@orpc/client';
import { explain, type Orders, socketUrl } from './client';
import { Connection } from './connection';
import type { Order } from './contract';
import { follow } from './feed';
import { OrderList } from './list';
import { button, confirmed, describe, field, form, isBusy, report, showConnection, whilePending } from './view';

form('connect').onsubmit = async (event) => {
  event.preventDefault();
  if (isBusy(button('open'))) return;
  const url = socketUrl(field('service').value.trim());
  if (!url) return showConnection('Signed out', 'Give the service as an address, such as localhost:3000.');
  showConnection('Signed out');
  const connection = new Connection(url, field('token').value.trim());
  const trial = connection.call((orders) => orders.list({ limit: 1 }));
  const { error } = await safe(whilePending(`Connecting to ${url.host}…`, button('open'), trial));
  const reason = error ?? (await runShop(connection));
  connection.close();
  showConnection('Signed out', explain(reason));
};

/** Runs until the service refuses the token, and gives that error. */
function runShop(connection: Connection): Promise<unknown> {
  const list = new OrderList({ cancel, loadOlder });

  /** Sees a call through, however many sockets that takes. */
  const act = <T>(text: string, pressed: HTMLButtonElement, call: (orders: Orders) => Promise<T>): Promise<T> =>
    whilePending(text, pressed, connection.insist(call));

  async function loadOlder(cursor: number): Promise<void> {
    if (isBusy(button('more'))) return;
    const { error, data: page } = await safe(act('Loading…', button('more'), (orders) => orders.list({ cursor })));
    if (page) list.showPage(page);
    else report(`Older orders were not loaded. ${explain(error)}`);
  }

  async function cancel(order: Order, pressed: HTMLButtonElement): Promise<void> {
    const { id } = order;
    if (isBusy(pressed) || !(await confirmed(`Cancel order #${id}, ${describe(order)}? This is final.`))) return;
    const context = { idempotencyKey: crypto.randomUUID() };
    const call = (orders: Orders) => orders.cancel({ id }, { context });
    const { error, data: cancelled } = await safe(act(`Cancelling order #${id}…`, pressed, call));
    if (cancelled) list.show(cancelled);
    else report(`Order #${id}: ${explain(error)}`);
  }

  // One key for each filling of the form: a double click or a retry places one order.
  const newFilling = () => ({ idempotencyKey: crypto.randomUUID(), isSent: false });
  let filling = newFilling();
  form('place').oninput = () => (filling = newFilling());
  form('place').onsubmit = async (event) => {
    event.preventDefault();
    const sent = filling;
    if (sent.isSent) return;
    sent.isSent = true;
    const input = { item: field('item').value, quantity: field('quantity').valueAsNumber };
    const call = (orders: Orders) => orders.place(input, { context: { idempotencyKey: sent.idempotencyKey } });
    const { error, data: order } = await safe(act(`Placing ${describe(input)}…`, button('order-it'), call));
    sent.isSent = false;
    if (!order) return report(`${describe(input)}: ${explain(error)}`);
    list.show(order);
    // Whatever has been typed since is the next order.
    if (filling !== sent) return;
    form('place').reset();
    filling = newFilling();
  };

  return follow(connection, list);
}
