/**
 * On Linux a protected path that does not exist is blocked by mounting an empty file on it, which makes
 * `git add -A` fail. This bash function adds those files to git's ignore list. It takes the workspace, then the paths in it.
 */
const IGNORE_MOUNT_POINTS = `ql_ignore() {
  local root=$1 prefix path n=\${GIT_CONFIG_COUNT:-0}
  shift
  prefix=$(git -C "$root" rev-parse --show-prefix) || return 0
  {
    cat "$(git -C "$root" config --path core.excludesFile || echo "\${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")"
    for path; do [ -e "$root/$path" ] && [ ! -s "$root/$path" ] && printf '\\n/%s' "$prefix$path"; done
  } >"$TMPDIR/.git-ignore"
  export GIT_CONFIG_COUNT=$((n + 1)) "GIT_CONFIG_KEY_$n=core.excludesFile" "GIT_CONFIG_VALUE_$n=$TMPDIR/.git-ignore"
}`;

/**
 * The Node program that stands between the job wrapper and a confined command. The sandbox library keeps one
 * configuration and one set of proxies for a whole process, and they must last as long as the command does, so
 * each command has a process of its own. Its argument is the JSON that `confine` builds.
 */
export const LAUNCHER = String.raw`
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { constants, tmpdir } from 'node:os';
import { join, relative } from 'node:path';

const { library, config, script, workspace, descriptor3 } = JSON.parse(process.argv[1]);
const root = fs.realpathSync(workspace);
const cwd = process.cwd();
// The name also tells other launchers that this process has a sandbox in this workspace.
const family = 'ql-' + createHash('sha256').update(root).digest('hex').slice(0, 8) + '-';
const scratch = fs.mkdtempSync(join(tmpdir(), family + process.pid + '-'));

let protectedPaths = [];

// bubblewrap makes them empty and read-only. This one may have been left by a launcher that ended earlier.
function removeMountPoint(path) {
  try {
    const stat = fs.lstatSync(join(root, path));
    if (stat.isFile() && stat.size === 0 && (stat.mode & 0o222) === 0) fs.unlinkSync(join(root, path));
  } catch {
    // It is gone already.
  }
}

// Removing a mount point lifts its protection in every sandbox that uses it, and the library counts only those of
// its own process. So only the last launcher to leave a workspace lets it remove them.
function leave() {
  try {
    fs.rmSync(scratch, { recursive: true, force: true });
  } catch {
    // A read-only folder that the command left there must not change its exit code.
  }
  const isLive = (name) => name.startsWith(family) && !scratch.endsWith(name) && fs.existsSync('/proc/' + name.split('-')[2]);
  if (!fs.readdirSync(tmpdir()).some(isLive)) return protectedPaths.forEach(removeMountPoint);
  for (const name of ['unlinkSync', 'rmdirSync']) {
    const remove = fs[name];
    fs[name] = (path) => (String(path).startsWith(root + '/') ? undefined : remove(path));
  }
  syncBuiltinESMExports();
}
process.once('exit', leave);
let child;
process.on('SIGTERM', () => (child ? child.kill() : process.exit(143)));

try {
  const { SandboxManager, getDefaultWritePaths } = await import(library);
  const { DANGEROUS_FILES, containsGlobChars, expandGlobPattern, getDangerousDirectories } = await import(
    new URL('sandbox/sandbox-utils.js', library)
  );
  const { quote } = await import(new URL('utils/shell-quote.js', library));
  const { allowWrite, denyWrite } = config.filesystem;
  // On Linux the library drops write rules that are globs.
  const expand = (path) =>
    process.platform === 'linux' && containsGlobChars(path.replace(/\/\*\*$/, '')) ? expandGlobPattern(path) : [path];
  // It also opens a few folders of Claude Code's to every command.
  const overlaps = (a, b) => join(a, '/').startsWith(join(b, '/')) || join(b, '/').startsWith(join(a, '/'));
  const extras = getDefaultWritePaths().filter((path) => ![...allowWrite, scratch, '/dev'].some((own) => overlaps(own, path)));
  config.filesystem.allowWrite = [...allowWrite.flatMap(expand), scratch];
  config.filesystem.denyWrite = [...denyWrite.flatMap(expand), ...extras];
  process.env.CLAUDE_CODE_TMPDIR = scratch;
  // It looks for git hooks and shell profiles to protect from the current folder down.
  process.chdir(root);

  const denied = denyWrite.map((path) => relative(workspace, path.replace(/\/\*\*$/, '')));
  const inside = [...DANGEROUS_FILES, ...getDangerousDirectories(), ...denied.filter((path) => !path.startsWith('../'))];
  if (process.platform === 'linux') protectedPaths = inside;
  const paths = quote([root, ...inside]);
  // It goes through a variable so that the script still starts on line 1.
  process.env.QUERYLOOP_PRELUDE = ${JSON.stringify(IGNORE_MOUNT_POINTS)};
  const prelude = 'eval "$QUERYLOOP_PRELUDE"; unset QUERYLOOP_PRELUDE; ql_ignore ' + paths + ' 2>/dev/null; ';

  await SandboxManager.initialize(config);
  const wrapped = await SandboxManager.wrapWithSandbox((process.platform === 'linux' ? prelude : '') + script);
  child = spawn(wrapped, { shell: true, cwd, stdio: [0, 1, 2, fs.openSync(descriptor3, 'w')] });
  const [code, signal] = await once(child, 'exit');
  process.off('exit', leave);
  leave();
  await SandboxManager.reset();
  process.exit(code ?? 128 + constants.signals[signal]);
} catch (error) {
  console.error('The sandbox could not start, so the command did not run: ' + error.message);
  process.exit(126);
}
`;
