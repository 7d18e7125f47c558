import { describe, expect, test } from 'vitest';
import { parseFlags } from '../../../shared/flags/parse.ts';
import { listTables } from '../../../shared/log/read.ts';
import { writeTruncate } from '../../../shared/operations/resync.ts';
import { openLog } from '../../../shared/state/table-log.ts';
import { eventsOf } from '../../state/cases.ts';
import { doubtsOf, queryRows, stateLines } from '../../state/read.ts';
import { columnsOf, debezium, estuary } from '../../support/events.ts';
import { deployment, PUBLISHED, record, rowsFor } from '../../support/lake.ts';

const ORDERS = 'shop.public.orders';
const TOAST = '__debezium_unavailable_value';
const primaryKey = ['id'];

async function live({ lake, flags }, table = ORDERS) {
  const rows = (await stateLines(lake, table, flags)).map((line) => JSON.parse(line));
  return rows.flatMap(({ __artie_delete, ...row }) => (__artie_delete ? [] : row));
}

const reasons = async (lakemark) => (await lakemark.quarantine()).map(({ code, reason }) => `${code}: ${reason}`);
const formatOf = async ({ lake }) => JSON.parse(await lake.get('lakemark.json')).formatVersion;

test("a skipped table's events are counted, and leave nothing in the lake", async () => {
  const lakemark = deployment({ flags: { tables: { '*.orders': { skip: true } } } });
  const ddl = {
    source: { connector: 'mysql', db: 'shop', table: 'orders' },
    ddl: 'ALTER TABLE orders DROP a',
    databaseName: 'shop',
  };
  const summary = await lakemark.send([debezium('c', 1, null, { id: 1 }), ddl, { id: 2 }]);
  expect(summary).toMatchObject({ read: 3, written: 1, skippedByReason: { table_skipped: 1, schema_change: 1 } });
  expect(await listTables(lakemark.lake)).toEqual(['changes']);
});

describe('where', () => {
  const flags = { primaryKey, where: "row.region == 'eu'" };

  test('no value of a row that fails it reaches the lake, and an insert leaves nothing', async () => {
    const lakemark = deployment({ flags });
    const row = { id: 1, region: 'secret', n: 'secret' };
    const quoting = { query: 'secret' };
    const events = [
      debezium('c', 1, null, row),
      debezium('u', 2, row, row, quoting),
      debezium('d', 3, row, null, quoting),
    ];
    expect(await lakemark.send(events)).toMatchObject({ written: 2, skippedByReason: { filtered: 1 } });
    expect((await lakemark.lines()).join()).not.toContain('secret');
  });

  test('after a change of the flag, a row follows the new one at its next change', async () => {
    const lakemark = deployment({ flags: { primaryKey } });
    const [one, two] = [1, 2].map((id) => ({ id, region: 'us', n: 1 }));
    await lakemark.send([debezium('c', 1, null, one), debezium('c', 2, null, two)]);
    lakemark.flags = flags;
    await lakemark.send([debezium('u', 3, one, { ...one, n: 2 }), debezium('d', 4, two, null)]);
    expect(await live(lakemark)).toEqual([]);
  });

  test('it guards the computed columns', async () => {
    const guarded = { where: 'row.n != null', computedColumns: { half: 'row.n / 2' } };
    expect((await rowsFor([{ n: null }, { n: 4 }], guarded)).map(columnsOf)).toEqual([{ n: 4, half: 2 }]);
  });

  test('an update that leaves its column out changes only a row that is there, in a lake that release 1 refuses', async () => {
    const lakemark = deployment({ flags });
    await lakemark.send([debezium('c', 1, null, { id: 1, region: 'eu', n: 1 })]);
    expect(await formatOf(lakemark)).toBe(1);
    await lakemark.send([1, 2].map((id) => debezium('u', 1 + id, null, { id, region: TOAST, n: 2 })));
    expect(await live(lakemark)).toEqual([{ id: 1, region: 'eu', n: 2 }]);
    expect([await doubtsOf(lakemark.lake, ORDERS), await formatOf(lakemark)]).toEqual([[], 2]);
  });

  test('a row that enters without a value gets it from its earlier image, or else is warned of', async () => {
    const lakemark = deployment({ flags });
    await lakemark.send([
      debezium('c', 1, null, { id: 1, region: 'eu', doc: 'a' }),
      debezium('u', 2, { id: 2, region: 'us', doc: 'b' }, { id: 2, region: 'eu', doc: TOAST }),
      debezium('u', 3, null, { id: 1, region: 'eu', doc: TOAST }),
    ]);
    expect((await live(lakemark)).map(({ doc }) => doc)).toEqual(['a', 'b']);
    expect(await doubtsOf(lakemark.lake, ORDERS)).toEqual([]);
    await lakemark.send([debezium('u', 4, null, { id: 3, region: 'eu', doc: TOAST })]);
    expect(await doubtsOf(lakemark.lake, ORDERS)).toEqual([expect.stringContaining('1 row came in by an update')]);
  });

  test('an update that has only some of its columns is refused, unless those decide', async () => {
    const lakemark = deployment({ flags: { primaryKey, where: "has(row.doc) && row.region == 'eu'" } });
    await lakemark.send(['us', 'eu'].map((region, at) => debezium('u', at, null, { id: at, region, doc: TOAST })));
    expect(await reasons(lakemark)).toEqual([expect.stringMatching(/^incomplete_event: where needs "doc"/)]);
    expect((await lakemark.rows()).map(({ _meta }) => _meta.op)).toEqual(['d']);
  });

  test('without a key an update that fails it waits in the quarantine, and plain rows are warned of once there is one', async () => {
    const lakemark = deployment({ flags: { where: flags.where } });
    await lakemark.send([
      debezium('u', 1, null, { id: 1, region: 'us' }),
      { id: 1, region: 'eu' },
      { id: 1, region: 'us' },
    ]);
    expect(await reasons(lakemark)).toEqual([expect.stringContaining('Set primaryKey')]);
    expect(await doubtsOf(lakemark.lake, 'changes')).toEqual([]);
    expect(await doubtsOf(lakemark.lake, 'changes', flags)).toContainEqual(expect.stringContaining('no key was known'));
    await writeTruncate(lakemark.lake, { name: 'changes', flags: parseFlags({ ...flags, epoch: 1 }) }, PUBLISHED);
    expect(await doubtsOf(lakemark.lake, 'changes', flags)).toEqual([]);
  });

  test.for(['a', 'b'])('a shift of keys is followed when the row %s is filtered out', async (out) => {
    const [whole, filtered] = [{ primaryKey }, { primaryKey, where: `row.v != '${out}'` }].map((each) =>
      deployment({ flags: { ...each, tables: { '*': { name: 't' } } } }),
    );
    for (const lakemark of [whole, filtered]) await lakemark.send(eventsOf('shifted-keys'));
    const expected = (await live(whole, 't')).filter(({ v }) => v !== out);
    expect(expected.length).toBeGreaterThan(0);
    expect(await live(filtered, 't')).toEqual(expected);
    expect(await queryRows(filtered.lake, 'SELECT id, v FROM t_current ORDER BY id', filtered.flags)).toEqual(expected);
  });
});

