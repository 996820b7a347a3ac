// Builds dist/. With --if-stale, only when a source has changed since the last build.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { manifest, root } from './prepare.js';

const dist = join(root, 'dist');
const staging = join(root, '.build');
const BUILD_ID = 'build-id';

function filesUnder(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}

function sourceId() {
  const { include } = JSON.parse(readFileSync(join(root, 'tsconfig.json'), 'utf8'));
  const sources = [...include, 'scripts'].flatMap((folder) =>
    filesUnder(join(root, folder)).map((file) => join(folder, file)),
  );
  const hash = createHash('sha256');
  for (const file of ['package.json', 'tsconfig.json', ...sources]) {
    hash.update(`${file}\0`).update(readFileSync(join(root, file)));
  }
  return hash.digest('hex').slice(0, 16);
}

function isWanted() {
  if (!process.argv.includes('--if-stale') || !existsSync(join(dist, BUILD_ID))) return true;
  return readFileSync(join(dist, BUILD_ID), 'utf8') !== sourceId();
}

async function compile() {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  await promisify(execFile)(process.execPath, [tsc, '--project', root, '--outDir', staging]);
  for (const bin of Object.values(manifest.bin)) await chmod(join(staging, relative('dist', bin)), 0o755);
}

async function bundle() {
  const { DefaultLogger, bundleWorkflowCode } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(root, 'workflows/index.ts'),
    payloadConverterPath: join(root, 'workflows/payload-converter.ts'),
    logger: new DefaultLogger('ERROR'),
    preloadModules: [join(root, 'scripts/shared-modules.js')],
  });
  await writeFile(join(staging, 'workflow-bundle.js'), code);
}

/** File by file, so that a running stack never finds one missing or half written, and the id last. */
async function publish(id) {
  const built = filesUnder(staging);
  await writeFile(join(staging, BUILD_ID), id);
  const kept = new Set([...built, BUILD_ID]);
  for (const file of kept) {
    await mkdir(dirname(join(dist, file)), { recursive: true });
    await rename(join(staging, file), join(dist, file));
  }
  for (const file of filesUnder(dist)) if (!kept.has(file)) await rm(join(dist, file));
}

async function build() {
  // Standard output belongs to whatever is run next, or to `npm pack`.
  console.error('Building queryloop…');
  const id = sourceId();
  await rm(staging, { recursive: true, force: true });
  await mkdir(staging);
  const failed = (await Promise.allSettled([compile(), bundle()])).find(({ reason }) => reason);
  if (failed) {
    console.error(failed.reason.stdout || failed.reason.message);
    process.exitCode = 1;
  } else {
    await publish(id);
  }
  await rm(staging, { recursive: true });
}

if (isWanted()) {
  const { lock } = await import('proper-lockfile');
  const release = await lock(staging, {
    realpath: false,
    stale: 30_000,
    retries: { retries: 1_200, factor: 1, minTimeout: 250 },
  });
  try {
    // The build that we waited for may have done the job.
    if (isWanted()) await build();
  } finally {
    await release();
  }
}
