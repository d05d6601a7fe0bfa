// Every OpenAPI document of ours, as an outside validator reads it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import { findings } from '../lib/diff.mjs';
import { start } from '../lib/server.mjs';

const programs = ['wire', 'types', 'clients', 'catalog', 'guarded', 'ledger', 'bench'].map((profile) => ['conformance-server', profile]);

for (const [program, ...profile] of [...programs, ['orders']]) {
  test(`the document of ${profile[0] ?? program} is valid OpenAPI 3.1`, async () => {
    const document = JSON.parse(execFileSync(`${process.env.BIN}/${program}`, [...profile, '--openapi']));
    const validator = new Validator();
    assert.deepEqual(await validator.validate(document), { valid: true });
    assert.equal(validator.version, '3.1');
  });
}

for (const profile of ['wire', 'clients', 'limits']) {
  test(`the ${profile} service serves the document of its contract`, async (t) => {
    const server = await start(profile);
    t.after(server.stop);
    const served = await (await fetch(`${server.url}/api/openapi.json`)).json();
    const printed = JSON.parse(execFileSync(process.env.SERVER, [profile, '--openapi']));
    assert.deepEqual(served, { ...printed, info: served.info });
  });
}

for (const profile of ['wire', 'guarded']) {
  test(`diff finds nothing since the document that the first release wrote for ${profile}`, (t) => {
    const released = readFileSync(new URL(`../released/${profile}.json`, import.meta.url), 'utf8');
    assert.deepEqual(findings(t, released, profile), []);
  });
}
