import { QUERYLOOP, RECIPE, SDK, TITLES } from './contenders.js';
import { MB } from './measure.js';

const NONE = '–';

export const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });
export const count = (value) => value.toLocaleString('en');
const withUnit = (value, unit) => `${figure(value)}${/^[×%]|^$/.test(unit) ? '' : ' '}${unit}`;
const duration = (ms) => (ms < 1000 ? withUnit(ms, 'ms') : withUnit(ms / 1000, 's'));

function table(head, rows) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** A target is `atMost` or `atLeast`, in the row's unit or, with `ofSdk`, as a multiple of the SDK's figure. */
function judge({ atMost, atLeast, ofSdk, unit }, ours, ratio) {
  const limit = atMost ?? atLeast;
  if (limit === undefined) return [NONE, NONE];
  const target = `${atMost === undefined ? '≥' : '≤'} ${withUnit(limit, ofSdk ? '× SDK' : unit)}`;
  const value = ofSdk ? ratio : ours;
  if (typeof value !== 'number') return [target, 'not judged'];
  return [target, (atMost === undefined ? value >= limit : value <= limit) ? 'met' : '**missed**'];
}

/** Collects rows and prints them as Markdown. Outcomes are those of `Bench.compare`. */
export class Report {
  #targets = [];
  #cpu = [];
  #features = [];
  #notes = new Set();

  /** Each row is `{work, key, unit}` and a target. `key` picks its figure from a contender's value. */
  targets(outcomes, rows) {
    this.#noteProblems(rows[0].work, outcomes);
    for (const row of rows) {
      const [ours, sdk] = [QUERYLOOP, SDK].map((name) => outcomes[name]?.value?.[row.key]);
      const cells = [QUERYLOOP, SDK, RECIPE].map((name) => {
        const value = outcomes[name]?.value?.[row.key];
        if (typeof value === 'number') return withUnit(value, row.unit);
        return value ?? outcomes[name]?.label ?? NONE;
      });
      const ratio = Number.isFinite(ours) && sdk > 0 ? ours / sdk : undefined;
      const [target, verdict] = judge(row, ours, ratio);
      const result = outcomes[QUERYLOOP]?.problem === undefined ? verdict : '**failed**';
      this.#targets.push([
        row.work,
        ...cells,
        ratio === undefined ? NONE : withUnit(ratio, '×'),
        target,
        result,
      ]);
    }
  }

  cpu(outcomes) {
    for (const [name, { value }] of Object.entries(outcomes)) {
      if (!value) continue;
      const cells = ['server', 'worker', 'client', 'model'].map(
        (role) => value.cpu[role]?.toFixed(1) ?? NONE,
      );
      this.#cpu.push([TITLES[name], ...cells, value.seconds.toFixed(1)]);
    }
  }

  /** The figure under `key` is `{small, large}`, each `{cli, library}` in milliseconds, and the worker's `peak`. */
  features(outcomes, rows) {
    this.#noteProblems(rows[0].work, outcomes);
    const outcome = outcomes[QUERYLOOP];
    for (const { work, inputs, key } of outcome ? rows : []) {
      const { small, large, peak } = outcome.value?.[key] ?? {};
      const times = (way) => {
        if (!outcome.value) return '**failed**';
        return way in small ? `${duration(small[way])} → ${duration(large[way])}` : NONE;
      };
      const memory = peak ? withUnit(peak / MB, 'MB') : NONE;
      this.#features.push([work, inputs, times('cli'), times('library'), memory]);
    }
  }

  #noteProblems(work, outcomes) {
    for (const [name, { problem, label }] of Object.entries(outcomes)) {
      if (problem === undefined) continue;
      this.#notes.add(`- ${work}: ${TITLES[name]} ${label}. ${problem.replaceAll(/\s+/g, ' ')}`);
    }
  }

  toString() {
    const tables = [
      [['Work', ...Object.values(TITLES), 'queryloop ÷ SDK', 'Target', 'Result'], this.#targets],
      [['CPU seconds under load', 'Server', 'Worker', 'Client', 'Model', 'Elapsed'], this.#cpu],
      [['Feature', 'Input', 'CLI', 'Library', "Worker's peak memory"], this.#features],
    ];
    const filled = tables.filter(([, rows]) => rows.length > 0).map(([head, rows]) => table(head, rows));
    return [...filled, [...this.#notes].join('\n')].filter(Boolean).join('\n\n');
  }
}
