// Part of the `wire` profile on oRPC, values that only JavaScript sends, and an auth service.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventIterator, ORPCError, os, withEventMeta } from '@orpc/server';
import { z } from 'zod';

const EPOCH = Date.parse('2030-01-01T00:00:00.000Z');
const int = z.int32();
const get = (path) => os.route({ method: 'GET', path });
const identity = ({ input }) => input;

const system = {
  noop: os.handler(() => {}),
  wait: get('/system/wait')
    .input(z.object({ label: z.string(), ms: int.min(0).max(5000).default(0) }))
    .output(z.object({ label: z.string(), tenant: z.string().nullable() }))
    .handler(async ({ input, context }) => {
      await sleep(input.ms);
      return { label: input.label, tenant: context.reqHeaders.get('x-tenant') };
    }),
};

const Status = z.enum(['draft', 'published', 'archived']);
const Rule = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('once'), at: z.date() }),
  z.object({ kind: z.literal('every'), minutes: int.min(1).max(1440), paused: z.boolean().optional() }),
  z.object({ kind: z.literal('never') }),
]);
const Fields = z.object({
  text: z.string(),
  count: int,
  ratio: z.number(),
  flag: z.boolean(),
  at: z.date(),
  big: z.bigint(),
  status: Status,
  ids: z.array(int),
  words: z.array(z.string()),
  range: z.object({ min: int.optional(), max: int.optional() }),
  sort: z.array(z.object({ field: z.string().min(1), desc: z.boolean() })),
  labels: z.record(z.string(), z.string()),
  rule: Rule,
}).partial();

/** A 64-bit input: a safe number, a BigInt, or (for REST) its decimal text. */
const wideIn = (range) =>
  z.union([z.int(), z.bigint(), z.string().regex(/^-?\d+$/)]).transform((value) => BigInt(value)).pipe(range);
const wideOut = z.union([z.int(), z.bigint()]);
const narrow = (value) => (value !== undefined && Number.isSafeInteger(Number(value)) ? Number(value) : value);
const Ledger = z.array(z.object({ at: z.date(), amount: z.bigint() }));
const Stamps = z.record(z.string(), z.date());

const echo = {
  body: os.input(z.unknown()).handler(({ input }) => input ?? null),
  query: get('/echo/query').input(z.unknown()).handler(({ input }) => input ?? null),
  search: get('/echo/search').input(Fields).output(Fields).handler(identity),
  fields: os.input(Fields).output(Fields).handler(identity),
  native: os
    .input(z.object({
      signed: wideIn(z.int64()),
      unsigned: wideIn(z.uint64()),
      url: z.union([z.instanceof(URL), z.url()]),
      set: z.set(int),
      map: z.map(z.string(), z.date()),
      holes: z.array(int.nullish()),
      ledger: Ledger,
      stamps: Stamps,
    }).partial())
    .output(z.object({
      signed: wideOut,
      unsigned: wideOut,
      url: z.string(),
      set: z.array(int),
      map: Stamps,
      holes: z.array(int.nullable()),
      ledger: Ledger,
      stamps: Stamps,
    }).partial())
    .handler(({ input }) => ({
      ...input,
      signed: narrow(input.signed),
      unsigned: narrow(input.unsigned),
      url: input.url?.toString(),
      set: input.set && [...input.set].sort((a, b) => a - b),
      map: input.map && Object.fromEntries(input.map),
      holes: input.holes?.map((item) => item ?? null),
    })),
};

const QUOTA_EXCEEDED = { status: 429, message: 'Quota exceeded', data: z.object({ limit: int, resetAt: z.date() }) };
const quota = (errors, limit) => errors.QUOTA_EXCEEDED({ data: { limit, resetAt: new Date(EPOCH) } });

const fail = os
  .errors({ QUOTA_EXCEEDED, LOCKED_OUT: { status: 403 } })
  .input(z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('quota'), limit: int }),
    z.object({ kind: z.literal('locked') }),
    z.object({
      kind: z.literal('adhoc'),
      code: z.string().min(1),
      status: int.min(400).max(599).optional(),
      message: z.string().optional(),
    }),
    z.object({ kind: z.literal('crash') }),
    z.object({ kind: z.literal('panic') }),
  ]))
  .handler(({ input, errors }) => {
    if (input.kind === 'quota') throw quota(errors, input.limit);
    if (input.kind === 'locked') throw errors.LOCKED_OUT();
    if (input.kind === 'adhoc') throw new ORPCError(input.code, { status: input.status, message: input.message });
    throw new Error('password=hunter2');
  });

