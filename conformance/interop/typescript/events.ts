import type { Topics, WebhookEvent } from './orders.contract';
import type { Same } from './support';

// A webhook's body is plain JSON, so the date that a procedure gives as a `Date` is text here.
true satisfies Same<Topics['order.placed']['order']['placedAt'], string>;
true satisfies Same<WebhookEvent['type'], 'order.placed' | 'order.cancelled'>;

export function quantityOf(event: WebhookEvent): number {
  // @ts-expect-error There is no such topic.
  if (event.type === 'order.shipped') return 0;
  return event.type === 'order.placed' ? event.data.order.quantity : -event.data.order.quantity;
}
