// Follows docs/tutorial.md with the `netscript` on the PATH, then uses the result in Chromium.
// `scripts/check-cli tutorial` runs it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { openPage } from '../lib/browser.mjs';
import { blocksOf } from './page.mjs';
import { newReader } from './reader.mjs';

const TUTORIAL = readFileSync(new URL('../../../docs/tutorial.md', import.meta.url), 'utf8');

async function thank(tab, recipient, reason) {
  await tab.getByPlaceholder('Who?').fill(recipient);
  await tab.getByPlaceholder('For what?').fill(reason);
  await tab.getByRole('button', { name: 'Thank' }).click();
}

const allSee = (tabs, ...texts) => Promise.all(tabs.flatMap((tab) => texts.map((text) => tab.getByText(text, { exact: true }).waitFor())));

test('the tutorial', async (t) => {
  const reader = await newReader(t);
  for (const block of blocksOf(TUTORIAL)) {
    await reader.follow(block).catch((error) => assert.fail(`docs/tutorial.md:${block.line}: ${error.message}`));
  }

  const { page: first, errors } = await openPage(t);
  const second = await first.context().newPage();
  second.on('pageerror', (error) => errors.push(error.message));
  const tabs = [first, second];

  await t.test('both tabs show what was sent with curl', async () => {
    for (const tab of tabs) {
      const stream = tab.waitForResponse(/\/kudos\/changes$/);
      await tab.goto(reader.withPorts('http://localhost:5173'));
      assert.equal((await stream).status(), 200);
    }
    await allSee(tabs, 'developer thanks Ada for the review', 'Ada: 1');
  });

  await t.test('a note and its point reach both tabs', async () => {
    await thank(first, 'Grace', 'the fix');
    await allSee(tabs, 'developer thanks Grace for the fix', 'Grace: 1');
  });

  await t.test('a declared error is shown', async () => {
    await thank(second, 'developer', 'everything');
    await allSee([second], 'You cannot thank yourself.');
  });

  await t.test('a lost answer is retried, and adds no second note', async () => {
    const loseAnswer = (route) => route.fetch().then(() => route.abort());
    await first.route(/\/kudos\/thank$/, loseAnswer, { times: 1 });
    const retry = first.waitForResponse(/\/kudos\/thank$/);
    await thank(first, 'Grace', 'the talk');
    assert.equal(await (await retry).headerValue('idempotent-replayed'), 'true');
    await allSee(tabs, 'developer thanks Grace for the talk', 'Grace: 2');
    assert.equal(await second.getByText('developer thanks').count(), 3);
  });

  await t.test('the tabs are live again after a restart, and tsc finds a renamed field', async () => {
    const renamed = '#[serde(rename = "comment")]\n    pub reason';
    const newNote = /pub reason(?=: String,\n}\n\n#\[derive\(Debug, ProcedureError)/;
    reader.change('contracts/src/v1/kudos.rs', (source) => source.replace(newNote, renamed));
    await reader.jobs.dev.read(/All services are up to date/);
    assert.match(await reader.shell.run('npx tsc || true'), /main\.tsx.*'reason' does not exist/);

    const note = { key: 'after-the-restart', recipient: 'Ada', comment: 'the tests' };
    assert.match(await reader.shell.run(`cd ..; api /notes --json '${JSON.stringify(note)}'`), / 201$/);
    await allSee(tabs, 'developer thanks Ada for the tests', 'Ada: 2');
  });

  await t.test('the page threw nothing', () => assert.deepEqual(errors, []));
  await t.test('the Rust is as rustfmt writes it', () => reader.shell.run('cargo fmt --all --check'));
});