const FileInfo = z.object({ name: z.string(), type: z.string(), size: int, sha256: z.string() });
async function describe(file) {
  const sha256 = createHash('sha256').update(new Uint8Array(await file.arrayBuffer())).digest('hex');
  return { name: file.name, type: file.type, size: file.size, sha256 };
}
const FileSpec = z.object({
  name: z.string().min(1),
  size: int.min(0).max(1 << 20).default(16),
  type: z.enum(['application/octet-stream', 'application/json', 'text/plain']).default('application/octet-stream'),
});
const makeFile = ({ name, size, type }) =>
  new File([Uint8Array.from({ length: size }, (_, i) => i % 251)], name, { type });

const files = {
  upload: os
    .route({ method: 'POST', path: '/files' })
    .input(z.object({ title: z.string(), takenAt: z.date().optional(), file: z.file(), extras: z.array(z.file()) }))
    .output(z.object({ title: z.string(), takenAt: z.date().optional(), files: z.array(FileInfo) }))
    .handler(async ({ input: { file, extras, ...rest } }) => ({
      ...rest,
      files: await Promise.all([file, ...extras].map(describe)),
    })),
  store: os
    .route({ method: 'PUT', path: '/files/raw' })
    .input(z.file())
    .output(FileInfo)
    .handler(({ input }) => describe(input)),
  download: get('/files/{name}').input(FileSpec).output(z.file()).handler(({ input }) => makeFile(input)),
  bundle: os
    .input(FileSpec)
    .output(z.object({ madeAt: z.date(), parts: z.array(z.file()) }))
    .handler(({ input }) => ({ madeAt: new Date(EPOCH), parts: [makeFile(input)] })),
};

const watched = new Map();
const adjust = (watch, by) => watch !== undefined && watched.set(watch, (watched.get(watch) ?? 0) + by);

const events = {
  count: get('/events/count')
    .errors({ QUOTA_EXCEEDED })
    .input(z.object({
      to: int.min(0).max(1000),
      delayMs: int.min(0).max(60_000).default(0),
      text: z.string().optional(),
      end: z.enum(['quiet', 'total', 'quota', 'crash', 'panic']).default('quiet'),
      watch: z.string().optional(),
    }))
    .output(eventIterator(
      z.object({ n: int, at: z.date(), text: z.string().optional() }),
      z.object({ total: int }).optional(),
    ))
    .handler(async function* ({ input, lastEventId, signal, errors }) {
      const first = /^\d{1,9}$/.test(lastEventId ?? '') ? Number(lastEventId) + 1 : 1;
      adjust(input.watch, 1);
      try {
        for (let n = first; n <= input.to; n++) {
          if (input.delayMs) await sleep(input.delayMs, undefined, { signal });
          const event = { n, at: new Date(EPOCH + n * 1000), text: input.text };
          yield withEventMeta(event, { id: String(n), retry: n === first ? 50 : undefined });
        }
        if (input.end === 'total') return { total: input.to };
        if (input.end === 'quota') throw quota(errors, input.to);
        if (input.end !== 'quiet') throw new Error('password=hunter2');
      } finally {
        adjust(input.watch, -1);
      }
    }),
  active: get('/events/active')
    .input(z.object({ watch: z.string() }))
    .output(int)
    .handler(({ input }) => watched.get(input.watch) ?? 0),
};

const javascript = os.handler(() => ({
  set: new Set([new Date(EPOCH)]),
  map: new Map([[7, 5n]]),
  url: new URL('https://a.example/b'),
  holes: [undefined, 1],
}));
const notANumber = os.handler(() => ({ ratios: [0.5, NaN] }));

const session = os.errors({ UNAUTHORIZED: {} }).handler(({ context, errors }) => {
  if (context.reqHeaders.get('authorization') !== 'Bearer ada') throw errors.UNAUTHORIZED();
  const grants = { scopes: ['orders:read'], roles: [], claims: {} };
  const expiresAt = new Date(Date.now() + 3_600_000);
  return { authenticated: true, session: { id: 's1', state: 'active', subject: 'ada', ...grants, expiresAt } };
});

const ping = os.output(z.string()).handler(() => 'pong');
export const router = { ping, fail, system, echo, files, events, javascript, notANumber, v1: { auth: { session } } };
