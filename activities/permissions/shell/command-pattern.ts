import { escapeWildcards, matchesPieces, piecesOf } from '../wildcard.js';
import { UNKNOWN } from './expand.js';

/** `ls:*` and `ls *` both admit `ls` alone, and neither admits `lsof`. */
function formsOf(pattern: string): string[][] {
  const spaced = pattern.replace(/:\*$/, ' *');
  const pieces = piecesOf(spaced);
  const forms =
    pieces.length === 2 && spaced.endsWith(' *') ? [pieces, piecesOf(spaced.slice(0, -2))] : [pieces];
  // `npm run test:*` is as often meant for `test:unit`, and `scripts/:*` for what lies in the folder.
  return spaced === pattern
    ? forms
    : [
        ...forms,
        piecesOf(pattern),
        ...(pattern.endsWith('/:*') ? [piecesOf(`${pattern.slice(0, -2)}*`)] : []),
      ];
}

export function matchesCommand(pattern: string, text: string): boolean {
  return formsOf(pattern).some((pieces) => matchesPieces(pieces, text));
}

export function isExactly(pattern: string, text: string): boolean {
  const [only, ...more] = piecesOf(pattern);
  return more.length === 0 && only === text.trim();
}

/** Whether some value of the unknown arguments would make the command match. */
export function mayMatchCommand(pattern: string, text: string): boolean {
  const at = text.indexOf(UNKNOWN);
  if (at < 0) return false;
  const known = text.slice(0, at);
  return formsOf(pattern).some(
    ([head = '', ...rest]) => `${head} `.startsWith(known) || (rest.length > 0 && known.startsWith(head)),
  );
}

export function exactRule(command: string): string {
  return `Bash(${escapeWildcards(command.trim())})`;
}
