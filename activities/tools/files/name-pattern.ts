import picomatch from 'picomatch';

/**
 * Globs are matched here, since ripgrep's `--glob` would bring ignored files back. Parentheses are plain characters,
 * as in the folder `(auth)`.
 */
export function matcher(pattern: string): (path: string) => boolean {
  const isMatch = picomatch(pattern.replace(/(?<!\\)[()]/g, '\\$&'), { dot: true, posix: true });
  return (path) => isMatch(path);
}

/** Arguments that spare ripgrep the files whose name rules them out, where both sides read the pattern alike. */
export function nameFilterArgs(pattern: string): string[] {
  const name = basenameOf(pattern);
  const isPlain =
    /^([\w.*-]|\{[\w.-]+(,[\w.-]+)+\})+$/.test(name) && !/^!|\.\./.test(pattern) && !name.includes('**');
  return isPlain ? [`--type-add=wanted:${name}`, '--type=wanted'] : [];
}

function basenameOf(pattern: string): string {
  return pattern.slice(pattern.lastIndexOf('/') + 1);
}
