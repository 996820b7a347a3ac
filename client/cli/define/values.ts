import { InvalidArgumentError } from 'commander';

const SCALES: Record<string, number> = { '': 1, k: 1e3, m: 1e6 };
export const UNITS_MS: Record<string, number> = { ms: 1, '': 1e3, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

function scaled(text: string, units: Record<string, number>, expected: string): number {
  const [, amount, unit = ''] = /^\+?(\d*\.?\d+) *([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  const value = Number(amount) * (Object.hasOwn(units, unit) ? Number(units[unit]) : NaN);
  if (!(value > 0 && value <= Number.MAX_SAFE_INTEGER)) throw new InvalidArgumentError(`Give ${expected}.`);
  return value;
}

export function count(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('Give a whole number of at least 1.');
  return Number(text);
}

export function tokens(text: string): number {
  return Math.ceil(scaled(text, SCALES, 'a number of tokens, such as 200000, 500k or 1m'));
}

export function durationMs(text: string): number {
  return Math.ceil(scaled(text, UNITS_MS, 'a duration, such as 90s, 30m, 12h or 7d'));
}

export function dollars(text: string): number {
  return scaled(text.replace(/^\$/, ''), { '': 1 }, 'an amount above zero, such as 5 or 0.50');
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
