// Backfills, snapshots and reloads that leave a state unlike its source.
import { expect, test, vi } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { ingest } from '../../shared/index.ts';
import { takeInventory } from '../../shared/log/inventory.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { lakeWith as compactedLake } from '../compaction/lake.ts';
import { CHANGED } from '../support/events.ts';
import { NOW, record } from '../support/lake.ts';
import { commands, holders } from './commands.ts';
import { AGAIN, ANN, ago, BO, backfill, CY, change, HOUR, lakeWith, only } from './warned.ts';

test('a backfill that an earlier truncate removes is warned of', async () => {
  const { lakemark, warnings } = await lakeWith([change('t', 1, null), change('c', 2, ANN)]);
  const load = (epoch) =>
    ingest('id,name\n5,Cy\n', { name: 't.csv', lake: lakemark.lake, flags: { ...lakemark.flags, epoch } });
  await load(0);
  expect(await warnings()).toEqual(only(/loaded after the source's truncate.*"lakemark resync t"/));
  await load(1);
  expect(await warnings()).toEqual([]);
});

test.for([
  ['the snapshot', [change('r', 1, ANN)], {}],
  ['a change before a resync', [change('u', 1, ANN)], { epoch: 1, asSnapshot: true }],
  ['a delete before a resync', [change('d', 1, { id: 1 })], { epoch: 1, asSnapshot: true }],
])('a backfill that overrules %s is warned of, until a reload', async ([, events, flags]) => {
  const { lakemark, warnings, reload } = await lakeWith(events);
  await backfill(lakemark, '1,7,Old\n2,7,Bo', flags);
  expect(await warnings()).toEqual(only(/a backfill overrules what the source last sent for 1 row\..*t --reload"/));
  await reload(2);
  await backfill(lakemark, '1,7,Anne');
  expect(await warnings()).toEqual([]);
});

test.for([
  ['says what the snapshot says, as text', [change('r', 1, ANN)], '1,7.0,Ann', {}],
  ['has other rows', [change('r', 1, ANN)], '2,7,Bo', {}],
  ['loses to the snapshot', [change('r', 1, ANN)], '1,7,Old', { asSnapshot: true }],
  ['loses to a change', [change('r', 1, ANN), change('u', 2, AGAIN)], '1,7,Old', {}],
  ['follows a truncate and a resync', [change('c', 1, ANN), change('t', 2, null)], '1,7,New', { epoch: 1 }],
])('a backfill that %s is not warned of', async ([, events, rows, flags]) => {
  const { lakemark, warnings } = await lakeWith(events);
  await backfill(lakemark, rows, flags);
  expect(await warnings()).toEqual([]);
});

test('a sample that lacks the snapshot sends for --exact, which compares it with the backfill', async () => {
  const { lakemark, warnings } = await lakeWith([change('r', 1, ANN)]);
  for (let id = 10; id < 210; id++) await lakemark.send([change('c', id, { ...BO, id })], { time: NOW + id });
  await backfill(lakemark, '1,7,Old', { publishTime: NOW + HOUR });
  expect(await warnings()).toEqual(only(/may overrule the snapshot. "lakemark status --exact"/));
  expect(await warnings({ exact: true })).toEqual(only(/last sent for 1 row/));
});

test('a reload from an export that is older than the last change is warned of', async () => {
  const { lakemark, warnings, reload } = await lakeWith([change('u', 1, AGAIN)]);
  await reload();
  await backfill(lakemark, '1,7,Ann', { publishTime: NOW - HOUR, asSnapshot: true });
  expect(await warnings()).toEqual(only(/reloaded from a file of 2026-03-01T11:00:05.000Z, so it lacks the changes/));
  await reload(2);
  await backfill(lakemark, '1,7,Anne', { asSnapshot: true });
  expect(await warnings()).toEqual([]);
});

test.for([
  [
    '2026-03-01T10:00:00.000000',
    '2026-03-01 10:00:00',
    '0000-00-00T00:00:00.000000 and a backfill as 0000-00-00 00:00:00',
  ],
  [20_513, '2026-03-01', 'a whole number and a backfill as 0000-00-00'],
  [true, 't', 'true or false and a backfill as t or f'],
  [7, '7.0', 'a whole number and a backfill as 0.0'],
  ['0a1b2c3d-0000-4000-8000-000000000000', '0A1B2C3D-0000-4000-8000-000000000000', 'a UUID in lower case and'],
])('a key of %j that a backfill writes as %s is warned of, until a reload', async ([sent, loaded, forms]) => {
  const { lakemark, warnings, reload } = await lakeWith([change('c', 1, { ...ANN, id: sent })]);
  await backfill(lakemark, `${loaded},7,Ann`);
  expect(await warnings()).toEqual([expect.stringContaining(`the key column id as ${forms}`)]);
  await reload();
  await backfill(lakemark, `${sent},7,Ann`);
  expect(await warnings()).toEqual([]);
});

test('keys that are text are not doubted for looking like numbers', async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, { ...ANN, id: 'A7' })]);
  await backfill(lakemark, '12,7,Bo');
  expect(await warnings()).toEqual([]);
});

