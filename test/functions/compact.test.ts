import { expect, test } from 'vitest';
import { compactHandler } from '../../functions/compact/handler.ts';
import { intercepted, lakeWith, MINUTE } from '../compaction/lake.ts';
import { PLENTY_OF_TIME } from '../support/lake.ts';

const invoke = (lake, context = PLENTY_OF_TIME, world = {}) => compactHandler({ ...lake.world, ...world })({}, context);

test('before the first event a run writes nothing and reports no lag', async () => {
  const lake = lakeWith('iceberg');
  await invoke(lake);
  expect(lake.metrics).toEqual([{ compacted: 0, rescued: 0, compactionLag: 0 }]);
  expect(await lake.keys()).toEqual([]);
});

test('a run counts its rows and rescued values, and tells the catalog', async () => {
  const lake = lakeWith('iceberg');
  const pointed = [];
  await lake.send([{ id: 1 }, { id: 'two' }]);

  const response = await invoke(lake, PLENTY_OF_TIME, { catalog: { point: async (table) => pointed.push(table) } });
  expect(response).toEqual({ rows: 2, rescued: 1, lag: 0 });
  expect(lake.metrics.at(-1)).toEqual({ compacted: 2, rescued: 1, compactionLag: 0 });
  expect(pointed).toEqual(['changes']);
});

test('near its deadline a run commits what it has read, and reports how long the rest has waited', async () => {
  const lake = lakeWith('delta');
  for (let id = 0; id < 3; id++) await lake.send([{ id }]);
  lake.clock.time += 7 * MINUTE;
  let remaining = 5 * MINUTE;
  const store = intercepted(lake.lake, (method, _, call) => {
    if (method === 'open') remaining = MINUTE;
    return call();
  });

  const response = await invoke(lake, { getRemainingTimeInMillis: () => remaining }, { lake: store });
  expect(response).toEqual({ rows: 1, rescued: 0, lag: 7 * MINUTE });
  expect(await invoke(lake)).toEqual({ rows: 2, rescued: 0, lag: 0 });
});

test('a failure is logged and thrown once the rest is done and counted', async () => {
  const lake = lakeWith('delta');
  for (let id = 0; id < 2; id++) await lake.send([{ id }]);
  await lake.lake.put((await lake.keys('log/'))[0], Buffer.from('junk'));
  lake.clock.time += MINUTE;

  await expect(invoke(lake)).rejects.toThrow('is damaged');
  expect(lake.metrics.at(-1)).toEqual({ compacted: 1, rescued: 0, compactionLag: MINUTE });
  expect(lake.logs.at(-1)).toMatchObject({ level: 'error', table: 'changes', format: 'delta' });
});
