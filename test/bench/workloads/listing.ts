import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { feature } from './features.js';

/** Copies the rows of a real session until there are `total`: running that many would take minutes. */
async function fillStore(agent, total) {
  const { openStore } = await import('../../../dist/store/index.js');
  const { id: original } = await agent.run(agent.reads(1));
  const store = await openStore({ home: agent.home });
  const copy = async (tx) => {
    const rowsOf = (table) => tx.selectFrom(table).selectAll().where('root_id', '=', original).execute();
    const [[session], [turn], spend] = await Promise.all(['sessions', 'turns', 'spend'].map(rowsOf));
    const { length } = await tx.selectFrom('sessions').select('id').execute();
    for (let made = length; made < total; made++) {
      const [id, turn_id] = [randomUUID(), randomUUID()];
      const owner = { root_id: id, session_id: id };
      const updated_at = session.updated_at - made;
      await tx
        .insertInto('sessions')
        .values({ ...session, id, root_id: id, turn_id, updated_at })
        .execute();
      await tx
        .insertInto('turns')
        .values({ ...turn, ...owner, id: turn_id })
        .execute();
      for (const row of spend)
        await tx
          .insertInto('spend')
          .values({ ...row, ...owner, turn_id })
          .execute();
    }
  };
  await store.write(copy).finally(() => store.close());
  return original;
}

export function listing(bench) {
  return feature(
    bench,
    { work: '`ls`', large: bench.size(10_000, 100), unit: 'sessions' },
    async (agent, size) => {
      const newest = await fillStore(agent, size);
      const { stdout, ms } = await agent.cli(['ls', '--json']);
      assert.ok(stdout.includes(newest), '`ls` left out the newest session.');
      return { cli: ms };
    },
  );
}
