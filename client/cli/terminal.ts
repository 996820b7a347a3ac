import { styleText } from 'node:util';
import { printable } from '../../protocol/text.js';

type Style = Parameters<typeof styleText>[0];

/** Styles text for a stream that shows styles. The text must be printable already. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stderr): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text) : text;
}

/** A line of progress. Standard output is kept for results. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** JSON leaves some characters raw that a terminal acts on. Escaped, they parse to the same value. */
export function printJson(value: unknown): void {
  const escape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  print(JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, escape));
}

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

export function formatDuration(ms: number): string {
  const units = [
    [864e5, 'd'],
    [36e5, 'h'],
    [6e4, 'min'],
  ] as const;
  const [size, unit] = units.find(([least]) => ms >= 2 * least) ?? [1000, 's'];
  return `${(Math.max(0, ms) / size).toFixed(ms < 10_000 ? 1 : 0)} ${unit}`;
}

/** Local time, as in `2027-01-05 18:30:00`. */
export function formatTime(at: number): string {
  const local = at - new Date(at).getTimezoneOffset() * 6e4;
  return new Date(local).toISOString().slice(0, 19).replace('T', ' ');
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function formatDollars(amount: number): string {
  return `$${amount.toFixed(amount < 1 ? 4 : 2)}`;
}
