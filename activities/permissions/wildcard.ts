/** The literal pieces between the stars of a pattern. `\*` is a star itself. */
export function piecesOf(pattern: string): string[] {
  if (!pattern.includes('\\')) return pattern.split('*');
  const pieces: string[] = [];
  let piece = '';
  for (const [token] of pattern.matchAll(/\\[*()\\]|./gs)) {
    if (token === '*') {
      pieces.push(piece);
      piece = '';
    } else piece += token.slice(-1);
  }
  return [...pieces, piece];
}

/** Never backtracks, so no text can make it slow. */
export function matchesPieces([first = '', ...rest]: string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function matchesWildcard(pattern: string, text: string): boolean {
  return matchesPieces(piecesOf(pattern), text);
}

export function escapeWildcards(text: string): string {
  return text.replace(/[\\*()]/g, '\\$&');
}
