// The rows. None of them moves while it could be clicked.
import type { Order, OrderPage } from './contract';
import { button, describe, element } from './view';

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const rowOf = (id: number): HTMLElement | null => document.getElementById(`order-${id}`);
const rowBelow = ({ id }: Order): HTMLElement | null =>
  [...element('orders').querySelectorAll('li')].find((row) => Number(row.dataset.number) < id) ?? null;

type Actions = {
  cancel(order: Order, pressed: HTMLButtonElement): void;
  loadOlder(cursor: number): void;
};

export class OrderList {
  /** Orders whose rows would push others down. */
  readonly #waiting = new Map<number, Order>();
  #isLoaded = false;
  /** The id at which the pages so far end. */
  #oldestListed?: number;

  constructor(readonly actions: Actions) {
    element('orders').replaceChildren();
    element('empty').textContent = 'Loading orders…';
    button('more').hidden = true;
    button('newer').onclick = () => this.#release();
    element('list').onpointerleave = ({ pointerType }) => {
      if (pointerType !== 'touch' && !element('confirm').hasAttribute('open')) this.#release();
    };
    this.#release();
  }

  /** How far back a reload must go to bring every row up to date. */
  oldestId(): number | undefined {
    const oldest = element('orders').querySelector<HTMLElement>('li:last-child');
    return oldest ? Number(oldest.dataset.number) : undefined;
  }

  /** Adds an order, newest first, or brings it up to date. */
  show(order: Order): void {
    const row = rowOf(order.id);
    // Updates can come out of turn, and a cancellation is final.
    if ((row?.dataset.status ?? this.#waiting.get(order.id)?.status) === 'cancelled') return;
    if (row) return this.#update(row, order);
    if (!rowBelow(order)) return this.#add(order);
    this.#waiting.set(order.id, order);
    // A finger gives no warning, so on a touch screen new rows wait to be asked for.
    if (element('list').matches(':hover') || matchMedia('(hover: none)').matches) this.#countWaiting();
    else this.#release();
  }

  showPage({ orders, nextCursor }: OrderPage): void {
    orders.forEach((order) => this.show(order));
    this.#isLoaded = true;
    element('empty').textContent = 'No orders yet.';
    // The first pages of a reload say nothing about what follows the last one.
    const last = orders.at(-1)?.id;
    if (last !== undefined && last > (this.#oldestListed ?? last)) return;
    this.#oldestListed = last ?? this.#oldestListed;
    button('more').hidden = nextCursor === null;
    button('more').onclick = nextCursor === null ? null : () => this.actions.loadOlder(nextCursor);
  }

  noteFailure(): void {
    if (!this.#isLoaded) element('empty').textContent = 'The orders could not be loaded. Trying again…';
  }

  #release(): void {
    this.#waiting.forEach((order) => this.#add(order));
    this.#waiting.clear();
    this.#countWaiting();
  }

  #countWaiting(): void {
    const { size } = this.#waiting;
    button('newer').disabled = size === 0;
    button('newer').textContent = `Show ${size} new ${size === 1 ? 'order' : 'orders'}`;
  }

  #add(order: Order): void {
    const template = element('order') as HTMLTemplateElement;
    const row = template.content.firstElementChild!.cloneNode(true) as HTMLElement;
    row.id = `order-${order.id}`;
    row.dataset.number = String(order.id);
    row.querySelector('strong')!.textContent = describe(order);
    row.querySelector('small')!.textContent = `#${order.id} · ${dates.format(order.placedAt)}`;
    const cancel = row.querySelector('button')!;
    cancel.onclick = () => this.actions.cancel(order, cancel);
    this.#update(row, order);
    element('orders').insertBefore(row, rowBelow(order));
  }

  #update(row: HTMLElement, { status }: Order): void {
    row.querySelector('.status')!.textContent = row.dataset.status = status;
  }
}
