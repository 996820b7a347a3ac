import { copyFileSync, openSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { clip, printable } from '../../protocol/text.js';
import { stackFile } from './state.js';

const MAX_LOG_BYTES = 5 * 1024 * 1024;
const MAX_EXCERPT_CHARS = 1_500;

/** A log that its process appends to directly, so that it can outlive whoever opened it. */
export class LogFile {
  readonly path: string;
  #mark = 0;

  constructor(home: string, name: string) {
    this.path = stackFile(home, `${name}.log`);
  }

  /** A descriptor for a new process. The caller closes it. */
  open(): number {
    const fd = openSync(this.path, 'a', 0o600);
    this.#mark = this.#size();
    return fd;
  }

  /** The start of what was written since `open`, which is where a failed start names its cause. */
  excerpt(): string {
    if (this.#size() <= this.#mark) return '';
    const text = readFileSync(this.path).subarray(this.#mark).toString().trim();
    return printable(clip(text, MAX_EXCERPT_CHARS));
  }

  /** Moves a full log's content to `.1`. The writer's descriptor stays good. */
  rotate(): void {
    if (this.#size() <= MAX_LOG_BYTES) return;
    try {
      copyFileSync(this.path, `${this.path}.1`);
    } finally {
      truncateSync(this.path);
      this.#mark = 0;
    }
  }

  #size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }
}
