// What a source has done, or left undone, without an event that says so.
import { expect, test } from 'vitest';
import { NOW, record } from '../support/lake.ts';
import { commands } from './commands.ts';
import { AGAIN, ANN, BO, backfill, change, ddl, inMysql, lakeWith, only } from './warned.ts';

const FIRST = [change('c', 1, ANN), change('c', 2, BO)];

test('a column that PostgreSQL has dropped is warned of, until it is redacted', async () => {
  const { lakemark, warnings, set } = await lakeWith([...FIRST, change('u', 3, { id: 1, name: 'Ann' })]);
  expect(await warnings()).toEqual(only(/no longer have the column shop, which is still in 1 row\./));
  set('excludeColumns=shop');
  await commands(lakemark, 't').redact();
  set('excludeColumns=[]');
  expect(await warnings()).toEqual([]);
});

test('redact does not doubt the name of a column that ingest or an earlier run has removed', async () => {
  const { lakemark, set } = await lakeWith([{ id: 1, shop: 7, name: 'Ann' }], { defaultTable: 't' });
  const unmatched = async () => (await commands(lakemark, 't').redact()).unmatched;
  set('excludeColumns=shop');
  expect([await unmatched(), await unmatched()]).toEqual([[], []]);
  const ruled = await lakeWith(FIRST, { excludeColumns: ['name', 'nmae'] });
  expect((await commands(ruled.lakemark, 't').redact()).unmatched).toEqual(['nmae']);
});

test('a column that PostgreSQL has added and dropped again is warned of', async () => {
  const { warnings } = await lakeWith([...FIRST, change('u', 3, { ...ANN, tier: 'free' }), change('u', 4, BO)]);
  expect(await warnings()).toEqual(only(/no longer have the column tier, which is still in 1 row\./));
});

test('a column that PostgreSQL has added with a default is warned of, until the older rows have come again', async () => {
  const { lakemark, warnings } = await lakeWith([...FIRST, change('u', 3, { ...ANN, tier: 'free' })]);
  expect(await warnings()).toEqual(only(/tier is new and has never been null.*missing from 1 row\./));
  await lakemark.send([
    change('r', null, { ...BO, tier: 'free' }, { snapshot: 'incremental', ts_ms: Date.now(), sequence: '["3","3"]' }),
  ]);
  expect(await warnings()).toEqual([]);
});

test.for([
  ['a new column has been null', [{ ...ANN, tier: null }]],
  ['columns come and go', [{ ...ANN, tier: 'free' }, ANN]],
])('nothing is said where %s', async ([, rows]) => {
  const { warnings } = await lakeWith([...FIRST, ...rows.map((row, at) => change('u', 3 + at, row))]);
  expect(await warnings()).toEqual([]);
});

test("a column that is no longer computed is not taken for one of the source's", async () => {
  const { lakemark, warnings, set } = await lakeWith(FIRST, { computedColumns: { n: 'row.id' } });
  set('computedColumns={}');
  await lakemark.send([change('u', 3, AGAIN)]);
  expect(await warnings()).toEqual(only(/n is no longer computed/));
});

test('a current table whose stream began late is warned of, until it has had a backfill', async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, BO), change('u', 2, BO)], {
    tableFormats: ['delta'],
    currentTables: true,
  });
  const late = async () => (await warnings()).filter((warning) => warning.includes('has had no snapshot'));
  await lakemark.send([
    { ...change('u', 3, { ...BO, id: 9 }), before: BO },
    change('d', 4, { id: 9 }),
    change('d', 4, { id: 8 }),
  ]);
  expect(await late()).toEqual([]);
  await lakemark.send([change('u', 5, AGAIN)]);
  expect(await late()).toHaveLength(1);
  await backfill(lakemark, '1,7,Ann', { asSnapshot: true });
  expect(await late()).toEqual([]);
});

test('a column that was excluded for a while is not taken for a dropped one', async () => {
  const { lakemark, warnings, set } = await lakeWith(FIRST);
  set('excludeColumns=name');
  await lakemark.send([change('u', 3, AGAIN)]);
  set('excludeColumns=[]');
  expect(await warnings()).toEqual(only(/name was left out under earlier flags/));
});

test('nor is one that only the table of another tag has', async () => {
  const { lakemark, warnings, set } = await lakeWith(FIRST, { sourceTag: 'us' });
  set('sourceTag=eu');
  await lakemark.send([change('c', 3, { id: 3, name: 'Cy' })]);
  expect(await warnings()).toEqual([]);
});

test('a column that only rows older than the sample have is warned of, until a reload', async () => {
  const { lakemark, warnings, reload } = await lakeWith(FIRST);
  const later = (op, lsn) => record(change(op, lsn, { id: 1, name: 'Ann' }), { time: NOW - 1000 + lsn });
  for (let lsn = 3; lsn < 210; lsn++) await lakemark.send([later('u', lsn)]);
  expect(await warnings()).toEqual(only(/the column shop, which is still in older rows/));
  await reload();
  await lakemark.send([later('r', 300)]);
  expect(await warnings()).toEqual([]);
});

test('an update of a row that was erased is no sign of a missing snapshot', async () => {
  const { lakemark, warnings } = await lakeWith(FIRST, { tableFormats: ['delta'], currentTables: true });
  await commands(lakemark, 't').erase({ keys: [{ id: 1 }] });
  await lakemark.send([change('u', 3, AGAIN, { ts_ms: NOW + 60_000 })], { time: NOW + 60_000 });
  expect(await lakemark.rows()).toHaveLength(2);
  expect((await warnings()).filter((warning) => warning.includes('has had no snapshot'))).toEqual([]);
});

test.for(['MODIFY shop decimal(9,0)', 'DROP COLUMN shop', 'DROP PARTITION p'])(
  '%s is warned of until it is dismissed, and again when it comes again',
  async (statement) => {
    const { lakemark, warnings, dismiss } = await lakeWith([inMysql('c', 1, ANN), ddl(2, statement)]);
    await dismiss(/The state has 1 row from before then/);
    await lakemark.send([ddl(3, statement)]);
    expect(await warnings()).toHaveLength(1);
  },
);

test('a column that was given another type hides neither a missing snapshot nor an old name in a backfill', async () => {
  const events = [ddl(1, 'MODIFY shop decimal(9,0)'), inMysql('u', 2, { id: 1, shop: 7, nick: 'Ann' })];
  const { lakemark, warnings } = await lakeWith(events, { tableFormats: ['delta'], currentTables: true });
  expect(await warnings()).toContainEqual(expect.stringMatching(/has had no snapshot/));
  await backfill(lakemark, '2,7,Bo');
  expect(await warnings()).toContainEqual(expect.stringMatching(/has name where the source has nick/));
});

test('DDL of another column hides neither a missing snapshot nor a backfill with an old name', async () => {
  const added = ddl(1, 'ADD COLUMN shop int NOT NULL DEFAULT 7');
  const current = { currentTables: true, tableFormats: ['delta'] };
  const unseen = await lakeWith([added, inMysql('u', 2, ANN)], current);
  expect(await unseen.warnings()).toContainEqual(expect.stringMatching(/has had no snapshot/));
  const { lakemark, warnings } = await lakeWith([added, inMysql('c', 2, { id: 1, shop: 7, nick: 'Ann' })]);
  await backfill(lakemark, '2,7,Bo');
  expect(await warnings()).toContainEqual(expect.stringMatching(/a backfill has name where the source has nick/));
});
