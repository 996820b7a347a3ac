import { paint, print } from './terminal.js';

/** Prints aligned columns under a heading. Cells must be printable lines already. */
export function printTable(heading: string[], rows: string[][]): void {
  const widths = heading.map((name, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), name.length),
  );
  const lineOf = (row: string[]) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  print([paint('dim', lineOf(heading), process.stdout), ...rows.map(lineOf)].join('\n'));
}
