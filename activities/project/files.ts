// These reads are synchronous: they are small and many, and a trip through the thread pool costs more than each.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { plural } from '../../protocol/text.js';
import { messageOf } from '../../protocol/user-error.js';
import { type Where, isInside } from './where.js';

const MAX_FILE_BYTES = 256 * 1024;
const MAX_FOLDER_ENTRIES = 2_000;
const MAX_NOTICES = 20;

/** The text of a small file, without a BOM and with LF line ends. Throws the reason if there is none. */
export function readText(path: string): string {
  if (statSync(path).size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 1024} KiB`);
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error('it is not UTF-8 text; save it as UTF-8');
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

/** Finds the files that may reach the model, and keeps a notice for each one that cannot. */
export class Finder {
  readonly #notices = new Set<string>();

  constructor(readonly where: Where) {}

  get notices(): string[] {
    const shown = [...this.#notices].slice(0, MAX_NOTICES);
    const hidden = this.#notices.size - shown.length;
    return hidden > 0 ? [...shown, `And ${plural(hidden, 'more notice')} about project files.`] : shown;
  }

  note(notice: string): void {
    this.#notices.add(notice);
  }

  skip(path: string, reason: unknown): void {
    this.note(`Skipped ${path}: ${messageOf(reason)}.`);
  }

  /** Calls `use` with the real path of the file, if there is one. A failure costs only this file. */
  async open(
    path: string,
    boundary: string | undefined,
    use: (real: string) => Promise<void>,
  ): Promise<void> {
    try {
      if (!existsSync(path) || !statSync(path).isFile()) return;
      const real = confined(path, boundary);
      if (![path, real].every((name) => this.where.mayRead(name))) throw new Error('reading it is denied');
      await use(real);
    } catch (error) {
      this.skip(path, error);
    }
  }

  /** The paths of a folder's entries, sorted. */
  entries(folder: string, boundary: string | undefined): string[] {
    try {
      if (!existsSync(folder)) return [];
      const names = readdirSync(confined(folder, boundary)).filter((name) => !name.startsWith('.'));
      return names.sort().map((name) => join(folder, name));
    } catch (error) {
      this.skip(folder, error);
      return [];
    }
  }

  /** The `.md` files under a folder, at any depth. */
  markdown(top: string, boundary: string | undefined): string[] {
    const paths = this.entries(top, boundary);
    if (paths.length === 0) return [];
    const visited = new Set([realpathSync.native(top)]);
    for (const path of paths) {
      if (paths.length > MAX_FOLDER_ENTRIES) {
        this.skip(top, `it holds more than ${MAX_FOLDER_ENTRIES} entries`);
        return [];
      }
      if (path.endsWith('.md') || !existsSync(path) || !statSync(path).isDirectory()) continue;
      const real = realpathSync.native(path);
      if (!visited.has(real)) paths.push(...this.entries(path, boundary));
      visited.add(real);
    }
    return paths.filter((path) => path.endsWith('.md'));
  }
}

function confined(path: string, boundary: string | undefined): string {
  const real = realpathSync.native(path);
  if (boundary === undefined) return real;
  const top = realpathSync.native(boundary);
  if (!isInside(top, real)) throw new Error(`a project's file may not bring in one from outside ${boundary}`);
  // Remote URLs and CI tokens are kept there.
  if (relative(top, real).toLowerCase().split(sep).includes('.git')) throw new Error('it is inside .git');
  return real;
}
