import { resolve } from 'node:path';
import { isWithin, pathFrom } from '../paths.js';
import { matchesWildcard } from '../wildcard.js';
import { type Use, readArguments, usesOf } from './arguments.js';
import { UNKNOWN } from './expand.js';

const VALUED = new Map([
  ['checkout', '-b -B --orphan --conflict'],
  ['restore', '-s --source --conflict'],
  ['stash', '-m --message'],
  ['clean', '-e --exclude'],
]);
/** A pathspec with magic, like an unknown one, may reach any file of the repository. */
const UNBOUNDED = /^:|\0/;
const WILD = /[*?[\\]/;

/** The files that a subcommand names and changes in the working tree, when git starts in `folder`. */
export function changedBy(command: string, args: string[], folder: string): Use[] {
  const given = readArguments(args, VALUED.get(command));
  const { operands } = given;
  const at = (path: string) => pathFrom(folder, path);
  const plain = (specs: string[]) => specs.filter((spec) => !UNBOUNDED.test(spec) && !WILD.test(spec));
  const rewriting = (specs: string[], named = specs): Use[] => {
    const rewrites = given.has('--pathspec-from-file') ? [UNKNOWN] : specs;
    const tracked = rewrites.length > 0 ? [{ action: 'list', path: folder, rewrites } as const] : [];
    return [...usesOf('edit', plain(named).map(at)), ...tracked];
  };
  switch (command) {
    case 'rm':
      return given.has('--cached') ? [] : rewriting(operands);
    case 'restore':
      return given.has('-S --staged') && !given.has('-W --worktree') ? [] : rewriting(operands);
    case 'checkout':
      // Before `--`, a name may as well be a branch.
      return args.includes('--') ? rewriting(args.slice(args.indexOf('--') + 1)) : rewriting(operands, []);
    case 'stash':
      if (args[0] === 'push') return rewriting(operands.slice(1));
      return args[0]?.startsWith('-') ? rewriting(operands) : [];
    case 'clean': {
      const isPlain = operands.length > 0 && plain(operands).length === operands.length;
      return given.has('-n --dry-run') ? [] : usesOf('edit', isPlain ? operands.map(at) : [folder], 'tree');
    }
    case 'mv': {
      const from = operands.slice(0, -1).map(at);
      return [...usesOf('edit', from, 'tree'), { action: 'edit', path: at(operands.at(-1) ?? '.'), from }];
    }
    default:
      return [];
  }
}

/** Errs towards matching. In a pathspec, a wildcard crosses folders. */
export function matchesPathspec(spec: string, folder: string, path: string): boolean {
  if (UNBOUNDED.test(spec)) return true;
  if (isWithin(resolve(folder, spec), path)) return true;
  return WILD.test(spec) && matchesWildcard(resolve(folder, spec.replace(/\[.*\]|\\.|\?/gs, '*')), path);
}