test.for([
  ['a snapshot', change('r', 9, ANN)],
  ['an incremental snapshot', change('r', null, ANN, { snapshot: 'incremental', sequence: '["9","9"]', ts_ms: NOW })],
])('new changes do not end the warning of a reload, and %s does', async ([, resent]) => {
  const { lakemark, warnings, reload } = await lakeWith([change('c', 1, ANN)]);
  await reload();
  await lakemark.send([change('c', 2, BO), change('u', 3, BO)]);
  expect(await warnings()).toEqual(only(/emptied for a reload, and only new changes have come since/));
  await lakemark.send([resent, change('u', 10, BO)]);
  expect(await warnings()).toEqual([]);
});

test.for([
  ['a higher position', 900],
  ['a lower one', 50],
])('the commands for a second snapshot at %s remove the row that it lacks, and no other', async ([, lsn]) => {
  const first = [change('r', 100, ANN, ago(9)), change('r', 100, BO, ago(9)), change('u', 200, AGAIN, ago(8))];
  // The insert was made while the snapshot ran, before that had reached this table.
  const second = [change('r', lsn, ANN, ago(1)), change('c', lsn + 1, CY, ago(2))];
  const { warnings, follow, state } = await lakeWith([...first, ...second]);
  const [misordered, ...others] = await warnings();
  expect([misordered, ...others]).toEqual([
    expect.stringMatching(/as after a second snapshot/),
    ...only(/lacks 1 row/),
  ]);
  await follow(misordered);
  await follow((await warnings())[0]);
  expect([await warnings(), await state()]).toEqual([[], [ANN, CY]]);
});

test("a table's first snapshot beside a running stream lacks nothing", async () => {
  const stream = [change('c', 1, ANN, ago(9)), change('c', 2, BO, ago(9)), change('d', 3, { id: 2 }, ago(8))];
  const { warnings } = await lakeWith([...stream, change('r', 3, ANN, ago(1))]);
  expect(await warnings()).toEqual([]);
});

test("a failover of PostgreSQL's that takes half a minute is found", async () => {
  const events = [change('u', 900, ANN, { ts_ms: CHANGED - 30_000 }), change('u', 5, AGAIN)];
  const { warnings, follow, state } = await lakeWith(events);
  await follow((await warnings())[0]);
  expect([await warnings(), await state()]).toEqual([[], [AGAIN]]);
});

test.for([
  ['an earlier version', change('u', 2, AGAIN)],
  ['a deleted row', change('d', 2, { id: 1 })],
])('a reload from a fresh copy of an old export is known by %s in it', async ([, last]) => {
  const { lakemark, warnings, reload } = await lakeWith([change('c', 1, ANN), last]);
  await reload();
  await backfill(lakemark, '1,7,Ann', { asSnapshot: true });
  expect(await warnings()).toEqual(only(/has put back an earlier version of 1 row/));
});

