// What a source has done, or left undone, without an event that says so.
import { expect, test } from 'vitest';
import { NOW, record } from '../support/lake.ts';
import { commands } from './commands.ts';
import { AGAIN, ANN, BO, backfill, change, lakeWith, only } from './warned.ts';

const FIRST = [change('c', 1, ANN), change('c', 2, BO)];

test('a column that PostgreSQL has dropped is warned of, until it is redacted', async () => {
  const { lakemark, warnings, set } = await lakeWith([...FIRST, change('u', 3, { id: 1, name: 'Ann' })]);
  expect(await warnings()).toEqual(only(/no longer have the column shop, which is still in 1 row\./));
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

const mysql = (pos) => ({ connector: 'mysql', file: 'b.1', pos, lsn: undefined, server_id: 1 });
const inMysql = (op, pos, row) => change(op, pos, row, mysql(pos));
const ddl = (pos, statement) => ({ source: inMysql('c', pos, {}).source, ddl: `ALTER TABLE t ${statement}` });

test.for(['excludeColumns', 'hashColumns'])(
  'a column of %s that is renamed is said to be in the clear, with or without DDL, though its rows are sent again',
  async (rule) => {
    const nick = { id: 1, shop: 7, nick: 'Ann' };
    for (const announced of [[], [ddl(2, 'RENAME COLUMN name TO nick')]]) {
      const events = [inMysql('c', 1, ANN), ...announced, inMysql('u', 3, nick)];
      const { lakemark, warnings, set } = await lakeWith(events, { [rule]: ['name'] });
      expect(await warnings()).toContainEqual(expect.stringMatching(/nick took the place of the hidden name/));
      set('tables.t.renameColumns.name=nick');
      await commands(lakemark, 't').redact();
      expect(await warnings()).toEqual([]);
    }
  },
);

test('of a rename and its reversal, only the second is to be followed', async () => {
  const [there, back] = [ddl(2, 'RENAME COLUMN name TO nick'), ddl(4, 'RENAME COLUMN nick TO name')];
  const events = [inMysql('c', 1, ANN), there, inMysql('c', 3, { id: 2, shop: 7, nick: 'Bo' }), back];
  const { warnings, set, state } = await lakeWith(events);
  expect(await warnings()).toEqual(only(/renameColumns.nick=name"/));
  set('tables.t.renameColumns.nick=name');
  expect([await warnings(), await state()]).toEqual([[], [ANN, BO]]);
});

test.for([[['nick']], [['nick', 'alias']]])(
  'a name that comes back after the flags have followed %s is asked about, and its cure keeps the column hidden',
  async ([names]) => {
    const way = ['name', ...names, 'name'];
    const events = way.slice(1).map((name, at) => ddl(at + 2, `RENAME COLUMN ${way[at]} TO ${name}`));
    const { lakemark, warnings, set, state } = await lakeWith([inMysql('c', 1, ANN), ...events.slice(0, -1)], {
      hashColumns: [names.at(-1)],
      tables: { t: { renameColumns: Object.fromEntries(way.slice(0, -2).map((old) => [old, names.at(-1)])) } },
    });
    expect(await warnings()).toEqual([]);
    await lakemark.send([events.at(-1), inMysql('c', 9, BO)]);
    const found = await warnings();
    expect(found).toEqual(only(`its name name back, and renameColumns still makes that ${names.at(-1)}`));
    set(.../"lakemark flags set ([^"]+)"/.exec(found[0])[1].split(' '));
    await lakemark.send([inMysql('u', 10, AGAIN)]);
    const hashed = { shop: 7, name: expect.stringMatching(/^[0-9a-f]{64}$/) };
    expect([await warnings(), await state()]).toEqual([[], [1, 2].map((id) => ({ id, ...hashed }))]);
  },
);

test('a flag that keeps the old name of a renamed column is not asked about', async () => {
  const events = [inMysql('c', 1, ANN), ddl(2, 'RENAME COLUMN name TO nick')];
  expect(await (await lakeWith(events, { renameColumns: { nick: 'name' } })).warnings()).toEqual([]);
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
