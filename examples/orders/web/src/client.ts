import { createORPCClient, ORPCError } from '@orpc/client';
import { RPCLink } from '@orpc/client/websocket';
import type { ContractRouterClient } from '@orpc/contract';
import type { contract } from './contract';

type CallContext = { idempotencyKey?: string };
type Client = ContractRouterClient<typeof contract, CallContext>;

export type Orders = Client['v1']['orders'];

/** The socket's URL for an address as people type it, such as `localhost:3000`. */
export function socketUrl(address: string): URL | null {
  const whole = address.includes('://') ? address : `${location.protocol}//${address}`;
  const url = URL.parse('/api/rpc', whole.replace(/^http/i, 'ws'));
  return url && /^wss?:$/.test(url.protocol) ? url : null;
}

/** A browser cannot add headers to a socket, so the token goes with each call. */
export function ordersOver(websocket: WebSocket, token: string): Orders {
  const link = new RPCLink<CallContext>({
    websocket,
    headers: ({ context }) => ({
      authorization: `Bearer ${token}`,
      'idempotency-key': context.idempotencyKey,
    }),
  });
  return createORPCClient<Client>(link).v1.orders;
}

/** Whether the service has answered, as opposed to being out of reach. */
export const isAnswer = (error: unknown): error is ORPCError<string, unknown> => error instanceof ORPCError;

export const isBadToken = (error: unknown): boolean => isAnswer(error) && error.status === 401;

export function explain(error: unknown): string {
  if (isBadToken(error)) return 'The service does not accept this token.';
  if (isAnswer(error)) return error.message;
  return `Cannot reach the service. Is it running, with NETSCRIPT_CORS_ORIGINS=${location.origin}?`;
}
