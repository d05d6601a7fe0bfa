// Generates clients from an OpenAPI document with outside tools, which are installed on first use.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { project } from './typescript.mjs';

const HOME = new URL('../generators/', import.meta.url);
const MODULES = fileURLToPath(new URL('node_modules', HOME));
const QUIET = { REDOCLY_TELEMETRY: 'off', REDOCLY_SUPPRESS_UPDATE_NOTICE: 'true', DO_NOT_TRACK: '1' };

/** Runs `install` unless it has already succeeded in `folder` for this `wish`. */
function once(folder, wish, install) {
  const stamp = join(folder, `.installed-${createHash('sha256').update(wish).digest('hex')}`);
  if (existsSync(stamp)) return;
  install();
  writeFileSync(stamp, '');
}

/** The folder with the programs of a Python environment that has these packages. */
function pythonWith(packages) {
  const venv = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'netscript', packages[0].split('=')[0]);
  once(venv, packages.join(), () => {
    execFileSync('python3', ['-m', 'venv', venv]);
    execFileSync(join(venv, 'bin/pip'), ['install', '--quiet', '--disable-pip-version-check', ...packages]);
  });
  return join(venv, 'bin');
}

/** A folder with `document` as openapi.json and the named caller, removed after the test. */
export function workshop(t, document, { caller, packages } = {}) {
  once(MODULES, readFileSync(new URL('package-lock.json', HOME)), () =>
    execFileSync('npm', ['ci', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: HOME }));
  const files = project(HOME, { 'openapi.json': JSON.stringify(document) }, MODULES);
  t.after(files.remove);
  if (caller) copyFileSync(join(files.folder, 'callers', caller), join(files.folder, `caller${extname(caller)}`));
  const PATH = [packages && pythonWith(packages), join(MODULES, '.bin'), process.env.PATH].filter(Boolean).join(delimiter);
  return {
    ...files,
    /** Throws with all that the program printed if it fails. */
    run(command, ...more) {
      const [program, ...words] = command.split(' ');
      const run = spawnSync(program, [...words, ...more], { cwd: files.folder, env: { ...process.env, ...QUIET, PATH }, encoding: 'utf8' });
      if (run.status !== 0) throw new Error(`${command} failed: ${run.error ?? run.stdout + run.stderr}`);
      return run.stdout;
    },
  };
}
