import type { Order } from './contract';

const element = (id: string) => document.getElementById(id)!;
export const form = (id: string) => element(id) as HTMLFormElement;
export const field = (id: string) => element(id) as HTMLInputElement;
export const button = (id: string) => element(id) as HTMLButtonElement;

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function report(problem: string) {
  element('problem').textContent = problem;
}

export function showConnection(state: 'Signed out' | 'Connecting' | 'Live') {
  element('connect').hidden = state !== 'Signed out';
  element('shop').hidden = state === 'Signed out';
  element('connection').textContent = element('connection').dataset.state = state;
}

export function clearOrders() {
  element('orders').replaceChildren();
}

/** Adds an order to the list, newest first, or brings its row up to date. */
export function showOrder(order: Order, cancel: () => void) {
  const row = document.getElementById(`order-${order.id}`) ?? addRow(order);
  // Updates can come out of turn, and a cancellation is final.
  if (row.dataset.status === 'cancelled') return;
  row.querySelector('.status')!.textContent = row.dataset.status = order.status;
  row.querySelector('button')!.onclick = cancel;
}

function addRow(order: Order): HTMLElement {
  const template = element('order') as HTMLTemplateElement;
  const row = template.content.firstElementChild!.cloneNode(true) as HTMLElement;
  row.id = `order-${order.id}`;
  row.dataset.number = String(order.id);
  row.querySelector('strong')!.textContent = `${order.quantity} × ${order.item}`;
  row.querySelector('small')!.textContent = `#${order.id} · ${dates.format(order.placedAt)}`;

  const rows = [...element('orders').querySelectorAll('li')];
  const older = rows.find((other) => Number(other.dataset.number) < order.id);
  return element('orders').insertBefore(row, older ?? null);
}
