// Compiles and runs TypeScript against the packages installed here.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const MODULES = fileURLToPath(new URL('../node_modules', import.meta.url));

/** A throwaway copy of the folder at the URL `source`, with `files` added. */
export function project(source, files = {}, modules = MODULES) {
  const folder = mkdtempSync(join(tmpdir(), 'netscript-typescript-'));
  cpSync(fileURLToPath(source), folder, { recursive: true, filter: (path) => basename(path) !== 'node_modules' });
  symlinkSync(modules, join(folder, 'node_modules'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return {
    folder,
    /** What tsc objects to: the empty string if all is well. */
    check() {
      const tsc = spawnSync(join(modules, '.bin/tsc'), ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
      return tsc.status === 0 ? '' : `tsc failed: ${tsc.error ?? tsc.stdout + tsc.stderr}`;
    },
    async load(name) {
      const outfile = join(folder, `${name}.mjs`);
      await build({ entryPoints: [join(folder, name)], outfile, bundle: true, format: 'esm', packages: 'external' });
      return import(pathToFileURL(outfile));
    },
    remove: () => rmSync(folder, { recursive: true }),
  };
}
