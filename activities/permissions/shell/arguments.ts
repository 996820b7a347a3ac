import { UNKNOWN } from './expand.js';

/** How a program touches a path. */
export interface Use {
  /** `list` learns names and sizes only. `mention` is an argument of a program that we know nothing about. */
  action: 'list' | 'read' | 'edit' | 'mention';
  path: string;
  /** `tree` reaches all that is below the path; `links` also follows the links that it finds there. */
  reach?: 'tree' | 'links';
  /** Git quotes the files that it tracks in this folder's repository, or all that it ever has. Only `within`, if that is set. */
  quotes?: { reach: 'tracked' | 'history'; within?: string[] };
  /** Git changes the tracked files that these pathspecs, which start at this folder, match. */
  rewrites?: string[];
  /** Set on a mention when the command line suggests that the program changes the file. */
  mayChange?: boolean;
  /** The paths whose contents land here. */
  from?: string[];
}

/** What a program does with the arguments that it was given. */
export interface Behaviour {
  /** `read-only` and `file-edit` do nothing beyond their uses. `other` may do anything. */
  kind: 'read-only' | 'file-edit' | 'other';
  uses: Use[];
}

export type Program = (args: string[]) => Behaviour;

export interface Arguments {
  operands: string[];
  /** Whether any of these space-separated options is given. A long one may be abbreviated. */
  has(names: string): boolean;
  valuesOf(names: string): string[];
  /** True when an unknown long option may have taken the next operand as its value. */
  isAmbiguous: boolean;
}

/** Reads arguments as getopt does. `valued` lists the options that take a value. */
export function readArguments(args: string[], valued = ''): Arguments {
  const options: { name: string; value?: string }[] = [];
  const operands: string[] = [];
  const takesValue = valued.split(/\s+/);
  let isAmbiguous = false;
  const rest = args.toReversed();
  for (let arg = rest.pop(); arg !== undefined; arg = rest.pop()) {
    if (arg === '--') operands.push(...rest.splice(0).reverse());
    else if (!/^-./s.test(arg)) operands.push(arg);
    else if (arg.startsWith('--')) {
      const [, name = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
      const value = attached ?? (takesValue.includes(name) ? rest.pop() : undefined);
      isAmbiguous ||= value === undefined && /^[^-]/.test(rest.at(-1) ?? '');
      options.push({ name, value });
    } else {
      for (let at = 1; at < arg.length; at += 1) {
        const name = `-${arg[at]}`;
        const isValued = takesValue.includes(name);
        options.push({ name, value: isValued ? arg.slice(at + 1) || rest.pop() : undefined });
        if (isValued) break;
      }
    }
  }
  const mayBeShortened = (name: string) => name.startsWith('--') && !takesValue.includes(name);
  const named = (names: string) => {
    const wanted = names.split(/\s+/);
    return options.filter(({ name }) =>
      wanted.some((full) => (mayBeShortened(name) ? full.startsWith(name) : full === name)),
    );
  };
  // An unknown value may split into further operands.
  if (args.includes(UNKNOWN) && !operands.includes(UNKNOWN)) operands.push(UNKNOWN);
  return {
    operands,
    isAmbiguous,
    has: (names) => named(names).length > 0,
    valuesOf: (names) => named(names).flatMap(({ value }) => value ?? []),
  };
}

export function usesOf(action: Use['action'], paths: string[], reach?: Use['reach']): Use[] {
  return paths.filter((path) => path !== '-').map((path) => ({ action, path, reach }));
}

/** Any argument may be a file, also after `name=`, `revision:` or curl's `@`. */
export function mentionsIn(args: string[]): Use[] {
  const paths = args.flatMap((arg) => [arg, arg.replace(/^[^=:@]*[=:@]+/, '')]);
  return usesOf(
    'mention',
    [...new Set(paths)].filter((path) => path !== UNKNOWN && /^[^\n]{1,1024}$/.test(path)),
  );
}
