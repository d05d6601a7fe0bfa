// oRPC's link works on one socket, and does not notice when that goes silent. This does the rest.
import { isAnswer, ordersOver, type Orders } from './client';

const CHECK_EVERY_MS = 5000;
const PATIENCE_MS = 4000;
export const RETRY_MS = 2000;

type Call<T> = (orders: Orders) => Promise<T>;

export const sleep = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

class Socket {
  readonly orders: Orders;
  readonly #lost = new AbortController();
  readonly signal = this.#lost.signal;

  constructor(url: URL, token: string) {
    const websocket = new WebSocket(url);
    this.orders = ordersOver(websocket, token);
    websocket.addEventListener('close', () => this.close());
    this.signal.addEventListener('abort', () => websocket.close());
    void this.#keepChecking();
  }

  close(): void {
    this.#lost.abort();
  }

  /** A page cannot see the service's pings, so it asks something small. Any answer will do. */
  async #keepChecking(): Promise<void> {
    while (!this.signal.aborted) {
      const timer = setTimeout(() => this.close(), PATIENCE_MS);
      await this.orders.list({ limit: 1 }).catch(() => {});
      clearTimeout(timer);
      await sleep(CHECK_EVERY_MS);
    }
  }
}

export class Connection {
  #socket?: Socket;
  #isClosed = false;

  constructor(readonly url: URL, readonly token: string) {}

  /** Makes a call once, on a new socket if the last is lost. */
  async call<T>(call: Call<T>): Promise<T> {
    if (this.#isClosed) throw new Error('The connection is closed');
    if (!this.#socket || this.#socket.signal.aborted) this.#socket = new Socket(this.url, this.token);
    const { orders, signal } = this.#socket;
    // A frozen service does not even confirm a close, so the link would wait for a long time.
    const { promise: lost, reject } = Promise.withResolvers<never>();
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener('abort', giveUp);
    try {
      return await Promise.race([call(orders), lost]);
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** Repeats a call until it has an outcome. A write must keep its idempotency key for that. */
  async insist<T>(call: Call<T>): Promise<T> {
    for (;;) {
      try {
        return await this.call(call);
      } catch (error) {
        const isOutcome = isAnswer(error) && error.status !== 503 && error.code !== 'COMMAND_IN_PROGRESS';
        if (isOutcome || this.#isClosed) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.close();
  }
}
