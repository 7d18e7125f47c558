import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { objectOf } from '../../shared/json/object.ts';
import { MAX_COLUMNS } from '../../shared/model/columns.ts';
import { Typing } from '../../shared/schema/typing.ts';
import { SchemaInference } from '../../shared/schema/view-schema.ts';
import { statementsOf } from '../../shared/sql/definitions.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { definitionOf, queryLines, queryRows, stateLines } from '../state/read.ts';
import { scratch } from '../support/cli.ts';
import { deployment } from '../support/lake.ts';
import { canonical, cellsOfLines, selectCells, userColumns } from './cells.ts';
import { ODD_FLAGS, ODD_TABLES, writeOddLake } from './odd-lake.ts';

const lake = await writeOddLake();

function inferred(lines) {
  const inference = new SchemaInference(new Typing(parseFlags({})));
  for (const line of lines) inference.add(objectOf(line));
  return inference
    .schema()
    .columns.slice(0, -1)
    .map(({ name, conversion }) => ({ name, type: conversion.type }));
}

test.for([
  ['1 -9223372036854775808 null', 'long'],
  ['9223372036854775808', 'decimal(38,0)'],
  ['1 0.10', 'decimal(38,2)'],
  ['1e3 7.3812953712424384E16 0.1', 'double'],
  ['1e3 9007199254740993', 'string'],
  ['12345678901234567890123 0.12345678901234567891', 'string'],
  ['true false', 'boolean'],
  ['{} []', 'variant'],
  ['1 "1"', 'string'],
  ['null', 'string'],
])('the values %s make a column of type %s', ([values, type]) => {
  expect(inferred(values.split(' ').map((value) => `{"a":${value}}`))).toEqual([{ name: 'a', type }]);
});

test('a log that uses names as data keeps its commonest ones as columns', () => {
  const columns = inferred(
    Array.from({ length: MAX_COLUMNS + 5 }, (_, n) => `{"k${n}":1${n > MAX_COLUMNS ? ',"id":1' : ''}}`),
  );
  expect(columns).toHaveLength(MAX_COLUMNS);
  expect(columns.at(-1).name).toBe('id');
});

test.for(ODD_TABLES)('the view of the table %s equals the fold', async (table) => {
  const columns = [...userColumns(await definitionOf(lake, table, ODD_FLAGS)), '__artie_delete'];
  const viewed = await queryRows(lake, selectCells('duckdb', `${table}_with_deleted`, columns), ODD_FLAGS);
  const folded = cellsOfLines(await stateLines(lake, table, ODD_FLAGS), columns);
  expect(canonical(viewed.map(({ cells }) => JSON.stringify(cells)))).toEqual(canonical(folded));
});

test('wide integers and long decimals keep every digit, also inside nested values and in sums', async () => {
  const queries = [
    'SELECT id, wide, money, tiny, nested FROM numbers WHERE flag',
    'SELECT sum(money) AS total FROM numbers',
  ];
  expect(await queryLines(lake, queries)).toEqual([
    [
      '{"id":9007199254740993,"wide":99999999999999999999999999,"money":12345678901234567890.123456789,"tiny":0.00000001,"nested":{"Env":"a","env":0.12345678901234567890123,"list":[1,null,"x"]}}',
    ],
    ['{"total":12345678901234567891.223456789}'],
  ]);
});

test('rows that were delivered in two cuts are in the views once', async () => {
  const counts = ['numbers', "changes WHERE lakemark_table = 'numbers'"].map(
    (from) => `SELECT count(*) AS n FROM ${from}`,
  );
  expect(await deployment({ lake }).rows('numbers')).toHaveLength(5);
  expect(await queryLines(lake, counts)).toEqual([['{"n":3}'], ['{"n":3}']]);
});

test('a name that differs from a column only by case, or cannot be one, is kept in _rescued', async () => {
  const [row] = await queryRows(lake, 'SELECT "Name", _rescued FROM names WHERE _rescued IS NOT NULL');
  expect(row).toMatchObject({ Name: 'b', _rescued: { name: 'c', '': 'd', 'nul\0': 'e' } });
});

test('metadata can be filtered and ordered by, before any row has a tag and whatever type a producer gave it', async () => {
  const lakemark = deployment({
    flags: { defaultTable: 'public.records', tables: { '*': { name: 'public.records' } } },
  });
  const event = (id, op, source) => ({ id, _meta: { op, source: { schema: 'public', table: 'records', ...source } } });
  await lakemark.send([
    event(1, 'c', { snapshot: true }),
    event(2, 'u', { ts_ms: 10 }),
    event(3, 'u', { ts_ms: 9 }),
    event(4, 'd', { ts_ms: 'soon' }),
  ]);
  const ids = [
    "_meta.op = 'd' AND _meta.source.extra.ts_ms->>'$' = 'soon'",
    "_meta.source.tag = 'eu'",
    "_meta.source.table = 'records' AND _meta.source.snapshot = false ORDER BY _meta.source.ts_ms",
  ].map((condition) => `SELECT id FROM public.records WHERE ${condition}`);
  expect(await queryLines(lakemark.lake, ids)).toEqual([['{"id":4}'], [], ['{"id":3}', '{"id":2}', '{"id":4}']]);
});

test('tables whose names clash in DuckDB each get a view', async () => {
  const views = {
    'shop.public.orders': 'shop.public.orders',
    'shop.orders': 'shop.orders',
    Orders: 'Orders',
    orders: 'orders_',
    changes: 'changes',
    'a.b.c.d': 'a__b__c__d',
    'temp.x': 'temp__x',
    'it\'s "*"': '"it\'s ""*"""',
  };
  const lakemark = deployment();
  for (const name of Object.keys(views)) {
    lakemark.flags = { defaultTable: name };
    await lakemark.send([{ name }]);
  }
  const results = await queryLines(
    lakemark.lake,
    Object.values(views).map((view) => `SELECT name FROM ${view}`),
  );
  expect(results.flat().map((line) => JSON.parse(line).name)).toEqual(Object.keys(views));
});

test('a lake without rows has an empty view of all changes', async () => {
  expect(await queryRows(deployment().lake, "SELECT * FROM changes WHERE _meta.op = 'c'")).toEqual([]);
});

test('columnTypes overrides a type, and what does not fit it is rescued', async () => {
  const lakemark = deployment({ flags: { defaultTable: 't' } });
  await lakemark.send([{ at: '2026-01-31T09:00:00+01:00', n: 1.5 }]);
  const rows = await queryRows(lakemark.lake, 'SELECT "at", n, _rescued FROM t', {
    columnTypes: { AT: 'timestamp', n: 'long' },
  });
  expect(rows).toEqual([{ at: '2026-01-31T08:00:00Z', n: null, _rescued: { n: '1.5' } }]);
});

test('printed views rescue, and never round, what was written after they were printed', async () => {
  const lakemark = deployment({
    lake: new FolderStore(join(scratch(), "it's [a] lake*")),
    flags: { defaultTable: 't', primaryKey: ['id'] },
  });
  await lakemark.send([{ id: 1, n: 1, price: 1.5 }]);
  const statements = statementsOf('duckdb', await definitionOf(lakemark.lake, 't'));
  lakemark.flags.compression = 'none';
  await lakemark.send([{ id: 1, n: 2.5, price: 1.25, added: 'x' }]);

  const duckdb = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  await duckdb.run(statements.join(';'));
  const result = await duckdb.runAndReadAll('SELECT n, price, _rescued FROM t___current');
  expect(result.getRows()).toEqual([[null, null, '{"n":"2.5","price":"1.25","added":"x"}']]);
});
