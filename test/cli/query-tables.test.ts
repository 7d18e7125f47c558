import { describe, expect, onTestFinished, test } from 'vitest';
import { withViews } from '../../cli/duckdb/session.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { listTables } from '../../shared/log/read.ts';
import { change } from '../compaction/current/events.ts';
import { limitTo, TINY } from '../compaction/current/read.ts';
import { intercepted, isWrite, lakeWith, VARIANT } from '../compaction/lake.ts';
import { queryLines } from '../state/read.ts';
import { deployment } from '../support/lake.ts';
import { parseByValue } from '../tables/values.ts';

const row = (id, n) => ({ id, n, doc: { a: [n] }, never: null });

async function loadedBy(lake, flags, sql) {
  return withViews({ lake, flags: parseFlags(flags), tables: await listTables(lake) }, { sql }, async ({ loaded }) =>
    Promise.all(
      loaded.map(async ({ table, definition, warnings }) => ({
        table,
        readLog: definition !== undefined,
        warnings: await warnings(),
      })),
    ),
  );
}

describe.each([
  ['iceberg', {}],
  ['delta', { ...VARIANT, keepDeletedRows: true, historyMode: true }],
])('%s with %j', (format, more) => {
  /** With dead rows, and with changes that compaction has not seen. */
  async function behind(tail) {
    onTestFinished(limitTo(TINY));
    const lake = lakeWith(format, { currentTables: true, primaryKey: ['id'], ...more });
    await lake.tick([0, 1, 2, 3, 4, 5].map((id) => change('c', row(id, 0), 1)));
    await lake.tick([change('u', row(0, 1), 2), change('d', { id: 1 }, 3)]);
    await lake.send(tail, { time: lake.clock.time });
    return lake;
  }

  test.each([
    ['updates and deletes', [change('u', row(2, 7), 4), change('d', { id: 3 }, 5), change('c', row(1, 9), 2)]],
    [
      'a wider number, a new column and a misfit',
      [change('u', { ...row(2, 0.5), late: true }, 4), change('u', row(3, 'x'), 5)],
    ],
    ['a delete that has only the key', [change('d', { id: 3 }, 5)]],
    ['a truncate', [change('t', null, 4), change('c', row(8, 1), 5)]],
  ])('the tables, with a tail of %s, give the columns and rows that the log gives', async (_, tail) => {
    const lake = await behind(tail);
    const views = ['changes', 'changes_current', ...(more.keepDeletedRows ? ['changes_with_deleted'] : [])];
    const queries = views.flatMap((view) => [
      `SELECT column_name, column_type FROM (DESCRIBE ${view}) ORDER BY 1`,
      `SELECT * FROM ${view} ORDER BY id, _meta.position`,
    ]);
    const readOnly = intercepted(lake.lake, (method, _, call) =>
      isWrite(method) ? Promise.reject(new Error('A query wrote')) : call(),
    );
    expect(await loadedBy(readOnly, lake.flags, queries.join(';'))).toMatchObject([{ readLog: false }]);
    const fromTables = await queryLines(readOnly, queries, lake.flags);

    await lake.compact();
    const fromLog = await queryLines(lake.lake, queries, lake.flags, Date.now());
    expect(fromTables.map((lines) => lines.map(parseByValue))).toEqual(fromLog.map((lines) => lines.map(parseByValue)));
  });

  test('under another key the log is read, and a table still gives the warnings of state', async () => {
    const lake = await behind([change('u', row(0, 5), 1, Date.parse('2026-01-01'))]);
    const sql = 'FROM changes_current';
    expect(await loadedBy(lake.lake, { ...lake.flags, primaryKey: ['n'] }, sql)).toMatchObject([{ readLog: true }]);
    expect(await loadedBy(lake.lake, lake.flags, sql)).toMatchObject([
      { readLog: false, warnings: [expect.stringContaining('resync')] },
    ]);
  });
});

test.each([
  ['SELECT count(*) AS changes FROM shop.orders', ['shop.orders']],
  ["SELECT 'items' AS orders FROM items_current -- shop.orders", ['items']],
  ['WITH changes AS (FROM items), orders AS (FROM changes) FROM orders', ['items']],
  ['WITH items AS (FROM items) FROM items', ['items']],
  ['FROM eu.orders JOIN (FROM ITEMS_history) USING (id)', ['eu.orders', 'items']],
  ['FROM shop.orders_history', ['shop.orders_history']],
  ["COPY (FROM items) TO 'items.csv'", ['items']],
  ['FROM changes', ['eu.orders', 'items', 'shop.orders', 'shop.orders_history']],
])('%s opens %j', async (sql, tables) => {
  const lakemark = deployment();
  for (const defaultTable of ['shop.orders', 'eu.orders', 'items', 'shop.orders_history']) {
    lakemark.flags = { defaultTable, primaryKey: ['id'] };
    await lakemark.send([{ id: 1 }]);
  }
  expect((await loadedBy(lakemark.lake, {}, sql)).map(({ table }) => table)).toEqual(tables);
});

test('a change table that has a column under its old name is not read in place of the log', async () => {
  const lake = lakeWith('delta', { sourceTypes: true, primaryKey: ['id'] });
  await lake.tick([change('c', { id: 1, note: 'a' }, 1), change('c', { id: 2, remark: 'b' }, 2)]);
  const flags = { ...lake.flags, renameColumns: { note: 'remark' } };
  const sql = 'SELECT remark FROM changes';
  expect(await loadedBy(lake.lake, lake.flags, sql)).toMatchObject([{ readLog: false }]);
  expect(await loadedBy(lake.lake, flags, sql)).toMatchObject([{ readLog: true }]);
});