test('a reload from an old export is whole once the stream has been read again', async () => {
  const { lakemark, warnings, reload } = await lakeWith([change('u', 1, AGAIN)]);
  await reload();
  await backfill(lakemark, '1,7,Ann', { publishTime: NOW - HOUR, asSnapshot: true });
  await lakemark.send([change('u', 1, AGAIN)]);
  expect(await warnings()).toEqual([]);
});

test('a reload whose snapshot has expired is not taken for an unfinished one', async () => {
  const { lakemark, warnings, reload } = await lakeWith([change('c', 1, ANN)]);
  await reload();
  await lakemark.send([change('r', 2, ANN), change('u', 3, AGAIN)]);
  await commands(lakemark, 't').expire(NOW + HOUR);
  expect([(await lakemark.rows()).map(({ _meta }) => _meta.op).sort(), await warnings()]).toEqual([['d', 'u'], []]);
});

test('no time is given for a reload if a change after the snapshot is older than one before it', async () => {
  const before = [change('c', 1, ANN, ago(9)), change('c', 2, BO, ago(3))];
  const { warnings } = await lakeWith([...before, change('r', 3, BO, ago(1)), change('c', 4, CY, ago(4))]);
  expect((await warnings()).at(-1)).toMatch(
    /lacks 1 row.*run "lakemark resync t --reload" and have the table sent again/,
  );
});

test("one server's snapshot does not lack the rows of another", async () => {
  const { warnings } = await lakeWith([
    change('r', 1, ANN, { ...ago(9), name: 'eu' }),
    change('r', 9, BO, { name: 'us' }),
  ]);
  expect(await warnings()).toEqual([]);
});

test('a backfill that brings an erased key back is warned of, until that is erased again', async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, ANN), change('c', 2, BO), change('d', 3, { id: 2 })]);
  const erase = () => commands(lakemark, 't').erase({ keys: [{ id: 2 }] });
  await erase();
  await backfill(lakemark, '1,7,Ann\n2,7,Bo', { publishTime: NOW + HOUR, asSnapshot: true });
  expect(await warnings()).toEqual(
    only(/brought back 1 erased key. Run "lakemark erase t --key id=2", and then again with --yes/),
  );
  const denied = vi.spyOn(lakemark.lake, 'list');
  const list = MemoryStore.prototype.list.bind(lakemark.lake);
  denied.mockImplementation((prefix, ...rest) =>
    prefix === 'erased/' ? expect.fail('denied') : list(prefix, ...rest),
  );
  expect(await warnings()).toEqual(only(/has erased keys is not known \(denied\)/));
  denied.mockRestore();
  await erase();
  expect(await warnings()).toEqual([]);
});

test('empty cells in a column of text whose source sends null are warned of, until csvNull is given', async () => {
  const { lakemark, warnings, reload } = await lakeWith([
    change('c', 1, ANN),
    change('c', 2, { id: 2, shop: null, name: null }),
  ]);
  await backfill(lakemark, '3,,');
  expect(await warnings()).toEqual(only(/has empty text in name, where the source sends null/));
  await reload();
  await backfill(lakemark, '3,,', { csvNull: '' });
  expect(await warnings()).toEqual([]);
});

test('a backfill that went to a table of its own is warned of, until that is deleted or meant', async () => {
  const lakemark = compactedLake('iceberg', { primaryKey: ['id'], currentTables: true });
  const warnings = async (more) =>
    (await lakeStatus(lakemark.lake, parseFlags({ ...lakemark.flags, ...more }), { ofWriters: true })).warnings;
  await lakemark.send([change('c', 1, ANN, { db: 'shop' })]);
  await backfill(lakemark, '2,7,Bo');
  await lakemark.compact();
  await takeInventory(lakemark.lake, 't');
  const [warning] = await warnings();
  expect(warning).toMatch(/^t has only plain rows, and may be a backfill of shop.t/);
  expect(await warnings({ tables: { t: {} } })).toEqual([]);
  for (const folder of /delete (.*) and load/.exec(warning)[1].split(' '))
    await lakemark.lake.delete(await lakemark.keys(folder));
  expect([await warnings(), await holders(lakemark.lake, ['"Bo"'])]).toEqual([[], []]);
});

