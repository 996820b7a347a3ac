import type { StructuredPatchHunk } from 'diff';

const CONTEXT_LINES = 3;
/** The search for a shortest diff is quadratic in this, and it blocks the worker. */
const MAX_CHANGED_LINES = 1000;

/** The whole change. Where a shortest diff would take too long, all old lines go and all new lines come. */
export async function hunksOf(before: string, after: string): Promise<StructuredPatchHunk[]> {
  const { structuredPatch } = await import('diff');
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const patch = structuredPatch('', '', before, after, undefined, undefined, options);
  if (patch) return patch.hunks;
  const [removed, added] = [marked('-', before), marked('+', after)];
  const lines = [...removed.lines, ...added.lines];
  return [{ oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines }];
}

function marked(sign: string, text: string): { lines: string[]; count: number } {
  const lines = text.split('\n').map((line) => sign + line);
  if (lines.at(-1) === sign) return { lines: lines.slice(0, -1), count: lines.length - 1 };
  return { lines: [...lines, '\\ No newline at end of file'], count: lines.length };
}

export async function unifiedDiff(name: string, before: string | undefined, after: string): Promise<string> {
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const hunks = (await hunksOf(before ?? '', after)).map(
    (hunk) =>
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join('\n')}\n`,
  );
  return `--- ${before === undefined ? '/dev/null' : name}\n+++ ${name}\n${hunks.join('')}`;
}
