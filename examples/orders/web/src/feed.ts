// Keeps the list up to date, across lost sockets and restarts of the service.
import { getEventMeta } from '@orpc/client';
import { explain, isAnswer, isBadToken, type Orders } from './client';
import { type Connection, RETRY_MS, sleep } from './connection';
import type { OrderList } from './list';
import { showConnection } from './view';

/** Runs until the service refuses the token, and gives that error. */
export async function follow(connection: Connection, list: OrderList): Promise<unknown> {
  /** Where to resume. Without it, only a new listing shows what was missed. */
  let lastEventId: string | undefined;

  async function watch(orders: Orders): Promise<void> {
    // Watching before listing leaves no gap in which a change could be missed.
    const updates = await orders.watch(undefined, { lastEventId });
    try {
      if (lastEventId === undefined) await reload(orders, list);
      showConnection('Live');
      for await (const order of updates) {
        list.show(order);
        lastEventId = getEventMeta(order)?.id;
      }
    } finally {
      // This fails if the socket has gone, and the stream with it.
      await updates.return(undefined).catch(() => {});
    }
  }

  showConnection('Connecting');
  for (;;) {
    try {
      await connection.call(watch);
      showConnection('Connecting');
    } catch (error) {
      if (isBadToken(error)) return error;
      if (isAnswer(error) && error.code === 'POSITION_EXPIRED' && lastEventId !== undefined) {
        lastEventId = undefined;
        continue;
      }
      showConnection('Connecting', explain(error));
      list.noteFailure();
    }
    await sleep(RETRY_MS);
  }
}

/** Lists the first page, or as many as reach back to the oldest row. */
async function reload(orders: Orders, list: OrderList): Promise<void> {
  const oldest = list.oldestId();
  let cursor: number | null = null;
  for (;;) {
    const page = await orders.list({ cursor });
    list.showPage(page);
    cursor = page.nextCursor;
    if (cursor === null || oldest === undefined || page.orders.some(({ id }) => id <= oldest)) return;
  }
}
