// The files here import `./PROFILE.contract`, which tests/typescript.test.mjs generates.
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/fetch';
import type { AnyContractRouter, ContractRouterClient } from '@orpc/contract';
import type { JsonifiedClient } from '@orpc/openapi-client';
import { OpenAPILink } from '@orpc/openapi-client/fetch';

/** Asserts at run time, and at compile time that `expected` has the type of `actual`. */
export type Equal = <T>(actual: T, expected: NoInfer<T>) => void;

export type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

export type Clients<C extends AnyContractRouter> = {
  rpc: ContractRouterClient<C>;
  rest: JsonifiedClient<ContractRouterClient<C>>;
};

export function connect(contract: AnyContractRouter, origin: string) {
  return {
    rpc: createORPCClient(new RPCLink({ url: `${origin}/api/rpc` })),
    rest: createORPCClient(new OpenAPILink(contract, { url: `${origin}/api` })),
  };
}
