// The programs that some tests need beside Node: where they are, and how to get them.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import envPaths from 'env-paths';

const INSTALL_TIMEOUT_MS = 20 * 60_000;
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
/** Marks an installation as whole. A conda environment cannot be made elsewhere and then moved. */
const INSTALLED = 'installed';
// PostgreSQL will not run as root, and no other user may enter root's home.
const CACHE = process.getuid() === 0 ? '/var/cache/queryloop' : envPaths('queryloop', { suffix: '' }).cache;

export const NEEDS = {
  postgres: { title: 'PostgreSQL', programs: ['initdb', 'postgres'], packages: ['postgresql'] },
  sandbox: {
    title: 'bubblewrap and socat',
    programs: process.platform === 'linux' ? ['bwrap', 'socat'] : [],
    packages: ['bubblewrap', 'socat'],
  },
};

function prefixOf(need) {
  return join(CACHE, need.packages.join('-'));
}

/** The `bin` folders of what `install` has fetched. */
export function cachedFolders() {
  const whole = Object.values(NEEDS).filter((need) => existsSync(join(prefixOf(need), INSTALLED)));
  return whole.map((need) => join(prefixOf(need), 'bin'));
}

export function findProgram(name) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  const folders = [
    ...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute),
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
    ...cachedFolders(),
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Installs from conda-forge what is not there yet. Returns the reason if it cannot. */
export function install(need) {
  if (need.programs.every(findProgram)) return undefined;
  const conda = ['micromamba', 'mamba', 'conda'].map(findProgram).find(Boolean);
  if (!conda) return 'there is no micromamba, mamba or conda to install from conda-forge with';
  const prefix = prefixOf(need);
  console.error(`Installing ${need.title} from conda-forge in ${prefix}. This happens once.`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  const args = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', '--override-channels'];
  const { status } = spawnSync(conda, [...args, ...need.packages], {
    stdio: ['ignore', 2, 2],
    timeout: INSTALL_TIMEOUT_MS,
  });
  if (status !== 0) return `${conda} failed`;
  writeFileSync(join(prefix, INSTALLED), '');
  return undefined;
}

/** Why the tests with this need cannot run here, if they cannot. With REQUIRE_TEST_PROGRAMS set, that is an error. */
export function whyNot(need) {
  const missing = need.programs.filter((name) => !findProgram(name));
  const reason =
    missing.length > 0 ? `${missing.join(' and ')} not found; install ${need.title}` : failure(need);
  if (reason && process.env.REQUIRE_TEST_PROGRAMS) throw new Error(`No test may be skipped, but: ${reason}`);
  return reason;
}

/** Containers and AppArmor often forbid the namespaces that bubblewrap makes. */
function failure(need) {
  if (!need.programs.includes('bwrap')) return undefined;
  const trial = ['--ro-bind', '/', '/', '--unshare-net', '--unshare-pid', '--proc', '/proc', 'true'];
  const { status, stderr } = spawnSync(findProgram('bwrap'), trial, { encoding: 'utf8' });
  return status === 0 ? undefined : `bubblewrap does not work here (${stderr?.trim()})`;
}
