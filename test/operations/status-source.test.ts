// What a source has done, or left undone, without an event that says so.
import { expect, test } from 'vitest';
import { commands } from './commands.ts';
import { AGAIN, ANN, BO, backfill, change, lakeWith, only } from './warned.ts';

const FIRST = [change('c', 1, ANN), change('c', 2, BO)];

test('a column that PostgreSQL has dropped is warned of, until it is redacted', async () => {
  const { lakemark, warnings, set } = await lakeWith([...FIRST, change('u', 3, { id: 1, name: 'Ann' })]);
  expect(await warnings()).toEqual(only(/no longer sends the column shop, which is still in 1 row\./));
  set('excludeColumns=shop');
  await commands(lakemark, 't').redact();
  set('excludeColumns=[]');
  expect(await warnings()).toEqual([]);
});

test('a column that it has added with a default is warned of, until the older rows have come again', async () => {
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
