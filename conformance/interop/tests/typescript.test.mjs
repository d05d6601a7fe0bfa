// The generated TypeScript, under tsc and through both links. The callers are in ../typescript.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { ORDERS } from '../lib/orders.mjs';
import { start } from '../lib/server.mjs';
import { project } from '../lib/typescript.mjs';

const PROFILES = ['wire', 'types', 'guarded', 'overlay', 'limits', 'ledger', 'operations', 'bench'];

const generate = (profile) => execFileSync(process.env.SERVER, [profile, '--typescript'], { encoding: 'utf8' });
const contracts = Object.fromEntries(PROFILES.map((profile) => [`${profile}.contract.ts`, generate(profile)]));
contracts['orders.contract.ts'] = execFileSync(ORDERS, ['--typescript'], { encoding: 'utf8' });
const callers = project(new URL('../typescript', import.meta.url), contracts);
after(callers.remove);

test('every contract and every right call compiles, and no mistake does', () => {
  assert.equal(callers.check(), '');
});

for (const profile of ['wire', 'types']) {
  test(`${profile}: typed calls succeed through RPCLink and OpenAPILink`, async (t) => {
    const server = await start(profile);
    t.after(server.stop);
    const { connect } = await callers.load('support.ts');
    const { calls, contract } = await callers.load(`${profile}.ts`);
    await calls(connect(contract, server.url), assert.deepEqual);
  });

  test(`${profile}: every run prints the same module`, () => {
    assert.equal(generate(profile), contracts[`${profile}.contract.ts`]);
  });
}
