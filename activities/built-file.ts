import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const DIST = join(dirname(createRequire(import.meta.url).resolve('queryloop/package.json')), 'dist');

/** A file that the build makes. The answer is the same whether this module runs from source or from `dist/`. */
export function builtFile(path: string): string {
  return join(DIST, path);
}
