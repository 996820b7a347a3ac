/** At most `maxChars` characters, never cut inside a surrogate pair. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Spells out whatever could move a cursor, restyle a terminal, or hide or reorder text. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\p{Zl}\p{Zp}\p{Bidi_Control}\u00ad\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}

/** One printable line, for labels and previews. */
export function oneLine(text: string, maxChars: number): string {
  const start = text.trimStart().slice(0, maxChars * 4);
  return clip(printable(start.replace(/\s+/g, ' ').trim()), maxChars);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
