// Columns and tables that the source renames without DDL.
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { applySettings } from '../../shared/flags/settings.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { lakeWith as compactedLake } from '../compaction/lake.ts';
import { NOW } from '../support/lake.ts';
import { commands, holders } from './commands.ts';
import { AGAIN, ANN, BO, change, inU, lakeWith, only } from './warned.ts';

test('a rename without DDL is warned of, until the flags follow it', async () => {
  const { warnings, set } = await lakeWith([change('c', 1, ANN), change('c', 2, { id: 2, store: 7, name: 'Bo' })]);
  expect(await warnings()).toEqual(only(/still in 1 row\..*"lakemark flags set tables.t.renameColumns.shop=store"/));
  set('tables.t.renameColumns.shop=store');
  expect(await warnings()).toEqual([]);
});

test.for([
  ['id', '1 delete and 1 row'],
  ['no', '2 rows'],
])('when the key column is renamed, primaryKey=%s is not blamed', async ([key, lost]) => {
  const renamed = [change('u', 3, { no: 1, shop: 8, name: 'Ann' }), change('d', 4, { no: 2 })];
  const { warnings, set } = await lakeWith([change('c', 1, ANN), change('c', 2, BO), ...renamed]);
  set(`primaryKey=${key}`);
  expect(await warnings()).toEqual(only(`no took the place of id, so ${lost} could not.*t.renameColumns.id=no"`));
  set('tables.t.renameColumns.id=no');
  expect(await warnings()).toEqual([]);
});

test('a table that was renamed without DDL is warned of, until the flags follow it', async () => {
  const { warnings, set } = await lakeWith([
    change('c', 1, ANN),
    change('c', 2, BO),
    inU('d', 3, { id: 2 }),
    inU('c', 4, { ...BO, id: 3 }),
  ]);
  expect(await warnings()).toEqual(only(/^u began when t ended.*"lakemark flags set tables.u.renamedFrom=t"/));
  set('tables.u.renamedFrom=t');
  expect(await warnings()).toEqual([]);
});

test("an earlier name's current table is warned of, and stays away once it is deleted", async () => {
  const lakemark = compactedLake('iceberg', { primaryKey: ['id'], currentTables: true });
  const warnings = async () =>
    (await lakeStatus(lakemark.lake, parseFlags(lakemark.flags), { ofWriters: true })).warnings;
  await lakemark.send([change('c', 1, ANN), inU('u', 2, AGAIN)]);
  await lakemark.compact();
  lakemark.flags = applySettings(lakemark.flags, ['tables.u.renamedFrom=t']);
  await lakemark.compact();
  expect(await warnings()).toEqual(
    only(/t \(iceberg\) stands still.*earlier name of u.*delete tables.iceberg.current.t/),
  );
  await lakemark.lake.delete(await lakemark.keys('tables/iceberg/current/t/'));
  await lakemark.compact();
  expect([await warnings(), await lakemark.keys('tables/iceberg/current/t/')]).toEqual([[], []]);
});

test.for([
  ['the next partition', [inU('c', 2, BO), inU('u', 3, BO)]],
  ['a table that had no snapshot', [inU('u', 2, BO)]],
  ['a table of another database', [change('u', 2, AGAIN, { db: 'other', table: 'u' })]],
  ['a copy', [inU('r', 2, ANN), inU('u', 3, AGAIN)]],
  ['a table that changes beside it', [inU('u', 2, ANN), change('u', 3, AGAIN)]],
  ['a table with other columns', [inU('u', 2, { id: 1, total: 5 })]],
])('%s is not taken for a new name', async ([, events]) => {
  expect(await (await lakeWith([change('c', 1, ANN), ...events])).warnings()).toEqual([]);
});

test.for([
  ['one column is dropped and another added', [ANN, { id: 2, name: 'Bo', city: 'Oslo' }]],
  ['every row has been sent again', [ANN, { id: 1, store: 7, name: 'Ann' }]],
  ['two columns take turns', [1, 2, 3, 4, 5, 6].map((id) => ({ id, [id % 2 ? 'card' : 'iban']: 'x' }))],
])('no rename is seen where %s', async ([, rows]) => {
  const { warnings } = await lakeWith(rows.map((row, at) => change('u', at + 1, row)));
  expect((await warnings()).filter((warning) => warning.includes('took the place'))).toEqual([]);
});

test('an excluded column that the source renames is warned of, until it is hidden again', async () => {
  const events = [change('c', 1, ANN), change('c', 2, { id: 2, shop: 7, nick: 'Bo' })];
  const { lakemark, warnings, set } = await lakeWith(events, { excludeColumns: ['name'] });
  expect(await warnings()).toEqual(only(/nick took the place of the hidden name.*renameColumns.name=nick"/));
  set('tables.t.renameColumns.name=nick');
  await commands(lakemark, 't').redact();
  expect([await warnings(), await holders(lakemark.lake, ['"Bo"'])]).toEqual([[], []]);
});

test('a column that is added after an excluded one is no rename', async () => {
  const events = [change('c', 1, ANN), change('c', 2, { ...BO, city: 'Oslo' })];
  expect(await (await lakeWith(events, { excludeColumns: ['name'] })).warnings()).toEqual(only(/city is new/));
});

test.for([
  ['has a snapshot of its own', [inU('r', 2, BO), inU('u', 3, ANN)], {}],
  ['is filtered', [inU('c', 2, ANN), inU('u', 3, AGAIN)], { tables: { u: { where: "row.name != 'Ann'" } } }],
  ['is a route', [change('u', 2, AGAIN)], { routeTo: "row.name == 'Ann' ? 'a' : 'b'" }],
])('a table that lacks a create is not taken for a new name if it %s', async ([, events, flags]) => {
  expect(await (await lakeWith([change('c', 1, ANN), ...events], flags)).warnings()).toEqual([]);
});

test('a table whose creates have expired is not taken for a new name', async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, ANN), inU('c', 2, ANN), inU('u', 3, AGAIN)]);
  expect((await commands(lakemark, 'u').expire(NOW)).rows).toBe(1);
  expect(await warnings()).toEqual([]);
});

test('rows that have no note of their excluded column are compared without it', async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, ANN)], { excludeColumns: ['shop'] });
  await lakemark.lake.delete(await lakemark.keys('log/t/_notes/'));
  await lakemark.send([change('c', 2, { id: 2, shop: 7, nick: 'Bo' })]);
  expect(await warnings()).toEqual(only(/renameColumns.name=nick"/));
});

test('an excluded column that was dropped can be dismissed', async () => {
  const events = [change('c', 1, ANN), change('c', 2, { id: 2, shop: 7, city: 'Oslo' })];
  const { dismiss } = await lakeWith(events, { excludeColumns: ['name'] });
  await dismiss(/city took the place of the hidden name/);
});
