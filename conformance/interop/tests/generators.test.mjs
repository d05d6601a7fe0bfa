// Clients from outside generators call the profile `clients`. The callers are in ../generators.
// openapi-generator needs Java, and runs only with OPENAPI_GENERATOR=1.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { workshop } from '../lib/generators.mjs';
import { start } from '../lib/server.mjs';

const server = await start('clients');
after(server.stop);
const [url, token] = [`${server.url}/api`, 'token-of-a-writer'];
const document = await (await fetch(`${url}/openapi.json`)).json();

const day = '2030-01-01T00:00:00.000Z';
const meta = { width: 8, shelf: 'lost' };
const EXPECTED = {
  search: {
    items: [{
      filter: { author: 'Le Guin', shelf: 'closed', tags: ['a', 'b'] },
      years: { first: 1969 },
      sort: [{ field: 'title', descending: true }],
      labels: { room: '4' },
      ids: [1, 2],
      since: day,
    }],
  },
  add: {
    items: [{
      title: 'Dune',
      shelf: 'open',
      added: day,
      copies: 3,
      extra: { any: [1] },
      notes: { read: true },
      size: [20, 30],
      purchase: { cents: 900, method: 'card', last4: '4242' },
      refund: { method: 'voucher', code: 'V' },
    }],
  },
  upload: { contents: ['one', 'two', 'three'], meta, crops: [meta, meta], tags: ['a', 'b'] },
  store: [0x89, 0, 0xff],
  remove: { id: 1, force: true },
  errors: ['NO_BOOK', 'ON_LOAN', 'BAD_REQUEST', 'UNAUTHORIZED', 'FORBIDDEN'],
};

const generator = { packages: ['openapi-generator-cli==7.26.0', 'pydantic', 'python-dateutil', 'urllib3'], skip: !process.env.OPENAPI_GENERATOR };
const GENERATORS = [
  { caller: 'hey-api.ts', command: 'openapi-ts -i ./openapi.json -o generated' },
  { caller: 'openapi-fetch.ts', command: 'openapi-typescript openapi.json -o generated/paths.ts' },
  {
    caller: 'openapi-python-client.py',
    command: 'openapi-python-client generate --path openapi.json --output-path generated --meta none --fail-on-warning',
    packages: ['openapi-python-client==0.29.1'],
  },
  { ...generator, caller: 'typescript-fetch.ts', command: 'openapi-generator-cli generate -i openapi.json -g typescript-fetch -o generated' },
  { ...generator, caller: 'openapi-generator.py', command: 'openapi-generator-cli generate -i openapi.json -g python --package-name generated' },
];

for (const { command, skip, ...options } of GENERATORS) {
  test(`${options.caller}: filters, sorting, uploads, downloads, enums, dates and errors`, { skip }, async (t) => {
    const { check, load, run } = workshop(t, document, options);
    run(command);
    let printed;
    if (options.caller.endsWith('.py')) {
      printed = run('python caller.py', url, token);
    } else {
      assert.equal(check(), '');
      printed = JSON.stringify(await (await load('caller.ts')).calls(url, token));
    }
    // Languages differ in how they print a date, and in whether they print a null.
    const results = JSON.parse(printed, (key, value) => (['added', 'since'].includes(key) ? new Date(value).toISOString() : (value ?? undefined)));
    assert.deepEqual(results.errors[0].data, { id: 2 });
    assert.deepEqual({ ...results, errors: results.errors.map(({ code, error }) => code ?? error) }, EXPECTED);
  });
}

test('openapi-generator writes a client that loads for the whole of the profile `wire`', generator, (t) => {
  const { run } = workshop(t, JSON.parse(execFileSync(process.env.SERVER, ['wire', '--openapi'])), generator);
  run(GENERATORS.at(-1).command);
  run('python -c', 'import generated');
});

for (const [program, ...profile] of [['orders'], ...['clients', 'catalog', 'guarded', 'ledger'].map((name) => ['conformance-server', name])]) {
  test(`Redocly has no error or warning for ${profile[0] ?? program}`, (t) => {
    const printed = JSON.parse(execFileSync(`${process.env.BIN}/${program}`, [...profile, '--openapi']));
    // A licence and summaries are the author's to write.
    workshop(t, printed).run('redocly lint openapi.json --extends recommended-strict --skip-rule info-license --skip-rule operation-summary');
  });
}
