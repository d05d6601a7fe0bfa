// Starts the orders example as a newcomer would: in an empty folder, reading what it prints.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export const ORDERS = join(process.env.BIN, 'orders');

/** A folder that is removed after the test. */
export function emptyFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'netscript-orders-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Resolves once the service has printed its curl line. It is stopped after the test. */
export async function startOrders(t, env = {}, cwd = emptyFolder(t)) {
  const child = spawn(ORDERS, { cwd, env: { PORT: '0', ...env }, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'close');
  t.after(() => child.kill('SIGKILL'));

  let output = '';
  const curl = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(`orders did not start:\n${output}`)), reject);
    createInterface(child.stdout).on('line', (line) => {
      output += `${line}\n`;
      if (line.startsWith('curl ')) resolve(line);
    });
  });
  const [docs, token] = [/^Docs: +(\S+)/m, /^Token: +(\S+)/m].map((label) => output.match(label)[1]);
  const { origin, port } = new URL(docs);
  return {
    curl,
    docs,
    origin,
    port,
    token,
    output: () => output,
    /** As a hung machine: its connections stay open, and nothing is answered. */
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    /** Calls the REST API under a new key, and gives the body. */
    async call(method, path, input) {
      const headers = {
        authorization: `Bearer ${env.ORDERS_TOKEN ?? token}`,
        'content-type': 'application/json',
        'idempotency-key': crypto.randomUUID(),
      };
      return (await fetch(`${origin}/api${path}`, { method, headers, body: JSON.stringify(input) })).json();
    },
    /** Resolves to the exit code. */
    async stop() {
      child.kill('SIGINT');
      return (await exited)[0];
    },
  };
}
