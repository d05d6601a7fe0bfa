// A shell that is typed into, and whose output is read in order.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';

// Long enough for a cold build on a busy machine.
const PATIENCE_MS = 30 * 60_000;
// `netscript dev` outlives these, so nothing else would end the wait.
const SETBACK = /The services go on as they were|It starts again after the next change/;

/** The shell ends at the first command that fails. */
export function openTerminal(cwd) {
  const noProxy = [process.env.no_proxy ?? process.env.NO_PROXY, '127.0.0.1,localhost'].filter(Boolean).join(',');
  const shell = spawn('bash', ['-e'], { cwd, detached: true, env: { ...process.env, no_proxy: noProxy } });
  const closed = once(shell, 'close');
  let [unread, isOpen] = ['', true];
  closed.then(() => (isOpen = false));
  shell.stdout.setEncoding('utf8').on('data', (text) => (unread += text));
  shell.stdin.write('exec 2>&1\n');

  // The commands must not read the lines that are meant for the shell.
  const type = (commands) => shell.stdin.write(`{\n${commands}\n} </dev/null\n`);

  /** Waits for output that fits the pattern, and gives the match. */
  async function read(pattern) {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
      unread = stripVTControlCharacters(unread);
      const match = unread.match(pattern);
      if (match) {
        unread = unread.slice(match.index + match[0].length);
        return match;
      }
      assert.ok(isOpen && Date.now() < deadline && !SETBACK.test(unread), `expected ${pattern}, but got:\n${unread}`);
    }
  }

  return {
    type,
    read,
    /** Gives what the commands have printed. */
    async run(commands) {
      type(`${commands}\necho '<done>'`);
      return (await read(/^([^]*?)<done>\n/))[1].trim();
    },
    /** Ctrl-C, and then the end of input. */
    async close() {
      if (!isOpen) return;
      process.kill(-shell.pid, 'SIGINT');
      shell.stdin.destroy();
      await closed;
    },
  };
}
