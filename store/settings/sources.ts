import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Environment, SettingSource, type TurnOptions } from '../../protocol/options.js';
import { UserError, messageOf } from '../../protocol/user-error.js';
import { parseJson, problemAt, readText } from './json.js';

const MANAGED_DIR =
  process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** One place that settings or MCP servers come from. */
export interface Source {
  /** Its file or flag, for messages. */
  name: string;
  scope: 'user' | 'project' | 'local' | 'flag' | 'managed';
  /** Where its `/path` rules start. */
  base: string;
  /** Set when it belongs to a folder above the workspace. */
  projectDir?: string;
  file?: string;
  /** Undefined when the file is absent, blank or not among `settingSources`. */
  value: unknown;
}

export function userHomeOf(env: Environment): string {
  return env.HOME || homedir();
}

/** Every source, the weakest first. */
export function sourcesOf(options: TurnOptions & { cwd: string }, env: Environment) {
  const { cwd } = options;
  const enabled = new Set<string>([...(options.settingSources ?? SettingSource.options), 'managed']);
  const read = (scope: Source['scope'], base: string, name: string): Source => {
    const file = join(base, name);
    const value = enabled.has(scope) ? parseJson(readText(file) ?? '', file) : undefined;
    const isAbove = (scope === 'project' || scope === 'local') && base !== cwd;
    return { name: file, scope, base, file, value, ...(isAbove && { projectDir: base }) };
  };
  const userDir = resolve(cwd, env.CLAUDE_CONFIG_DIR || join(userHomeOf(env), '.claude'));
  const folders = projectFolders(cwd, userHomeOf(env));
  const settings = [
    read('user', userDir, 'settings.json'),
    ...folders.flatMap((folder) => [
      // In the home folder, the project's file is the user's own.
      ...(isSame(join(folder, '.claude'), userDir) ? [] : [read('project', folder, '.claude/settings.json')]),
      read('local', folder, '.claude/settings.local.json'),
    ]),
    ...(options.settings === undefined ? [] : [fromFlag('--settings', options.settings, cwd)]),
    read('managed', MANAGED_DIR, 'managed-settings.json'),
  ];
  const mcp = [
    ...folders.map((folder) => read('project', folder, '.mcp.json')),
    ...(options.mcpConfig ?? []).map((config) => fromFlag('--mcp-config', config, cwd)),
    ...(options.mcpServers ? [fromFlag('The options', { mcpServers: options.mcpServers }, cwd)] : []),
  ];
  return { settings, mcp };
}

function fromFlag(flag: string, given: string | object, cwd: string): Source {
  const source = { name: flag, scope: 'flag', base: cwd } as const;
  if (typeof given !== 'string') return { ...source, value: given };
  if (given.trimStart().startsWith('{')) return { ...source, value: parseJson(given, flag) };
  const file = resolve(cwd, given);
  const text = readText(file);
  if (text === undefined) throw problemAt(flag, [], `there is no file ${file}`);
  return { ...source, name: file, file, value: parseJson(text, file) };
}

/** From the top of the repository down to `cwd`. A submodule or nested worktree belongs to the repository around it. */
function projectFolders(cwd: string, userHome: string): string[] {
  const folders: string[] = [];
  let count = 1;
  try {
    for (let folder = cwd; !folders.includes(folder); folder = dirname(folder)) {
      if (folder === userHome && folder !== cwd) break;
      folders.push(folder);
      const git = statSync(join(folder, '.git'), { throwIfNoEntry: false });
      if (git) count = folders.length;
      if (git?.isDirectory()) break;
    }
  } catch (error) {
    throw new UserError(`Cannot look for settings from ${cwd} (${messageOf(error)}).`);
  }
  return folders.slice(0, count).reverse();
}

function isSame(one: string, other: string): boolean {
  return (
    [one, other].every((path) => existsSync(path)) && realpathSync.native(one) === realpathSync.native(other)
  );
}
