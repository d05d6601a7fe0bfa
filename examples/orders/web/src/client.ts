import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import type { ContractRouterClient } from '@orpc/contract';
import type { contract } from './contract';

type CallContext = { idempotencyKey?: string };
type Client = ContractRouterClient<typeof contract, CallContext>;

export type Orders = Client['v1']['orders'];

export function connect(service: string, token: string): Orders {
  const link = new RPCLink<CallContext>({
    url: new URL('/api/rpc', service),
    headers: ({ context }) => ({
      authorization: `Bearer ${token}`,
      'idempotency-key': context.idempotencyKey,
    }),
  });
  return createORPCClient<Client>(link).v1.orders;
}