describe('computedColumns', () => {
  test('one that is part of the key is on deletes and earlier images too', async () => {
    const lakemark = deployment({ flags: { primaryKey: ['pk'], computedColumns: { pk: 'row.email.lowerAscii()' } } });
    const [ann, bob, eve] = ['Ann', 'Bob', 'Eve'].map((email) => ({ email }));
    await lakemark.send([
      estuary('c', 1, ann),
      estuary('c', 2, bob),
      estuary('u', 3, eve, { before: ann }),
      estuary('d', 4, bob),
      estuary('d', 5, { other: 1 }),
    ]);
    expect(await live(lakemark, 'public.orders')).toEqual([{ email: 'Eve', pk: 'eve' }]);
    expect(await reasons(lakemark)).toEqual([expect.stringContaining('computedColumns.pk is part of the key')]);
  });

  test("one that takes a column's place does so in earlier images and deletes, and a bare delete stays bare", async () => {
    const row = { id: 1, email: 'a@x.org' };
    const rows = await rowsFor(
      [debezium('u', 1, row, row), debezium('d', 2, row, null), debezium('d', 3, { id: 2, email: '' }, null)],
      { primaryKey, computedColumns: { EMAIL: "row.email.split('@')[1]", one: '1' } },
    );
    expect(JSON.stringify(rows)).not.toContain('a@');
    expect(rows.map(columnsOf)).toEqual([
      { id: 1, email: 'x.org', one: 1 },
      { id: 1, email: 'x.org', one: 1 },
      { id: 2 },
    ]);
  });

  test('one may read a hidden column, and be hidden itself', async () => {
    const flags = { computedColumns: { year: 'row.born / 10000', copy: 'row.born' }, excludeColumns: ['born', 'copy'] };
    expect((await rowsFor([{ born: 19800101 }], flags)).map(columnsOf)).toEqual([{ year: 1980 }]);
  });

  test('under nullMeansUnchanged one keeps its value with the column that it is made of', async () => {
    const computedColumns = { long: 'size(row.doc) > 2 ? dyn(true) : null' };
    const lakemark = deployment({ flags: { primaryKey, computedColumns, nullMeansUnchanged: ['doc', 'long'] } });
    await lakemark.send([
      debezium('c', 1, null, { id: 1, n: 1, doc: 'abc' }),
      debezium('u', 2, null, { id: 1, n: 2, doc: null }),
    ]);
    expect(await live(lakemark)).toEqual([{ id: 1, n: 2, doc: 'abc', long: true }]);
    await lakemark.send([debezium('u', 3, null, { id: 1, n: 3, doc: 'a' })]);
    expect(await reasons(lakemark)).toEqual([expect.stringContaining('"long" came out null in an update')]);
  });

  test('those of several rules add up', async () => {
    const flags = { computedColumns: { a: '1', b: '1' }, tables: { changes: { computedColumns: { b: '2' } } } };
    expect((await rowsFor([{}], flags)).map(columnsOf)).toEqual([{ a: 1, b: 2 }]);
  });
});

