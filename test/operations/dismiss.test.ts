// A dismissed warning stays away while rows come, and is back when its cause happens again.
import { expect, test } from 'vitest';
import { NOW, PUBLISHED, record } from '../support/lake.ts';
import { AGAIN, ANN, ago, BO, backfill, CY, change, HOUR, inU, lakeWith, only } from './warned.ts';

const snapshot = (lsn, hours, row) => change('r', lsn, row, { ...ago(hours), snapshot: 'true' });

test('a snapshot of some rows', async () => {
  const first = [snapshot(1, 9, ANN), snapshot(1, 9, BO)];
  const { lakemark, warnings, dismiss } = await lakeWith([...first, snapshot(50, 5, ANN)]);
  await dismiss(/lacks 1 row of the state/);
  await lakemark.send([change('c', 60, CY, ago(4))]);
  expect(await warnings()).toEqual([]);
  await lakemark.send([snapshot(90, 1, { id: 4 })]);
  expect(await warnings()).toContainEqual(expect.stringMatching(/lacks 3 rows of the state/));
});

test('a backfill that is newer than the snapshot', async () => {
  const { lakemark, warnings, dismiss } = await lakeWith([snapshot(1, 9, ANN), snapshot(1, 9, BO)]);
  await backfill(lakemark, '1,7,Anne');
  await dismiss(/overrules what the source last sent for 1 row/);
  await lakemark.send([change('c', 60, CY)]);
  expect(await warnings()).toEqual([]);
  await backfill(lakemark, '2,7,Bob', { publishTime: NOW - HOUR });
  expect(await warnings()).toEqual(only(/overrules what the source last sent for 2 rows/));
});

test('a backfill, while it passes out of the sample', async () => {
  const { lakemark, warnings, dismiss } = await lakeWith([snapshot(1, 9, ANN), snapshot(1, 9, BO)]);
  for (const minute of [1, 2, 3]) await backfill(lakemark, `1,7,Anne${minute}`, { publishTime: NOW + minute * 60_000 });
  await dismiss(/overrules/);
  for (let at = 1; at < 204; at++) {
    await lakemark.send([record(change('u', 60 + at, CY), { time: NOW + HOUR + at })]);
    if (at > 195) expect(await warnings()).toEqual([]);
  }
});

test('a rule that waits, until another table shows what it hides', async () => {
  const { lakemark, warnings, set, dismiss } = await lakeWith([change('c', 1, ANN)]);
  set('tables.people.excludeColumns=name');
  await dismiss(/in the clear in t\./);
  await lakemark.send([inU('c', 2, BO)]);
  expect(await warnings()).toEqual(only(/in the clear in t, u\./));
});

test('a filter that is written otherwise', async () => {
  const events = [change('c', 1, ANN), change('c', 2, BO)];
  const { lakemark, warnings, set, dismiss } = await lakeWith(events, { where: "row.name != 'Bo'" });
  set("where=!(row.name == 'Bo')");
  await dismiss(/an earlier where kept out/);
  set('computedColumns.name=row.name');
  await lakemark.send([change('u', 3, AGAIN)]);
  expect((await warnings()).filter((warning) => warning.includes('where'))).toEqual([]);
  set('where=');
  expect(await warnings()).toContainEqual(expect.stringMatching(/an earlier where kept out/));
});

test('a rule that was taken back and is then taken off again', async () => {
  const { lakemark, warnings, set, dismiss } = await lakeWith([change('c', 1, ANN)], { hashColumns: ['name'] });
  set('hashColumns=[]');
  await lakemark.send([change('u', 2, ANN)]);
  await dismiss(/name was hashed/);
  set('hashColumns=name');
  await lakemark.send([record(change('u', 3, ANN), { time: PUBLISHED + HOUR })]);
  set('hashColumns=[]');
  expect(await warnings()).toEqual(only(/name was hashed/));
});

test('a rule for a table whose name is like that of another', async () => {
  const { warnings, set, dismiss } = await lakeWith([change('c', 1, ANN)]);
  set('tables.u.historyMode=true');
  await dismiss(/"u" matches no table. Did you mean "t"/);
  set('tables.v.historyMode=true');
  expect(await warnings()).toEqual(only(/"v" matches no table/));
});

test('a reload of a table that has no rows left', async () => {
  const { warnings, reload, dismiss } = await lakeWith([change('c', 1, ANN)]);
  await reload();
  await dismiss(/emptied for a reload/);
  await reload(2);
  expect(await warnings()).toEqual(only(/emptied for a reload/));
});

test('two inserts under one key', async () => {
  const { lakemark, warnings, dismiss } = await lakeWith([change('c', 1, ANN), change('c', 2, AGAIN)]);
  await dismiss(/several rows under one id/);
  await lakemark.send([change('c', 3, { ...ANN, name: 'Annie' })]);
  expect(await warnings()).toEqual(only(/several rows under one id/));
});
