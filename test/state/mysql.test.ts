// Compressed transactions, DDL on merged tables, and keys that rows lack.
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { agreedState } from './agreed.ts';

const KEYED = { primaryKey: ['id'] };
const MERGED = { ...KEYED, tables: { 'shop.t*': { name: 'all' } } };

const sourceAt = (pos, fields) => ({
  connector: 'mysql',
  db: 'shop',
  table: 't',
  ts_ms: PUBLISHED,
  server_id: 1,
  file: 'binlog.1',
  pos,
  row: 0,
  ...fields,
});

function change(op, row, pos, { sentAt = 1, ...source } = {}) {
  const images = op === 'd' ? { before: row, after: null } : { before: null, after: row };
  return { op, ...images, source: sourceAt(pos, source), ts_ms: PUBLISHED + sentAt };
}

const ddl = (text, pos, table) => ({ source: sourceAt(pos, { table }), ddl: text });
const status = ({ lake }) => lakeStatus(lake, parseFlags(KEYED), { exact: false, ofWriters: false });
const format = async ({ lake }) => JSON.parse(await lake.get('lakemark.json')).formatVersion;

const COMPRESSED = [
  change('c', { id: 1, v: 'placed' }, 4),
  change('c', { id: 2, v: 'placed' }, 4, { row: 1, sentAt: 2 }),
  change('c', { id: 3, v: 'placed' }, 4, { row: 2, sentAt: 2 }),
  change('u', { id: 2, v: 'paid' }, 4, { sentAt: 2 }),
  change('d', { id: 3, v: 'placed' }, 4, { sentAt: 2 }),
].map((event, at) => record(event, { number: at, time: PUBLISHED + at }));

test('row numbers are seen to restart though a statement spans two milliseconds', async () => {
  const lakemark = deployment({ flags: KEYED });
  await lakemark.send(COMPRESSED);
  expect(await agreedState(lakemark.lake, 'shop.t')).toEqual({
    rows: [
      { id: 1, v: 'placed' },
      { id: 2, v: 'paid' },
    ],
    doubts: [],
  });
});

test('a restart between two batches is named', async () => {
  const lakemark = deployment({ flags: KEYED });
  for (const batch of [COMPRESSED.slice(0, 3), COMPRESSED.slice(3)]) await lakemark.send(batch);
  const { doubts } = await agreedState(lakemark.lake, 'shop.t');
  expect(doubts).toEqual([expect.stringContaining('2 rows lost by its row number alone')]);
});

test.for([
  ['a table without rows spares', ['t1'], 't_tmp', [1, 2], []],
  ['the only table with rows removes', ['t1'], 't1', [], []],
  ['one of two tables spares', ['t1', 't2'], 't1', [1, 3], ['They stay']],
  ['a table before any has rows removes', [], 't1', [], ['They are gone']],
])('the drop of %s a backfill, and makes release 1 refuse the lake', async ([, tables, dropped, ids, said]) => {
  const lakemark = deployment({ flags: MERGED });
  await lakemark.send([{ id: 1 }], { name: 'shop.t' });
  await lakemark.send(tables.map((table, at) => change('c', { id: at + 2 }, 4 + at, { table })));
  expect(await format(lakemark)).toBe(1);
  await lakemark.send([ddl(`DROP TABLE ${dropped}`, 9, dropped)]);
  expect(await format(lakemark)).toBe(2);
  expect(await agreedState(lakemark.lake, 'all', MERGED)).toEqual({
    rows: ids.map((id) => ({ id })),
    doubts: said.map((text) => expect.stringContaining(text)),
  });
});

test('DDL of a table that is not captured leaves the format and the warnings alone', async () => {
  const lakemark = deployment({ flags: KEYED });
  await lakemark.send([change('c', { id: 1 }, 4), ddl('RENAME TABLE x TO y', 5, 'x'), ddl('TRUNCATE t', 6, 't')]);
  expect(await status(lakemark)).toMatchObject({ tables: [{ name: 'shop.t' }], warnings: [] });
  expect(await format(lakemark)).toBe(1);
});

test('a truncate that misses flattened rows for want of their database is named', async () => {
  const lakemark = deployment({ flags: KEYED });
  await lakemark.send([{ id: 1, __op: 'c', __table: 't' }, ddl('TRUNCATE TABLE t', 9, 't')]);
  expect((await status(lakemark)).warnings).toEqual([expect.stringContaining('If those of t are its rows')]);
});

test.for([
  ['ingest', { ...KEYED, partialUpdates: true }],
  ['the reader', KEYED],
  ['the reader, with the key', {}],
])('a minimal image that changes the key is named, when partialUpdates is given to %s', async ([, flags]) => {
  const maxwell = (type, ts, data, old) => ({ database: 'shop', table: 't', type, ts, data, old });
  const lakemark = deployment({ flags });
  await lakemark.send([maxwell('insert', 1, { id: 1, name: 'Ann' }), maxwell('update', 2, { id: 2 }, { id: 1 })]);
  expect(await agreedState(lakemark.lake, 'shop.t', { ...KEYED, partialUpdates: true })).toEqual({
    rows: [{ id: 2 }],
    doubts: [expect.stringContaining('1 row got a key without all values')],
  });
});

test('a partial change of key that has every column is not warned of', async () => {
  const maxwell = (type, ts, data, old) => ({ database: 'shop', table: 't', type, ts, data, old });
  const flags = { ...KEYED, partialUpdates: true };
  const lakemark = deployment({ flags });
  await lakemark.send([maxwell('insert', 1, { id: 1, v: 'a' }), maxwell('update', 2, { id: 2, v: 'a' }, { id: 1 })]);
  expect(await agreedState(lakemark.lake, 'shop.t', flags)).toEqual({ rows: [{ id: 2, v: 'a' }], doubts: [] });
});

test('a reload ends the warning of rows without the key', async () => {
  const wider = { primaryKey: ['id', 'tenant'] };
  const lakemark = deployment({ flags: wider });
  await lakemark.send([change('c', { id: 1 }, 4), change('c', { id: 2, tenant: 'a' }, 5)]);
  expect((await agreedState(lakemark.lake, 'shop.t', wider)).doubts).toEqual([
    expect.stringContaining('without the key'),
  ]);
  await writeTruncate(lakemark.lake, { name: 'shop.t', flags: parseFlags({ ...wider, epoch: 1 }) }, PUBLISHED);
  expect(await agreedState(lakemark.lake, 'shop.t', wider)).toEqual({ rows: [], doubts: [] });
});

test('a change of key without a position follows, for each of its two keys, the last change that has one', async () => {
  const unplaced = { ...change('u', { id: 1 }, undefined, { ts_ms: PUBLISHED + 5 }), before: { id: 2 } };
  const lakemark = deployment();
  await lakemark.send([change('c', { id: 2 }, 4), unplaced]);
  expect((await agreedState(lakemark.lake, 'shop.t', KEYED)).rows).toEqual([{ id: 1 }]);
});
