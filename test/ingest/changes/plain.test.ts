import { expect, test } from 'vitest';
import { enrich } from '../../../shared/index.ts';
import { debezium } from '../../support/events.ts';
import { deployment, record, rowsFor } from '../../support/lake.ts';

test('an empty message is a counted skip', async () => {
  const summary = await deployment().send([record('', { key: '{"id":1}' }), 'null']);
  expect(summary).toMatchObject({ read: 2, written: 0, quarantined: 0, skippedByReason: { tombstone: 2 } });
});

test.each([
  ['names its columns', '{"id":1}', {}],
  ['is the bare value of the primary key', '1', { primaryKey: ['id'] }],
])('with tombstonesAsDeletes it is a delete when its key %s', async (_, key, flags) => {
  const [row] = await rowsFor([record('', { key })], { ...flags, tombstonesAsDeletes: true });
  expect(row).toMatchObject({ id: 1, _meta: { op: 'd', key: { id: '1' } }, __artie_only_set_delete: true });
});

test('with tombstonesAsDeletes a flattened row is ordered by arrival, so that its tombstone can beat it', async () => {
  const flattened = { id: 1, __op: 'c', __lsn: 500, __source_ts_ms: 1700000000000, __deleted: 'false' };
  const events = [flattened, ''].map((data) => record(data, { key: '{"id":1}' }));
  const [row, removal] = await rowsFor(events, { tombstonesAsDeletes: true });
  expect(removal._meta.position > row._meta.position).toBe(true);
});

test('asSnapshot marks plain rows of files, and neither changes nor stream records', async () => {
  const flags = { asSnapshot: true };
  const { rows } = await enrich(`{"id":1}\n${JSON.stringify(debezium('c', 1, null, { id: 1 }))}`, { flags });
  const metas = [...rows.map((line) => JSON.parse(line)), ...(await rowsFor([{ id: 1 }], flags))].map(
    (row) => row._meta,
  );
  expect(metas.map(({ source, position }) => [source.snapshot, position.slice(0, 4)])).toEqual([
    [true, 'a0-0'],
    [false, 'a0-2'],
    [false, 'a0-1'],
  ]);
});

test('an event that names no table goes to defaultTable, else to that of its stream', async () => {
  expect((await deployment().send([{}])).tables).toEqual({ changes: 1 });
  expect((await deployment({ flags: { defaultTable: 'clicks' } }).send([{}])).tables).toEqual({ clicks: 1 });
});

test('tables that are renamed to one share one object', async () => {
  const lakemark = deployment({ flags: { tables: { 'shard*.orders': { name: 'orders' } } } });
  const { tables } = await lakemark.send(['shard1', 'shard2'].map((db) => debezium('c', 1, null, { id: 1 }, { db })));
  expect([tables, (await lakemark.keys('log/')).length]).toEqual([{ orders: 2 }, 1]);
});