describe('routeTo', () => {
  const open = { primaryKey, routeTo: "'orders_' + row.region" };
  const [eu, us] = ['eu', 'us'].map((region) => ({ id: 1, region, n: 1 }));

  test('with before images, only the tables that a row enters and leaves are written to', async () => {
    const lakemark = deployment({ flags: open });
    await lakemark.send([debezium('c', 1, null, eu), debezium('u', 2, eu, us), debezium('u', 3, us, { ...us, n: 2 })]);
    expect(lakemark.summary().tables).toEqual({ orders_eu: 2, orders_us: 2 });
    expect([await live(lakemark, 'orders_eu'), await live(lakemark, 'orders_us')]).toEqual([[], [{ ...us, n: 2 }]]);
  });

  test('without them it says what is lacking, unless the route is made of the key', async () => {
    const events = [
      debezium('u', 1, null, us),
      record(debezium('d', 2, { ...us, region: '', n: 0 }, null), { key: '{"id":1}' }),
    ];
    const lakemark = deployment({ flags: open });
    await lakemark.send([...events, debezium('t', 3, null, null)]);
    expect(await reasons(lakemark)).toEqual([
      expect.stringContaining('this update has no before image with "region"'),
      expect.stringContaining('this delete has no before image with "region"'),
      expect.stringContaining('a truncate cannot empty them'),
    ]);
    lakemark.flags = { primaryKey, routeTo: "'orders_' + string(row.id % 2)" };
    expect(await lakemark.send(events)).toMatchObject({ quarantined: 0, tables: { orders_1: 2 } });
  });

  test.for([
    "row.region == 'eu' ? 'orders_eu' : 'orders_us'",
    "'orders_' + (row.region == 'eu' ? 'eu' : 'us')",
    "{'eu': 'orders_eu', 'us': 'orders_us'}[row.region]",
    "{'eu': meta.source.table + '_eu'}[?row.region].orValue('orders_us')",
  ])('%s lists its tables, and so needs no before image', async (routeTo) => {
    const lakemark = deployment({ flags: { primaryKey, routeTo } });
    await lakemark.send([debezium('c', 1, null, eu), debezium('u', 2, null, us)]);
    expect([await live(lakemark, 'orders_eu'), await live(lakemark, 'orders_us')]).toEqual([[], [us]]);
    // PostgreSQL's delete shows the column's default.
    await lakemark.send([debezium('d', 3, eu, null)]);
    expect(await live(lakemark, 'orders_us')).toEqual([]);
  });

  test('plain rows with a key are warned of, and those without are not', async () => {
    const warnings = async (flags) => (await deployment({ flags }).send([eu])).warnings;
    expect(await warnings(open)).toMatchObject([{ table: 'orders_eu', code: 'route_unknown' }]);
    expect(await warnings({ routeTo: open.routeTo })).toBeUndefined();
  });

  test.for(["row.status == 'open' ? 'open' : 'other'", 'row.status'])(
    'a plain delete that has other values than its row is not lost under %s',
    async (routeTo) => {
      const lakemark = deployment({ flags: { primaryKey, routeTo, deleteWhen: 'row.gone' } });
      await lakemark.send([
        { id: 1, status: 'open', gone: false },
        { id: 1, status: null, gone: true },
      ]);
      expect([(await live(lakemark, 'open')).length, (await reasons(lakemark)).length]).toEqual(
        routeTo === 'row.status' ? [1, 1] : [0, 0],
      );
    },
  );

  test('one that reads what differs between events takes a row out of its other tables, or says that it cannot', async () => {
    const events = [debezium('r', 1, null, eu), debezium('d', 2, eu, null)];
    const listed = deployment({ flags: { primaryKey, routeTo: "meta.source.snapshot ? 'loaded' : 'streamed'" } });
    const made = deployment({ flags: { primaryKey, routeTo: "'orders_' + meta.op" } });
    for (const lakemark of [listed, made]) await lakemark.send(events);
    expect([await live(listed, 'loaded'), await reasons(listed)]).toEqual([[], []]);
    expect(await reasons(made)).toEqual([expect.stringContaining('differs between the events of one row')]);
  });

  test("a row's earlier image does not follow it to another table", async () => {
    const lakemark = deployment({ flags: open });
    await lakemark.send([debezium('u', 1, { ...eu, n: 'secret' }, us)]);
    expect((await lakemark.lines('orders_us')).join()).not.toContain('secret');
  });

  test('a filter in the rule of a routed table is refused, and not ignored', async () => {
    const lakemark = deployment({ flags: { ...open, tables: { orders_eu: { where: 'row.n > 5' } } } });
    await lakemark.send([debezium('c', 1, null, eu)]);
    expect(await reasons(lakemark)).toEqual([
      expect.stringContaining(`own where, which cannot apply after a route. Move it to the rule for "${ORDERS}"`),
    ]);
  });

  test("a routed table takes its source's rules and then its own, for writers and readers", async () => {
    const tables = {
      [ORDERS]: { ...open, excludeColumns: ['n'], tableFormats: ['delta'] },
      orders_us: { hashColumns: ['region'] },
      orders_cn: { skip: true },
    };
    const lakemark = deployment({ flags: { tables } });
    await lakemark.send([eu, us, { ...us, region: 'cn' }].map((row, at) => debezium('c', at, null, row)));
    expect((await lakemark.rows()).map(columnsOf)).toEqual([
      { id: 1, region: 'eu' },
      { id: 1, region: expect.stringMatching(/^\w{64}$/) },
    ]);
    const { table } = await openLog(lakemark.lake, parseFlags({ tables }), 'orders_eu');
    expect(table).toMatchObject({
      flags: { primaryKey, tableFormats: ['delta'] },
      related: ['orders_eu', ORDERS],
      doubts: [],
    });
  });
});

