// The official conformance suite: its scenarios for a server that has tools alone, and no sessions.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { shared } from '../lib/guards.mjs';
import { emptyFolder } from '../lib/orders.mjs';

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const NODE = execFileSync(beside('../../../scripts/node-22'), { encoding: 'utf8' }).trim();
const SUITE = beside('../node_modules/@modelcontextprotocol/conformance/dist/index.js');

const OF_BOTH = ['tools-list', 'tools-call-simple-text', 'tools-call-error', 'dns-rebinding-protection'];
const SCENARIOS = {
  '2025-11-25': [...OF_BOTH, 'server-initialize', 'ping'],
  '2026-07-28': [...OF_BOTH, 'server-stateless', 'caching', 'http-header-validation', 'server-sse-multiple-streams'],
};

/** Checks in those scenarios that need what is not offered: prompts, resources, or tools that ask the client or log to it. */
const NOT_OFFERED = {
  'server-stateless': [
    'sep-2575-server-rejects-undeclared-capability',
    'sep-2575-missing-capability-http-400',
    'sep-2575-http-server-no-independent-requests-on-stream',
    'sep-2575-server-no-log-without-loglevel',
  ],
  caching: ['sep-2549-prompts-list-caching-hints', 'sep-2549-resources-list-caching-hints', 'sep-2549-resources-templates-list-caching-hints'],
};

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  describe(revision, { skip: !NODE && 'needs Node.js 22 or later, or micromamba to fetch it' }, () => {
    const server = shared('tools');
    for (const scenario of scenarios) {
      test(scenario, async (t) => {
        const folder = emptyFolder(t);
        const options = ['--url', `${server.url}/api/mcp`, '--spec-version', revision, '--scenario', scenario, '--output-dir', folder];
        const output = await new Promise((done) => execFile(NODE, [SUITE, 'server', ...options], (_, stdout, stderr) => done(stdout + stderr)));
        const checks = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0], 'checks.json')));
        const having = (...statuses) => checks.filter((check) => statuses.includes(check.status)).map((check) => check.id);
        assert.deepEqual(having('FAILURE', 'WARNING'), NOT_OFFERED[scenario] ?? [], output);
        assert.notDeepEqual(having('SUCCESS'), [], output);
        t.diagnostic(`${having('SUCCESS').length} checks passed`);
      });
    }
  });
}
