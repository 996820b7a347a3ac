import type { Dialect, QueryCompiler } from 'kysely';

function storable(value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed().replaceAll('\0', '\ufffd') : value;
}

/**
 * Makes any string a valid parameter. Postgres refuses NUL, which would fail an activity on every retry, and SQLite
 * cuts the text short at it. JSON has escaped it already, so only names and ids can change.
 */
export function takingAnyText(dialect: Dialect): Dialect {
  const compiler = dialect.createQueryCompiler();
  const compileQuery: QueryCompiler['compileQuery'] = (node, id) => {
    const query = compiler.compileQuery(node, id);
    return { ...query, parameters: query.parameters.map(storable) };
  };
  return Object.assign(dialect, { createQueryCompiler: () => ({ compileQuery }) });
}
