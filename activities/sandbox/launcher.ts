/**
 * The Node program that stands between the job wrapper and a confined command. The sandbox library keeps one
 * configuration and one set of proxies for a whole process, and they must last as long as the command does, so
 * each command has a process of its own. Its argument is the JSON that `confine` builds.
 */
export const LAUNCHER = String.raw`
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

const { library, config, script, root, descriptor3 } = JSON.parse(process.argv[1]);
const cwd = process.cwd();
const scratch = mkdtempSync(join(tmpdir(), 'ql-'));
// An orderly exit lets the library remove the mount points that it made in the workspace.
process.on('SIGTERM', () => process.exit(143));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

try {
  const { SandboxManager, getDefaultWritePaths } = await import(library);
  const { containsGlobChars, expandGlobPattern } = await import(new URL('sandbox/sandbox-utils.js', library));
  const { allowWrite, denyWrite } = config.filesystem;
  // On Linux the library drops write rules that are globs.
  const expand = (path) =>
    process.platform === 'linux' && containsGlobChars(path.replace(/\/\*\*$/, '')) ? expandGlobPattern(path) : [path];
  // It also opens a few folders of Claude Code's to every command.
  const extras = getDefaultWritePaths().filter(
    (path) => !path.startsWith('/dev/') && ![...allowWrite, scratch].some((own) => (own + '/').startsWith(path + '/')),
  );
  config.filesystem.allowWrite = [...allowWrite.flatMap(expand), scratch];
  config.filesystem.denyWrite = [...denyWrite.flatMap(expand), ...extras];
  process.env.CLAUDE_CODE_TMPDIR = scratch;
  // It looks for git hooks and shell profiles to protect from the current folder down.
  process.chdir(root);

  await SandboxManager.initialize(config);
  const wrapped = await SandboxManager.wrapWithSandbox(script);
  const child = spawn(wrapped, { shell: true, cwd, stdio: [0, 1, 2, openSync(descriptor3, 'w')] });
  const [code, signal] = await once(child, 'exit');
  SandboxManager.cleanupAfterCommand();
  await SandboxManager.reset();
  process.exit(code ?? 128 + constants.signals[signal]);
} catch (error) {
  console.error('The sandbox could not start, so the command did not run: ' + error.message);
  process.exit(126);
}
`;