test.for(['\\N', 'NULL'])("a backfill's %s is warned of where the source sends null", async (mark) => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, { ...ANN, name: null })]);
  await backfill(lakemark, `3,,${mark}`, { csvNull: '' });
  const [warning, ...others] = await warnings();
  expect([warning.includes(`has ${mark} in name`), warning.includes(`csvNull=${mark}`), others]).toEqual([
    true,
    true,
    [],
  ]);
});

test.for([
  ['', 'empty text'],
  ['NULL', 'NULL'],
])('the cell "%s" is found in a hashed column, whether ingest or redact hashed it', async ([cell, words]) => {
  for (const hashColumns of [['name'], []]) {
    const { lakemark, warnings, set, reload } = await lakeWith([change('c', 1, { ...ANN, name: null })], {
      hashColumns,
    });
    await backfill(lakemark, `3,7,${cell}`);
    set('hashColumns=name');
    await commands(lakemark, 't').redact();
    expect(await warnings()).toEqual(only(`has ${words} in name, where the source sends null`));
    await reload();
    await backfill(lakemark, `3,7,${cell}`, { csvNull: cell });
    expect(await warnings()).toEqual([]);
  }
});

test('under a secret, an empty cell is warned of, also if the source sends empty text too', async () => {
  const { lakemark, warnings, set } = await lakeWith([]);
  lakemark.world.hashSecret = async () => 'pepper';
  set('hashColumns=name');
  await lakemark.send([change('c', 1, { ...ANN, name: null })]);
  const { lake, flags } = lakemark;
  await ingest('id,shop,name\n3,7,\n', { name: 't.csv', lake, flags, publishTime: NOW, hashSecret: 'pepper' });
  await lakemark.send([change('c', 2, { ...BO, name: '' })]);
  expect(await warnings()).toEqual(only(/has empty text in name/));
});