describe('plain rows', () => {
  test("Airbyte's deletes are warned of until deleteWhen applies them", async () => {
    const events = eventsOf('airbyte-deleted-at');
    const lakemark = deployment({ flags: { primaryKey } });
    expect((await lakemark.send(events)).warnings).toMatchObject([{ code: 'delete_not_applied' }]);
    const [doubt] = await doubtsOf(lakemark.lake, 'changes');
    lakemark.flags = { primaryKey, epoch: 1, deleteWhen: /deleteWhen to "(.*?)"/.exec(doubt)[1] };
    expect((await lakemark.send(events)).warnings).toBeUndefined();
    expect([await live(lakemark, 'changes'), await doubtsOf(lakemark.lake, 'changes')]).toEqual([[], []]);
  });

  test.for([
    ['numbers', ['null', '0', '0.05', '"0.5"', '1', '1.5', '1.55', '9', '"10"', '18446744073709551616']],
    ['times', ['"2026-01-01"', '"2026-01-01T02:00:00+01"', '"2026-01-01 01:00:00.5"', '"2026-01-01T01:00:00.50001Z"']],
    ['text', ['"0a"', '"a"', '"a b"', '"a-"', '"aa"', '"é"']],
    ["PostgreSQL's positions", ['"0/FF"', '"0/100"', '"A/0"', '"10/0"']],
  ])('orderBy sorts %s by value, before a later column decides', async ([, values]) => {
    const events = values.map((value, at) => `{"at":${value},"then":${values.length - at}}`);
    const rows = await rowsFor(events.toReversed(), { orderBy: ['at', 'then'] });
    const sorted = rows.sort((a, b) => (a._meta.position < b._meta.position ? 1 : -1));
    expect(sorted.map((row) => row.then)).toEqual(values.map((_, at) => at + 1));
  });

  test('orderBy says so when a column is absent, unfit or of mixed kinds', async () => {
    const lakemark = deployment({ flags: { orderBy: ['at'] } });
    const { warnings } = await lakemark.send([{ ta: 1 }, { at: -1 }, { at: 1 }, { at: 'a' }]);
    expect(await reasons(lakemark)).toEqual([expect.stringContaining('no "at"'), expect.stringContaining('from 0 up')]);
    expect(warnings).toMatchObject([{ code: 'order_mixed' }]);
    lakemark.flags = { orderBy: ['at'], excludeColumns: ['at'] };
    expect((await lakemark.send([{ at: 1 }])).warnings).toMatchObject([{ code: 'order_shows_excluded' }]);
  });
});
