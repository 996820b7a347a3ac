import type { TrustRequest } from '../protocol/settings.js';
import type { Db } from './schema.js';

/** Adds allow rules for the rest of a session. */
export async function grantRules(tx: Db, rootId: string, rules: string[]): Promise<void> {
  const known = new Set(await grantedRules(tx, rootId));
  const added = rules.filter((rule) => !known.has(rule));
  if (added.length === 0) return;
  await tx
    .insertInto('grants')
    .values(added.map((rule) => ({ root_id: rootId, rule: JSON.stringify(rule) })))
    .execute();
}

export async function grantedRules(db: Db, rootId: string): Promise<string[]> {
  const rows = await db
    .selectFrom('grants')
    .select('rule')
    .distinct()
    .where('root_id', '=', rootId)
    .execute();
  return rows.map((row) => JSON.parse(row.rule) as string);
}

export async function grantTrust(tx: Db, { project, fingerprint }: TrustRequest): Promise<void> {
  await tx
    .insertInto('trust')
    .values({ project, fingerprint })
    .onConflict((conflict) => conflict.column('project').doUpdateSet({ fingerprint }))
    .execute();
}

export async function revokeTrust(tx: Db, project: string): Promise<void> {
  await tx.deleteFrom('trust').where('project', '=', project).execute();
}

export async function trustOf(db: Db, request: TrustRequest): Promise<'trusted' | 'changed' | 'unknown'> {
  const row = await db
    .selectFrom('trust')
    .select('fingerprint')
    .where('project', '=', request.project)
    .executeTakeFirst();
  if (!row) return 'unknown';
  return row.fingerprint === request.fingerprint ? 'trusted' : 'changed';
}
