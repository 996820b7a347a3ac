import { isUtf8 } from 'node:buffer';
import { clip } from '../../../protocol/text.js';

export const MAX_PAGE_CHARS = 60_000;
const MAX_LINE_CHARS = 2000;
const MAX_BYTES_PER_CHAR = 4;
const LINE_NUMBER_CHARS = 12;
const NEWLINE = 0x0a;

/** Picks one page of lines out of a file's chunks, and holds no more than that page. */
export class LinePage {
  readonly lines: string[] = [];
  /** Lines that have ended so far, on the page or not. */
  count = 0;
  hasMore = false;
  hasCutLines = false;
  isUtf8 = true;
  private chars = 0;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private isMidLine = false;
  private readonly maxLineChars: number;

  constructor(
    readonly firstLine: number,
    private readonly maxLines: number,
  ) {
    this.maxLineChars = maxLines === 1 ? MAX_PAGE_CHARS : MAX_LINE_CHARS;
  }

  /** The caller may reuse `chunk` afterwards. */
  add(chunk: Buffer): void {
    for (let at = 0; at < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, at);
      this.isMidLine = end < 0;
      if (this.lines.length === this.maxLines) this.hasMore = true;
      if (this.wantsLine()) this.keep(chunk.subarray(at, end < 0 ? chunk.length : end));
      if (end < 0) return;
      this.endLine();
      at = end + 1;
    }
  }

  /** The file has ended, perhaps without a final newline. */
  end(): void {
    if (this.isMidLine) this.endLine();
  }

  private wantsLine(): boolean {
    return !this.hasMore && this.count + 1 >= this.firstLine;
  }

  private keep(bytes: Buffer): void {
    const room = this.maxLineChars * MAX_BYTES_PER_CHAR - this.partialBytes;
    if (room <= 0) return;
    this.partial.push(Buffer.from(bytes.subarray(0, room)));
    this.partialBytes += bytes.length;
  }

  private endLine(): void {
    if (this.wantsLine()) this.takeLine();
    this.count++;
  }

  private takeLine(): void {
    const bytes = Buffer.concat(this.partial);
    this.partial = [];
    this.partialBytes = 0;
    const whole = bytes.toString().replace(this.count === 0 ? /^\ufeff|\r$/g : /\r$/, '');
    const line = clip(whole, this.maxLineChars);
    this.chars += line.length + LINE_NUMBER_CHARS;
    this.hasMore = this.chars > MAX_PAGE_CHARS && this.lines.length > 0;
    if (this.hasMore) return;
    this.lines.push(line);
    // A cut may fall inside a character, so only whole lines say anything about the encoding.
    if (line !== whole) this.hasCutLines = true;
    else if (!isUtf8(bytes)) this.isUtf8 = false;
  }
}
