// Backfills, snapshots and reloads that leave a state unlike its source.
import { expect, test } from 'vitest';
import { ingest } from '../../shared/index.ts';
import { CHANGED } from '../support/events.ts';
import { NOW } from '../support/lake.ts';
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
