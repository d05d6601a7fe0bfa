// Generated from a Rust contract by netscript-service. Do not edit.

import { eventIterator, oc, type } from '@orpc/contract';

/** An order to place. */
export type NewOrder = {
  /** What to order. */
  item: string;
  /** How many. */
  quantity: number;
};

/** An order for some of one item. */
export type Order = {
  /** The order number. */
  id: number;
  /** What was ordered. */
  item: string;
  /** How many. */
  quantity: number;
  /** Where the order stands. */
  status: Status;
  /** When it was placed. */
  placedAt: Date;
};

/** A customer has cancelled an order. */
export type OrderCancelled = {
  /** Whose it is. */
  customer: string;
  /** The order as it is now. */
  order: Order;
};

/** Names one order. */
export type OrderId = {
  /** The order number. */
  id: number;
};

/** Some orders, and the way to more. */
export type OrderPage = {
  /** Newest first. */
  orders: Order[];
  /** The `cursor` of the next page, or `null` on the last. */
  nextCursor: number | null;
};

/** A customer has placed an order. */
export type OrderPlaced = {
  /** Whose it is. */
  customer: string;
  /** The new order. */
  order: Order;
};

/** Which orders to list. */
export type PageRequest = {
  /**
   * The most orders to give.
   * @default 20
   */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: number | null;
};

/** Where an order stands. */
export type Status =
  /** Accepted. */
  | 'placed'
  /** Withdrawn by the customer. This is final. */
  | 'cancelled';

/** What a customer has ordered and not cancelled. */
export type Totals = {
  /** How many orders. */
  orders: number;
  /** Their quantities together. */
  items: number;
};

/** A value as plain JSON carries it, where dates and big integers are text. */
type PlainJson<T> = T extends globalThis.Date | bigint
  ? string
  : T extends object
    ? { [K in keyof T]: PlainJson<T[K]> }
    : T;

/** The payload of each event. */
export type Topics = {
  'order.placed': PlainJson<OrderPlaced>;
  'order.cancelled': PlainJson<OrderCancelled>;
};

/** The body of a webhook from this service. */
export type WebhookEvent = { [T in keyof Topics]: { type: T; data: Topics[T] } }[keyof Topics];

export type ProcedureMeta = {
  /** Who may call. */
  access?: {
    authentication?: 'none' | 'optional' | 'required';
    authorization?: { scopes?: string[]; roles?: string[] };
    audience?: 'internal';
  };
  /** Calls need an `Idempotency-Key` header, and a repeat under one key has no second effect. */
  idempotent?: boolean;
  /** The field of the input that can carry that key instead. */
  keyField?: string;
};

const procedure = oc.$meta<ProcedureMeta>({});

/** The errors of every idempotent procedure. */
const commandErrors = {
  COMMAND_CONFLICT: {
    status: 409,
    message: 'The command no longer matches current state',
    data: type<{ kind: 'optimistic_conflict'; retryable: false }>(),
  },
  IDEMPOTENCY_KEY_REUSE: {
    status: 409,
    message: 'The idempotency key was used for another request',
    data: type<{ kind: 'idempotency_key_reuse'; retryable: false }>(),
  },
  COMMAND_IN_PROGRESS: {
    status: 409,
    message: 'An identical command is still in progress',
    data: type<{
      kind: 'in_progress';
      retryable: true;
      retryAfterMs?: number;
    }>(),
  },
  VALIDATION_ERROR: {
    status: 422,
    message: 'The key, the expected version or the input cannot be recorded',
    data: type<
      | {
          kind: 'invalid_envelope';
          retryable: false;
          reason: 'actor' | 'correlation' | 'idempotency_required' | 'trace_context';
          formErrors: string[];
          fieldErrors: { [key: string]: string[] };
        }
      | {
          kind: 'codec_failure';
          retryable: false;
          phase: 'fingerprint' | 'response_encode' | 'side_record';
          formErrors: string[];
          fieldErrors: { [key: string]: string[] };
        }
    >(),
  },
  SERVICE_UNAVAILABLE: {
    status: 503,
    message: 'The command could not be completed; retry with the same key',
    data: type<
      | {
          kind: 'aborted';
          retryable: true;
          retryAfter: number;
          reason: string;
        }
      | {
          kind: 'store_failure';
          retryable: true;
          phase: 'begin' | 'claim' | 'business' | 'flush' | 'complete' | 'commit';
          retryAfter: number;
          reason: string;
        }
    >(),
  },
};

export const contract = {
  v1: {
    orders: {
      /**
       * List orders
       *
       * Newest first, one page at a time.
       */
      list: procedure
        .route({ method: 'GET', path: '/orders', tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:read'] } },
        })
        .input(type<PageRequest>())
        .output(type<OrderPage>()),
      /** Fetch an order */
      get: procedure
        .route({ method: 'GET', path: '/orders/{id}', tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:read'] } },
        })
        .input(type<OrderId>())
        .output(type<Order>())
        .errors({
          /** It does not exist, or it is not yours. */
          ORDER_NOT_FOUND: { status: 404, message: 'No such order', data: type<OrderId>() },
        }),
      /**
       * Place an order
       *
       * A retry with the same `Idempotency-Key` gets the first answer, and places nothing.
       */
      place: procedure
        .route({ method: 'POST', path: '/orders', successStatus: 201, tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:write'] } },
          idempotent: true,
        })
        .input(type<NewOrder>())
        .output(type<Order>())
        .errors({ ...commandErrors }),
      /** Cancel an order */
      cancel: procedure
        .route({ method: 'POST', path: '/orders/{id}/cancel', tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:write'] } },
          idempotent: true,
        })
        .input(type<OrderId>())
        .output(type<Order>())
        .errors({
          /** It does not exist, or it is not yours. */
          ORDER_NOT_FOUND: { status: 404, message: 'No such order', data: type<OrderId>() },
          /** An earlier request cancelled it. */
          ALREADY_CANCELLED: { status: 409, message: 'The order is already cancelled', data: type<OrderId>() },
          ...commandErrors,
        }),
      /**
       * Watch orders
       *
       * Sends each order that is placed or cancelled from now on, in order. With the `Last-Event-ID`
       * of an earlier stream it goes on from there, or fails with `POSITION_EXPIRED`.
       */
      watch: procedure
        .route({ method: 'GET', path: '/orders/updates', tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:read'] } },
        })
        .output(eventIterator(type<Order>(), type<undefined>())),
      /**
       * Count open orders
       *
       * The numbers follow a moment after each change.
       */
      totals: procedure
        .route({ method: 'GET', path: '/orders/totals', tags: ['Orders'] })
        .meta({
          access: { authentication: 'required', authorization: { scopes: ['orders:read'] } },
        })
        .output(type<Totals>()),
    },
  },
};
