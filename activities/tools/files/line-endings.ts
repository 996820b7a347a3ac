type Ending = '\n' | '\r\n';

export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** The ending of the line that holds `index`; a last line without one takes that of the line before. */
export function endingAt(text: string, index: number): Ending {
  const next = text.indexOf('\n', index);
  return text[(next < 0 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n';
}

/**
 * Gives `text` the line endings of the text that it replaces, because Read shows the model none. A line that was
 * there keeps its own; a new line follows the line before it, or `first`. Text that spells out CRLF is left alone.
 */
export function keepEndings(text: string, replaced: string, first: Ending): string {
  if (text.includes('\r\n') || (first === '\n' && !replaced.includes('\r\n'))) return text;
  const endings = new Map<string, Ending[]>();
  // Backwards, so that `pop` hands out the endings of equal lines in order.
  for (const line of replaced.split('\n').slice(0, -1).reverse()) {
    const bare = line.replace(/\r$/, '');
    const known = endings.get(bare) ?? [];
    known.push(bare === line ? '\n' : '\r\n');
    endings.set(bare, known);
  }
  let ending = first;
  const lines = text.split('\n');
  const last = lines.pop();
  return `${lines.map((line) => line + (ending = endings.get(line)?.pop() ?? ending)).join('')}${last}`;
}

/** Maps rising indexes in `withLf(text)` to indexes in `text`, never between a CR and its LF. */
export function indexMapper(text: string): (index: number) => number {
  let dropped = 0;
  let next = text.indexOf('\r\n');
  return (index) => {
    while (next >= 0 && next - dropped < index) {
      dropped++;
      next = text.indexOf('\r\n', next + 2);
    }
    return index + dropped;
  };
}
