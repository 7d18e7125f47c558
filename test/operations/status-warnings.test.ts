// What only `status` finds, and that the command which it names ends the warning.
import { expect, test, vi } from 'vitest';
import { nextStep, withOptions } from '../../cli/status-report.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { applySettings } from '../../shared/flags/settings.ts';
import { ingest } from '../../shared/index.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { lakeWith as compactedLake } from '../compaction/lake.ts';
import { CHANGED } from '../support/events.ts';
import { deployment, NOW } from '../support/lake.ts';
import { commands } from './commands.ts';

const change = (op, lsn, row, source = {}) => ({
  op,
  before: op === 'd' ? row : null,
  after: op === 'd' ? null : row,
  source: { connector: 'postgresql', table: 't', lsn, ts_ms: CHANGED + (lsn ?? 0), ...source },
});

async function lakeWith(events, flags = {}) {
  const lakemark = deployment({ flags: { primaryKey: ['id'], ...flags } });
  await lakemark.send(events);
  const warnings = async ({ exact = false, ofWriters = true } = {}) =>
    (await lakeStatus(lakemark.lake, parseFlags(lakemark.flags), { exact, ofWriters })).warnings;
  const set = (...settings) => {
    lakemark.flags = applySettings(lakemark.flags, settings);
  };
  async function reload(epoch = 1) {
    set(`epoch=${epoch}`);
    await writeTruncate(lakemark.lake, (await openLog(lakemark.lake, parseFlags(lakemark.flags), 't')).table, NOW);
  }
  return { lakemark, warnings, set, reload };
}

const only = (pattern) => [expect.stringMatching(pattern)];
const [ANN, BO] = [
  { id: 1, shop: 7, name: 'Ann' },
  { id: 2, shop: 7, name: 'Bo' },
];

test.for([
  ['inserts', [change('c', 1, ANN), change('c', 2, BO)]],
  ['a snapshot', [change('r', 1, ANN), change('r', 1, BO)]],
])('a key that is not unique shows in %s, until it is mended', async ([, events]) => {
  const { warnings, set } = await lakeWith(events, { primaryKey: ['shop'] });
  expect(await warnings()).toEqual(
    only(/several rows under one shop.*"lakemark flags set tables.t.primaryKey=COLUMNS"/),
  );
  set('tables.t.primaryKey=id');
  expect(await warnings()).toEqual([]);
});

test('a key that repeats on purpose is not blamed once the flags say so', async () => {
  const { warnings, set } = await lakeWith([change('c', 1, ANN), change('c', 2, BO)], { primaryKey: ['shop'] });
  expect(await warnings()).toEqual(only(/allowRepeatedKeys/));
  set('tables.t.allowRepeatedKeys=true');
  expect(await warnings()).toEqual([]);
});

const AGAIN = { ...ANN, name: 'Anne' };

test.for([
  ['an insert that is sent twice', [change('c', 1, ANN), change('c', 1, ANN)]],
  ['a delete between two inserts', [change('c', 1, ANN), change('c', 3, AGAIN), change('d', 2, { id: 1 })]],
  ['a truncate between two inserts', [change('c', 1, ANN), change('t', 2, null), change('c', 3, AGAIN)]],
  ['an insert during a snapshot', [change('r', 1, ANN), change('c', 2, AGAIN)]],
  ['two snapshots', [change('r', 1, ANN), change('r', 2, AGAIN)]],
  [
    'an incremental snapshot',
    [change('c', 1, ANN), change('r', null, AGAIN, { snapshot: 'incremental', sequence: '["5","5"]' })],
  ],
])('a right key is not blamed for %s', async ([, events]) => {
  expect(await (await lakeWith(events)).warnings()).toEqual([]);
});

