// Runs on a fresh clone, so it imports only what Node has.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const root = dirname(import.meta.dirname);
export const manifest = manifestOf(root);

function manifestOf(folder) {
  const path = join(folder, 'package.json');
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}

/** Its output goes to standard error, and it leaves standard input for the task. */
function run(command, args) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (error) console.error(`Cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Installs and builds whatever is missing or out of date. */
export function prepare() {
  const pins = Object.entries({ ...manifest.dependencies, ...manifest.devDependencies });
  if (pins.some(([name, version]) => manifestOf(join(root, 'node_modules', name))?.version !== version)) {
    console.error('Installing dependencies…');
    run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
  }
  run(process.execPath, ['scripts/build.js', '--if-stale']);
}
