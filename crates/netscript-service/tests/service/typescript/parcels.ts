// Generated from a Rust contract by netscript-service. Do not edit.

import { eventIterator, oc, type } from '@orpc/contract';

/** A parcel on its way. */
export type Parcel = {
  id: number | bigint;
  /** When it arrived. */
  at: Date | null;
  fragile: boolean;
};

/** A parcel on its way. */
export type ParcelInput = {
  id: number | bigint;
  /** When it arrived. */
  at?: Date | null;
  /** @default false */
  fragile?: boolean;
};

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

export const contract = {
  parcels: {
    /**
     * Follow a parcel
     * @deprecated
     */
    follow: procedure
      .route({ method: 'GET', path: '/parcels/{id}', deprecated: true })
      .meta({ access: { authentication: 'required', authorization: { scopes: ['read'] } } })
      .input(type<ParcelInput>())
      .output(eventIterator(type<Parcel>(), type<string | undefined>()))
      .errors({
        /** Nobody has seen it. */
        PARCEL_LOST: { status: 404, message: 'Lost', data: type<{ id: number }>() },
      }),
  },
};
