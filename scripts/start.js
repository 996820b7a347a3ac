// `npm start -- "task"` is `queryloop run "task"` in the caller's folder. Bare, it is `queryloop demo`.
import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { manifest, prepare, root } from './prepare.js';

const main = join(root, manifest.bin.queryloop);

/** The CLI's own help is the list of its commands. */
function isCommand(word) {
  if (/^(-h|--help|-[vV]|--version|-p|--print|help)$/.test(word)) return true;
  if (!/^[a-z-]+$/.test(word)) return false;
  const { stdout } = spawnSync(process.execPath, [main, '--help'], { encoding: 'utf8' });
  return new RegExp(`^ {2}(?!-|queryloop )(\\S+\\|)?${word}[ |]`, 'm').test(stdout);
}

/** The agent's commands must see the caller's shell, not this package's tools and npm settings. */
function leaveNpm() {
  process.chdir(process.env.INIT_CWD ?? '.');
  process.env.PWD = process.cwd();
  const folders = (process.env.PATH ?? '').split(delimiter);
  const lastOfNpm = folders.findIndex((folder) => folder.endsWith('node-gyp-bin'));
  process.env.PATH = folders.slice(lastOfNpm + 1).join(delimiter);
  for (const name of Object.keys(process.env)) if (/^(npm_|INIT_CWD$)/.test(name)) delete process.env[name];
}

prepare();
leaveNpm();
const args = process.argv.slice(2);
if (args.length === 0) args.push('demo');
else if (!isCommand(args[0])) args.unshift('run');
process.argv = [process.execPath, main, ...args];
await import(pathToFileURL(main).href);