test("a backfill with a column's old name is warned of, until the flags follow it", async () => {
  const { lakemark, warnings, set } = await lakeWith([change('c', 1, { id: 1, shop: 7, nick: 'Ann' })]);
  await backfill(lakemark, '2,7,Bo');
  expect(await warnings()).toEqual(only(/has name where the source has nick.*renameColumns.name=nick"/));
  set('tables.t.renameColumns.name=nick');
  expect(await warnings()).toEqual([]);
});

test.for([
  ['RENAME COLUMN name TO nick', { id: 1, shop: 7, nick: 'Ann' }, 1],
  ['ADD COLUMN tier INT DEFAULT 1', { ...ANN, tier: 1 }, 1],
  ['ADD COLUMN name TEXT NOT NULL', ANN, 0],
])('after %s, a fresh copy of an export is judged by its columns', async ([ddl, row, count]) => {
  const source = { connector: 'mysql', db: 'shop', table: 't', file: 'b.000001', row: 0, server_id: 1, ts_ms: CHANGED };
  const altered = {
    source: { ...source, pos: 1 },
    databaseName: 'shop',
    ddl: `ALTER TABLE t ${ddl}`,
    tableChanges: [],
  };
  const { lakemark, warnings } = await lakeWith([
    altered,
    { op: 'c', before: null, after: row, source: { ...source, pos: 2 } },
  ]);
  await backfill(lakemark, '2,7,Bo', { defaultTable: 'shop.t' });
  expect(await warnings()).toEqual(Array(count).fill(expect.stringContaining('The state has 1 row from before then')));
});

test('the text NULL is not asked about if the source sends it too, and the backfill has nulls of its own', async () => {
  const sent = [change('c', 1, { ...ANN, name: null }), change('c', 2, { ...BO, name: 'NULL' })];
  const { lakemark, warnings } = await lakeWith(sent, { hashColumns: ['name'] });
  await backfill(lakemark, '3,,NULL', { csvNull: '' });
  expect(await warnings()).toEqual([]);
});

test.for([
  ['after a change', [change('c', 1, ANN, ago(9))]],
  ['as the first rows', []],
])(
  'the rows of a backfill %s that a snapshot lacks are warned of, and the cure spares a later one',
  async ([, events]) => {
    const { lakemark, warnings, follow, state } = await lakeWith(events);
    await backfill(lakemark, '2,7,Bo\n3,7,Cy', { asSnapshot: true, publishTime: NOW + HOUR });
    const snapshot = [ANN, CY].map((row) => change('r', 50, row, { ...ago(1), snapshot: 'true' }));
    await lakemark.send(snapshot.map((event) => record(event, { time: NOW + 2 * HOUR })));
    await backfill(lakemark, '4,7,Di', { asSnapshot: true, publishTime: NOW + 3 * HOUR });
    const found = (await warnings()).at(-1);
    expect(found).toMatch(/lacks 1 row of the state/);
    for (const _ of ['once', 'again']) {
      await follow(found);
      expect([await warnings(), (await state()).map(({ name }) => name)]).toEqual([[], ['Ann', 'Cy', 'Di']]);
    }
  },
);

test('old changes that come again after a reload are warned of, if they overrule its export', async () => {
  const old = [change('c', 1, ANN), change('c', 2, BO), change('d', 3, { id: 4 })];
  for (const [rows, expected] of [
    ['1,7,Ann\n2,7,Bo', []],
    ['1,7,Anne', only(/came again, and overrule its export in 2 rows/)],
    ['1,7,Ann\n2,7,Bo\n4,7,Di', only(/came again, and overrule its export in 1 row/)],
  ]) {
    const { lakemark, warnings, reload } = await lakeWith(old);
    await reload();
    await backfill(lakemark, rows, { asSnapshot: true, publishTime: NOW + HOUR });
    await lakemark.send([...old, change('c', 9, CY)]);
    expect(await warnings()).toEqual(expected);
  }
});

test("a reload by the source's clock keeps an export that no snapshot has followed", async () => {
  const { lakemark, follow, state } = await lakeWith([change('c', 1, ANN, ago(9))]);
  await backfill(lakemark, '2,7,Bo', { publishTime: NOW + HOUR });
  await lakemark.send([record(change('c', 2, CY), { time: NOW + 2 * HOUR })]);
  await follow(`"lakemark resync t --since ${new Date(CHANGED - HOUR).toISOString()} --source-clock --reload"`);
  expect((await state()).map(({ name }) => name)).toEqual(['Bo', 'Cy']);
});

test('empty text in a backfill of JSON is not asked about, if the source sends it too', async () => {
  const sent = [change('c', 1, { ...ANN, name: null }), change('c', 2, { ...BO, name: '' })];
  const {
    lakemark: { lake, flags },
    warnings,
  } = await lakeWith(sent);
  await ingest(JSON.stringify({ ...CY, name: '' }), { name: 't.jsonl', lake, flags, publishTime: NOW });
  expect(await warnings()).toEqual([]);
});

test('a backfill that quotes its nulls gets the one cure that helps', async () => {
  const { lakemark, warnings, reload } = await lakeWith([change('c', 1, { ...ANN, name: null })]);
  await backfill(lakemark, '3,7,""', { csvNull: '' });
  expect(await warnings()).toEqual(only(/csvQuotedNull=false.*set that to true/));
  await reload();
  await backfill(lakemark, '3,7,""', { csvNull: '', csvQuotedNull: true });
  expect(await warnings()).toEqual([]);
});

test("a reload by the source's clock removes an export that an incremental snapshot has followed", async () => {
  const { lakemark, follow, state } = await lakeWith([change('c', 1, ANN, ago(9))]);
  await backfill(lakemark, '2,7,Bo', { publishTime: NOW + HOUR });
  await lakemark.send([record(change('r', undefined, CY, { snapshot: 'incremental' }), { time: NOW + 2 * HOUR })]);
  await follow(`"lakemark resync t --since ${new Date(CHANGED - HOUR).toISOString()} --source-clock --reload"`);
  expect((await state()).map(({ name }) => name)).toEqual(['Cy']);
});