test("a missing key is not blamed on flags that status wasn't given", async () => {
  const { warnings } = await lakeWith([change('u', 1, ANN)], { primaryKey: undefined });
  expect(await warnings({ ofWriters: false })).toEqual(only(/no known key.*Give --flags/));
  expect(await warnings()).toEqual(only(/tables.t.primaryKey=COLUMNS", with its key among id, shop, name\.$/));
});

test.for(['excludeColumns=name', 'hashColumns=name', 'includeColumns=id,prefs', 'excludeColumns=prefs.phone'])(
  'rows from before %s are warned of until they are redacted',
  async (rule) => {
    const row = { id: 1, name: 'Ann', prefs: { phone: '555' } };
    const { lakemark, warnings, set } = await lakeWith([change('c', 1, row)], { staticColumns: { region: 'eu' } });
    set(rule);
    await lakemark.send([change('u', 2, row)]);
    expect(await warnings()).toEqual(only(/still show .* in (name|prefs)\. Run "lakemark redact t"/));
    await commands(lakemark, 't').redact();
    expect(await warnings()).toEqual([]);
  },
);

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

const inU = (op, lsn, row) => change(op, lsn, row, { table: 'u' });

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
  ['a copy', [inU('r', 2, ANN), inU('u', 3, AGAIN)]],
  ['a table that changes beside it', [inU('u', 2, ANN), change('u', 3, AGAIN)]],
  ['a table with other columns', [inU('u', 2, { id: 1, total: 5 })]],
])('%s is not taken for a new name', async ([, events]) => {
  expect(await (await lakeWith([change('c', 1, ANN), ...events])).warnings()).toEqual([]);
});

test.for([
  ['one column is dropped and another added', [ANN, { id: 2, name: 'Bo', city: 'Oslo' }]],
  ['every row has been sent again', [ANN, { id: 1, store: 7, name: 'Ann' }]],
  ['the old name comes again', [ANN, { id: 2, store: 7, name: 'Bo' }, { ...ANN, id: 3 }]],
])('no rename is seen where %s', async ([, rows]) => {
  const { warnings } = await lakeWith(rows.map((row, at) => change('u', at + 1, row)));
  expect(await warnings()).toEqual([]);
});

test.for([
  ["where=row.name != 'Bo'", /where would keep out 1 row/],
  ['computedColumns.twice=row.id * 2', /twice is missing from 2 rows/],
])('rows from before %s are warned of, and so is the empty table during the reload', async ([flag, warning]) => {
  const events = [change('c', 1, ANN), change('c', 2, BO)];
  const { lakemark, warnings, set, reload } = await lakeWith(events);
  set(flag);
  expect(await warnings()).toEqual(only(warning));
  await reload();
  expect(await warnings()).toEqual(only(/^t was emptied for a reload/));
  await lakemark.send(events);
  expect(await warnings()).toEqual([]);
});

test.for([{ hashColumns: ['name'] }, { computedColumns: { name: "'x'" } }])(
  'a filter is not tried on a value that %j has changed',
  async (flags) => {
    const { warnings } = await lakeWith([change('c', 1, ANN)], { where: "row.name == 'Ann'", ...flags });
    expect(await warnings()).toEqual([]);
  },
);

test('a backfill that an earlier truncate removes is warned of', async () => {
  const { lakemark, warnings } = await lakeWith([change('t', 1, null), change('c', 2, ANN)]);
  const load = (epoch) =>
    ingest('id,name\n5,Cy\n', { name: 't.csv', lake: lakemark.lake, flags: { ...lakemark.flags, epoch } });
  await load(0);
  expect(await warnings()).toEqual(only(/loaded after the source's truncate.*"lakemark resync t"/));
  await load(1);
  expect(await warnings()).toEqual([]);
});

const HOUR = 3_600_000;

function backfill({ lake, flags }, rows, { publishTime = NOW, ...more } = {}) {
  return ingest(`id,shop,name\n${rows}\n`, { name: 't.csv', lake, publishTime, flags: { ...flags, ...more } });
}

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

test('a command that status quotes has the options that status was given, but for those of the environment', () => {
  const options = { lake: 'my lake', flags: 'f.json', set: ['epoch=1'] };
  expect(withOptions('"lakemark redact t", "lakemark flags set a=b" or "lakemark expire"', options)).toBe(
    `"lakemark redact t --lake 'my lake' --flags f.json --set epoch=1", "lakemark flags set a=b --flags f.json" or "lakemark expire"`,
  );
  vi.stubEnv('LAKEMARK_LAKE', 'lake');
  const step = nextStep('invalid_json', { lake: 'lake', flags: 'f.json' });
  vi.unstubAllEnvs();
  expect(step).toContain('"lakemark replay --code invalid_json --discard --flags f.json"');
});
