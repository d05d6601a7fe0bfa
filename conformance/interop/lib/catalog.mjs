// A Zod 4 contract as a TypeScript team would write it. ../../src/catalog.rs is its port.
import { eventIterator, oc } from '@orpc/contract';
import { OpenAPIGenerator } from '@orpc/openapi';
import { ZodToJsonSchemaConverter } from '@orpc/zod/zod4';
import * as z from 'zod';

const Status = z.enum(['draft', 'listed', 'retired']);
const Price = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('fixed'), cents: z.int().min(0).max(1_000_000) }),
  z.object({ kind: z.literal('auction'), endsAt: z.date() }),
]);
const Id = z.object({ id: z.uuid() });

const fields = {
  name: z.string().min(1).max(80),
  sku: z.string().regex(/^[A-Z]{3}-\d+$/),
  contact: z.email().optional(),
  page: z.url().nullish(),
  stock: z.int(),
  rank: z.int32(),
  weight: z.number().positive(),
  note: z.string().nullable(),
  status: Status.default('draft'),
  tags: z.array(z.string()).max(5).default([]),
  price: Price,
  labels: z.record(z.string(), z.string()),
  counts: z.partialRecord(Status, z.number()),
  size: z.tuple([z.number(), z.number()]),
  serial: z.bigint(),
  code: z.union([z.string(), z.boolean()]),
  extra: z.unknown(),
  seen: z.iso.datetime(),
};
export const Product = z.object({ id: z.uuid(), ...fields, createdAt: z.date() });

// Both ways to write a recursive type.
const Rule = z.lazy(() => z.discriminatedUnion('op', [
  z.object({ op: z.literal('always') }),
  z.object({ op: z.literal('tagged'), tag: z.string() }),
  z.object({ op: z.literal('all'), of: z.array(Rule) }),
]));
const Category = z.object({ name: z.string(), get children() { return z.array(Category); }, rule: Rule, settings: z.json() });

const required = (scopes, roles) => ({ access: { authentication: 'required', authorization: { scopes, roles } } });
const missing = { NOT_FOUND: { status: 404, data: Id } };

export const contract = {
  products: {
    list: oc
      .meta({ access: { authentication: 'none' } })
      .route({ method: 'GET', path: '/products' })
      .input(z.object({
        limit: z.int().min(1).max(100).default(20),
        status: Status.optional(),
        since: z.date().optional(),
        tags: z.array(z.string()).optional(),
        weight: z.object({ min: z.number(), max: z.number().optional() }).optional(),
        colors: z.set(z.string()).optional(),
        filter: z.object({ name: z.string().optional() }),
        sort: z.array(z.object({ field: z.string(), descending: z.boolean().default(false) })).optional(),
      }))
      .output(z.object({ items: z.array(Product), next: z.string().nullable() })),
    get: oc.meta({ access: { authentication: 'optional' } }).route({ method: 'GET', path: '/products/{id}' }).input(Id).output(Product).errors(missing),
    create: oc
      .meta(required(['catalog:write']))
      .route({ method: 'POST', path: '/products', successStatus: 201 })
      .input(z.object(fields))
      .output(Product)
      .errors({ SKU_TAKEN: { status: 409 }, FORBIDDEN: {} }),
    rename: oc
      .meta(required(['catalog:write']))
      .route({ method: 'PATCH', path: '/products/{id}', inputStructure: 'detailed', outputStructure: 'detailed' })
      .input(z.object({ params: Id, headers: z.object({ 'if-match': z.string().optional() }), body: z.object({ name: fields.name }) }))
      .output(z.object({ headers: z.object({ etag: z.string() }), body: Id })),
    remove: oc
      .meta(required(['catalog:write'], ['admin']))
      .route({ method: 'DELETE', path: '/products/{id}', successStatus: 204 })
      .input(Id.extend({ force: z.boolean().default(false) }))
      .output(z.void())
      .errors(missing),
    watch: oc.route({ method: 'GET', path: '/changes' }).output(eventIterator(Id)),
  },
  photos: {
    add: oc.route({ path: '/products/{id}/photos' }).input(Id.extend({ photo: z.file(), caption: z.string().optional() })).output(Id),
    raw: oc.route({ method: 'PUT', path: '/photos' }).input(z.file()).output(z.file()),
  },
  reindex: oc.meta({ access: { audience: 'internal' } }),
  arrange: oc.input(Category).output(Category),
  refresh: oc.input(z.object({})),
  ping: oc.output(z.string()),
};

/** Adds a procedure's access metadata to its operation, as NetScript's TypeScript package does. */
function showAccess(operation, { authentication, authorization: { scopes = [], roles } = {} } = {}) {
  operation.security = { none: [], required: [{ bearerAuth: scopes }], optional: [{}, { bearerAuth: [] }] }[authentication];
  if (authentication === 'required') operation['x-netscript-roles'] = roles;
}

export async function documentOf(router, options = {}) {
  const generator = new OpenAPIGenerator({ schemaConverters: [new ZodToJsonSchemaConverter()] });
  const document = await generator.generate(router, { info: { title: 'catalog API', version: '1.0.0' }, servers: [{ url: '/api' }], ...options });
  for (const operation of Object.values(document.paths).flatMap(Object.values)) {
    const procedure = operation.operationId.split('.').reduce((node, key) => node[key], router);
    showAccess(operation, procedure['~orpc'].meta.access);
  }
  return document;
}
