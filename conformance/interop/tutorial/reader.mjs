// Does what the tutorial says, block by block. A block's first line tells how:
//
//   LANGUAGE file=PATH     is the whole file, or with the language `diff`, a change to it
//   LANGUAGE append=PATH   goes at the file's end
//   sh                     is run, and must succeed
//   console                the same, and must print what it shows; with `eventually`, after some tries
//   sh job=NAME            is left running in a terminal of its own
//   text job=NAME          is what that terminal prints next
import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../lib/server.mjs';
import { exchangesOf, patched, patternOf } from './page.mjs';
import { openTerminal } from './terminal.mjs';

const LOCK_FILE = new URL('../../../Cargo.lock', import.meta.url);

/** A reader in an empty folder, who has free ports in place of the page's. */
export async function newReader(t) {
  const folder = mkdtempSync(join(tmpdir(), 'tutorial-'));
  const ports = { 3000: await freePort(), 5173: await freePort() };
  const withPorts = (text) => text.replace(/\b(3000|5173)\b/g, (port) => ports[port]);
  const [shell, jobs] = [openTerminal(folder), {}];
  let workspace;
  let isRebuilding = false;

  async function leave() {
    await Promise.all([shell, ...Object.values(jobs)].map((terminal) => terminal.close()));
    rmSync(folder, { recursive: true, force: true });
  }
  t.after(leave);
  // Each terminal is a process group of its own, which a signal to this one does not reach.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => leave().then(() => process.exit(1)));

  const change = (path, edit) => writeFileSync(path, edit(readFileSync(path, 'utf8')));

  /** The workspace gets its port, and the versions that this repository is tested with. */
  async function adoptWorkspace() {
    workspace = await shell.run('pwd');
    change(join(workspace, 'netscript.toml'), withPorts);
    copyFileSync(LOCK_FILE, join(workspace, 'Cargo.lock'));
  }

  function save({ language, options, prose }, text) {
    const name = options.file ?? options.append;
    assert.ok(prose.includes(`\`${name}\``), `readers cannot see a fence's words, so the text before it must name ${name}`);
    const path = join(workspace, name);
    mkdirSync(dirname(path), { recursive: true });
    if (options.append) appendFileSync(path, `\n${text}`);
    else if (language === 'diff') change(path, (source) => patched(source, text));
    else writeFileSync(path, text);
    isRebuilding ||= /\.(rs|sql|toml)$/.test(name);
  }

  /** Reads the end of a rebuild that the page does not show, so that it cannot pass for a later one's. */
  async function awaitRebuild({ options }) {
    if (isRebuilding && options.job !== 'dev') await jobs.dev.read(/All services (listen|are up to date)/);
    isRebuilding = false;
  }

  async function converse(text, tries) {
    for (const { command, shown } of exchangesOf(text)) {
      const pattern = new RegExp(`^${patternOf(shown)}$`);
      let output = await shell.run(command);
      for (let left = tries - 1; left > 0 && !pattern.test(output); left--) {
        await sleep(100);
        output = await shell.run(command);
      }
      assert.ok(pattern.test(output), `$ ${command}\nprinted:\n${output}\nbut the page shows:\n${shown}`);
    }
  }

  return {
    withPorts,
    jobs,
    shell,
    change: (name, edit) => change(join(workspace, name), edit),
    async follow(block) {
      const { language, options } = block;
      const text = withPorts(block.text);
      if (options.file ?? options.append) return save(block, text);
      await awaitRebuild(block);
      if (language === 'console') return converse(text, options.eventually ? 300 : 1);
      if (language === 'text' && options.job) return jobs[options.job].read(new RegExp(patternOf(text)));
      assert.equal(language, 'sh', 'nothing would check this block');
      if (!options.job) return shell.run(text);
      if (!workspace) await adoptWorkspace();
      jobs[options.job] = openTerminal(workspace);
      jobs[options.job].type(text);
    },
  };
}
