// Runs `netscript diff`.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { emptyFolder } from './orders.mjs';

/** The findings between the document `old`, or its text, and today's of a profile. */
export function findings(t, old, profile) {
  const cwd = emptyFolder(t);
  writeFileSync(join(cwd, 'old.json'), typeof old === 'string' ? old : JSON.stringify(old));
  writeFileSync(join(cwd, 'new.json'), execFileSync(process.env.SERVER, [profile, '--openapi']));
  const { status, stdout, stderr } = spawnSync(join(process.env.BIN, 'netscript'), ['diff', 'old.json', 'new.json'], { cwd, encoding: 'utf8' });
  const lines = stdout.split('\n').filter((line) => line.includes(': '));
  assert.equal(status, lines.length ? 1 : 0, stderr);
  return lines;
}
