import { expect, test } from 'vitest';
import { parseFlags } from '../../../shared/flags/parse.ts';
import { lakeStatus } from '../../../shared/operations/status/lake.ts';
import { cellsOf, cellsOfState, readCurrent } from '../../compaction/current/read.ts';
import { FORMATS, lakeWith } from '../../compaction/lake.ts';
import { commands } from '../../operations/commands.ts';
import { capture } from '../../state/cases.ts';
import { doubtsOf, queryLines, stateLines } from '../../state/read.ts';
import { columnsOf } from '../../support/events.ts';
import { deployment, record } from '../../support/lake.ts';

const mysql = (table, op, pos, row, key = undefined) =>
  record(
    {
      op,
      [op === 'd' ? 'before' : 'after']: row,
      source: { connector: 'mysql', db: 'shop', table, ts_ms: pos, file: 'binlog.1', pos },
    },
    { key: key && JSON.stringify({ [key]: row[key] }) },
  );
const ddl = (pos, text) => ({
  source: { connector: 'mysql', db: 'shop', table: 'a', ts_ms: pos, file: 'binlog.1', pos },
  databaseName: 'shop',
  ddl: text,
});

/** What `state`, the views on the log, the current table and the views on that all give. */
async function agreed(lake, format, table) {
  const state = cellsOfState(await stateLines(lake.lake, table, lake.flags), false);
  const viewed = async (flags) =>
    cellsOfState((await queryLines(lake.lake, [`FROM ${table}_current`], flags))[0], false);
  expect(await viewed({ ...lake.flags, currentTables: false, tableFormats: [] })).toEqual(state);
  expect(await viewed(lake.flags)).toEqual(state);
  await lake.compact();
  expect(cellsOf((await readCurrent(lake.lake, format, table)).rows)).toEqual(state);
  return state;
}

test.for(FORMATS)(
  'rows from before and after a rename of columns form one column and one key, in %s',
  async (format) => {
    const lake = lakeWith(format, { currentTables: true });
    await lake.send([1, 2, 3].map((id) => mysql('a', 'c', id, { id, note: 'old' }, 'id')));
    await lake.compact();
    await lake.send([
      ddl(4, 'ALTER TABLE a RENAME COLUMN id TO pk, CHANGE note remark text'),
      mysql('a', 'u', 5, { pk: 1, remark: 'new' }, 'pk'),
      mysql('a', 'd', 6, { pk: 2, remark: 'old' }, 'pk'),
    ]);
    await lake.compact();
    expect((await doubtsOf(lake.lake, 'shop.a')).join()).toContain('set tables.shop.a.renameColumns.note=remark');

    lake.flags = { ...lake.flags, renameColumns: { ID: 'pk', note: 'remark' } };
    expect(await agreed(lake, format, 'shop.a')).toEqual(['pk=1 remark=new', 'pk=3 remark=old']);
    expect(await doubtsOf(lake.lake, 'shop.a', lake.flags)).toEqual([]);

    const status = async () => (await lakeStatus(lake.lake, parseFlags(lake.flags), { ofWriters: true })).warnings;
    await lake.compact();
    expect(await status()).toContainEqual(expect.stringMatching(/"note", which is now "remark".*--rebuild/));
    expect(await commands(lake, 'shop.a').verify()).not.toEqual([]);
    expect((await lake.compact({ rebuild: true })).warnings).toEqual([]);
    expect([await status(), await commands(lake, 'shop.a').verify()]).toEqual([[], []]);
    const changes = cellsOf((await lake.tableRows('shop.a')).map(columnsOf));
    expect(changes).toEqual([
      'pk=1 remark=new',
      'pk=1 remark=old',
      'pk=2 remark=old',
      'pk=2 remark=old',
      'pk=3 remark=old',
    ]);
  },
);

test('a row with both names keeps both, and is warned of', async () => {
  const lakemark = deployment({ flags: { renameColumns: { a: 'b' } } });
  expect((await lakemark.send([{ a: 1, b: 2 }])).warnings).toMatchObject([{ code: 'rename_clash' }]);
  expect((await lakemark.rows()).map(columnsOf)).toEqual([{ a: 1, b: 2 }]);
});

test.for([
  ['its new name', 'iceberg', {}, 'shop.b'],
  ['its old name', 'delta', { name: 'shop.a' }, 'shop.a'],
])('a table that was renamed at the source is read as one under %s', async ([, format, rule, table]) => {
  const lake = lakeWith(format, { currentTables: true, primaryKey: ['id'] });
  await lake.send([1, 2, 3].map((id) => mysql('a', 'c', id, { id, n: 1 })));
  await lake.send([
    ddl(5, 'RENAME TABLE a TO b'),
    mysql('b', 'u', 6, { id: 1, n: 2 }),
    mysql('b', 'd', 7, { id: 2, n: 1 }),
  ]);
  await lake.compact();
  const warnings = async () => (await lakeStatus(lake.lake, parseFlags(lake.flags), { exact: true })).warnings;
  expect(await warnings()).toContainEqual(expect.stringContaining('set tables.shop.b.renamedFrom=shop.a'));

  lake.flags = { ...lake.flags, tables: { 'shop.b': { renamedFrom: ['shop.a'], ...rule } } };
  await lake.send([mysql('a', 'c', 4, { id: 4, n: 1 })]);
  expect(await agreed(lake, format, table)).toEqual(['id=1 n=2', 'id=3 n=1', 'id=4 n=1']);
  expect(await lake.tableRows(table)).toHaveLength(6);
  expect((await warnings()).filter((warning) => warning.includes(` ${table} `))).toEqual([]);

  await lake.send([mysql('b', 't', 8, null), mysql('b', 'c', 9, { id: 5, n: 1 })]);
  expect(await agreed(lake, format, table)).toEqual(['id=5 n=1']);
});

test("real MySQL's renamed key column gives the database's rows", async () => {
  const { records, tables } = capture('mysql-key-renamed');
  const lakemark = deployment();
  await lakemark.send(records);
  const [[table, rows]] = Object.entries(tables);
  const flags = { renameColumns: { id: 'pid' } };
  expect(cellsOfState(await stateLines(lakemark.lake, table, flags), false)).toEqual(cellsOf(rows));
  expect(await doubtsOf(lakemark.lake, table, flags)).toEqual([]);
});

test('a renamed table keeps the rules for its old name', async () => {
  const tables = { 'shop.b': { renamedFrom: ['shop.a'] }, 'shop.a': { excludeColumns: ['card'] } };
  const lakemark = deployment({ flags: { tables } });
  await lakemark.send(['a', 'b'].map((table, id) => mysql(table, 'c', id, { id, card: 1 })));
  expect((await lakemark.rows('shop.b')).map(columnsOf)).toEqual([{ id: 0 }, { id: 1 }]);
  expect((await lakeStatus(lakemark.lake, parseFlags({ tables }), { exact: true })).warnings).toEqual([]);
});
