import { join } from 'node:path';
import picomatch from 'picomatch';
import type { Rule, RuleKind } from '../../protocol/settings.js';
import { inMainCheckout, isWithin, realPath } from './paths.js';
import type { Policy } from './policy.js';

/** The files below `folder` that `glob` matches, or the folder itself when it is empty, and all below those. */
interface Region {
  folder: string;
  glob: string;
}

export interface PathPattern {
  regions: Region[];
  matches(path: string): boolean;
}

/**
 * Compiles a gitignore-style pattern. An allow rule gets its one documented meaning. A deny or ask rule also gets
 * the others that its author may have had in mind, and ignores case as many file systems do.
 */
export function pathPattern(pattern: string, rule: Rule, kind: RuleKind, policy: Policy): PathPattern {
  const root = policy.formerRoots[0] ?? policy.root;
  const [meant, ...possible] = readingsOf(pattern, rule, policy);
  const regions =
    kind === 'allow'
      ? allowedSpellings(meant, root)
      : [
          ...spellings(meant),
          ...possible
            .flatMap(spellings)
            .filter((other) => isWithin(root, other.folder) || !matcher(other, kind)(root)),
        ];
  const unique = [...new Map(regions.map((region) => [JSON.stringify(region), region])).values()];
  const matchers = unique.map((region) => matcher(region, kind));
  return { regions: unique, matches: (path) => matchers.some((matches) => matches(path)) };
}

function readingsOf(pattern: string, rule: Rule, policy: Policy): [Region, ...Region[]] {
  if (pattern.startsWith('//')) return [regionOf('/', pattern)];
  if (/^~(\/|$)/.test(pattern)) return [regionOf(policy.userHome, pattern.slice(1))];
  const roots = [...policy.formerRoots, policy.root];
  if (pattern.startsWith('/')) {
    return [regionOf(rule.base, pattern), ...[...roots, '/'].map((folder) => regionOf(folder, pattern))];
  }
  const name = pattern.replace(/^\.\//, '');
  const anyDepth = /^(?!\.\.?\/?$)[^/]+\/?$/.test(name) ? `**/${name}` : name;
  const others = [...roots, ...(rule.projectDir ? [rule.projectDir] : []), ...policy.additionalDirectories];
  return [
    regionOf(rule.projectDir ?? roots[0] ?? policy.root, name === pattern ? anyDepth : name),
    ...[...others, ...(anyDepth.startsWith('**/') ? ['/'] : [])].map((folder) => regionOf(folder, anyDepth)),
  ];
}

function regionOf(start: string, pattern: string): Region {
  const names = pattern.split('/').filter(Boolean);
  const wild = names.findIndex((name) => /[*?[{]/.test(name.replace(/\\./g, '')));
  const fixed = wild < 0 ? names : names.slice(0, wild);
  const glob = names.slice(fixed.length).join('/');
  return {
    folder: join(start, ...fixed.map((name) => name.replace(/\\(.)/g, '$1'))),
    glob: glob === '**' ? '' : glob,
  };
}

function spellings({ folder, glob }: Region): Region[] {
  return [folder, realPath(folder)]
    .flatMap((path) => [path, inMainCheckout(path)])
    .map((path) => ({ folder: path, glob }));
}

/** A link that came with the repository must not carry an allow rule out of it. */
function allowedSpellings(region: Region, root: string): Region[] {
  const inside = [root, realPath(root)].find((folder) => isWithin(folder, region.folder));
  const real = inside ? join(realPath(root), region.folder.slice(inside.length)) : realPath(region.folder);
  return [region, { ...region, folder: real }];
}

function matcher({ folder, glob }: Region, kind: RuleKind): (path: string) => boolean {
  const fold = (text: string) => (kind === 'allow' ? text : text.normalize().toLowerCase());
  const start = fold(folder);
  if (glob === '') return (path) => isWithin(start, fold(path));
  // picomatch would read these as a regular expression does.
  const plain = fold(glob).replace(/\\.|[()|"]/g, (token) => (token.length > 1 ? token : `\\${token}`));
  const isMatch = picomatch([plain, `${plain}/**`], {
    dot: true,
    noextglob: true,
    nonegate: true,
    posix: true,
    flags: 's',
  });
  return (path) => {
    const folded = fold(path);
    return isWithin(start, folded) && isMatch(folded.slice(start.length).replace(/^\//, ''));
  };
}

/** The pattern that matches this absolute path, and nothing beside it. */
export function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[\]{}()]/g, '\\$&')}`;
}
