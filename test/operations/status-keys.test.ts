// A wrong key is named, and a right one is never blamed.
import { expect, test } from 'vitest';
import { parseFlags } from '../../shared/flags/parse.ts';
import { ingest } from '../../shared/index.ts';
import { writeTruncate } from '../../shared/operations/resync.ts';
import { openLog } from '../../shared/state/table-log.ts';
import { lakeWith as compactedLake } from '../compaction/lake.ts';
import { CHANGED } from '../support/events.ts';
import { NOW } from '../support/lake.ts';
import { commands } from './commands.ts';
import { AGAIN, ANN, BO, change, lakeWith, only } from './warned.ts';

test.for([
  ['inserts', [change('c', 1, ANN), change('c', 2, BO)]],
  ['inserts before a delete', [change('c', 1, ANN), change('c', 2, BO), change('d', 3, ANN)]],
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

test.for([
  ['an insert that is sent twice', [change('c', 1, ANN), change('c', 1, ANN)]],
  ['a delete between two inserts', [change('c', 1, ANN), change('c', 3, AGAIN), change('d', 2, { id: 1 })]],
  [
    'an insert before the delete of its transaction',
    [change('c', 1, ANN), change('c', 2, AGAIN), change('d', 3, ANN, { ts_ms: CHANGED + 2 })],
  ],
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

test("another table's file is not blamed on the key", async () => {
  const { lakemark, warnings } = await lakeWith([change('c', 1, ANN)]);
  await ingest('no,city\n1,Oslo\n', { name: 't.csv', lake: lakemark.lake, flags: lakemark.flags });
  expect(await warnings()).toEqual(only(/from a file with the columns no, city.*If it was not this table's/));
});

test("a source's delete that a filter cut down to a wrong key is not blamed on the right one", async () => {
  const events = [change('c', 1, ANN), change('d', 2, { id: 1, shop: 0, name: '' })];
  const { warnings, set } = await lakeWith(events, { primaryKey: ['shop'], where: "row.name == 'Ann'" });
  set('primaryKey=id');
  expect(await warnings()).toEqual(only(/1 delete could not be applied, since a filter .* the earlier key shop\./));
});

test('a corrected key has a cure that fits, though the filter that cut its deletes down is gone', async () => {
  const events = [change('c', 1, ANN), change('d', 2, { id: 1, shop: 0, name: '' })];
  const flags = { primaryKey: ['shop'], where: "row.name == 'Ann'" };
  const { lakemark, warnings, set, reload, state } = await lakeWith(events, flags);
  set('primaryKey=id', 'where=');
  expect(await warnings()).toContainEqual(
    expect.stringMatching(/If it is right, .* been corrected since, run "lakemark resync t --reload"/),
  );
  await reload();
  await lakemark.send([change('r', 3, BO)]);
  expect([await state(), await warnings()]).toEqual([[BO], []]);
});

test("a filter's deletes under a wrong key are not blamed on the right one", async () => {
  const events = [change('c', 1, ANN), change('u', 2, AGAIN)];
  const { warnings, set } = await lakeWith(events, { primaryKey: ['shop'], where: "row.name == 'Ann'" });
  set('primaryKey=id');
  expect(await warnings()).toEqual(
    only(/wrote them under the earlier key shop\. .* If not, run "lakemark resync t --reload"/),
  );
});

test('a snapshot that is read again with a computed column is not blamed on the key', async () => {
  const { lakemark, warnings, set } = await lakeWith([change('r', 1, ANN)]);
  set('computedColumns.twice=row.id * 2');
  await lakemark.send([change('r', 1, ANN)]);
  expect(await warnings()).toEqual([]);
});

test('a filter that keeps out every row puts no blame on the rule or the key', async () => {
  const flags = { tables: { t: { primaryKey: ['id'], where: "row.name == 'ann'" } } };
  const { lakemark, warnings, set, dismiss } = await lakeWith([change('c', 1, ANN)], flags);
  expect(await warnings()).toEqual([]);
  set("tables.t.where=row.name in ['ann']");
  await dismiss(/an earlier where/);
  await lakemark.send([change('c', 2, { ...BO, name: 'ann' })]);
  expect(await warnings()).toEqual([]);
});

test('a key that every table overrides is not blamed', async () => {
  const flags = { primaryKey: ['no'], tables: { t: { primaryKey: ['id'] } } };
  expect(await (await lakeWith([change('c', 1, ANN)], flags)).warnings()).toEqual([]);
});

test('a key that is not unique is still warned of after several reloads', async () => {
  const snapshot = (lsn) => [ANN, BO].map((row) => change('r', lsn, row));
  const { lakemark, warnings, reload } = await lakeWith(snapshot(1), { primaryKey: ['shop'] });
  for (const epoch of [1, 2, 3]) {
    await reload(epoch);
    await lakemark.send(snapshot(1 + epoch));
    expect(await warnings()).toEqual(only(/several rows under one shop/));
  }
});

test.for([
  ['Ann', ''],
  [7, 0],
  ['Ann', '', ['code']],
  [7, 0, ['code']],
  ['0b8f1a52-6f0c-4c3b-9a57-0d1c2e3f4a5b', '00000000-0000-0000-0000-000000000000'],
])(
  'a key outside the replica identity, such as %j, is warned of where its deletes carry %j, hashed or not',
  async ([code, filler, hashColumns = []]) => {
    const events = [change('c', 1, { id: 1, code }), change('d', 2, { id: 1, code: filler })];
    const { warnings, set, state } = await lakeWith(events, { primaryKey: ['code'], hashColumns });
    expect(await warnings()).toEqual(only(/deletes name a row that never was.*primaryKey=COLUMNS/));
    set('primaryKey=id');
    expect([await warnings(), await state()]).toEqual([[], []]);
  },
);

test('filler is known in a hashed column that becomes the key later', async () => {
  const events = [change('c', 1, { id: 1, code: 7 }), change('d', 2, { id: 1, code: 0 })];
  const { warnings, set } = await lakeWith(events, { hashColumns: ['code'] });
  set('primaryKey=code');
  expect(await warnings()).toEqual(only(/deletes name a row that never was/));
});

test('no note has the hash of a value that was emptied', async () => {
  const emptied = { ...change('u', 2, { id: 2, code: '' }), before: { id: 1, code: 'Ann' } };
  const { lakemark } = await lakeWith([emptied], { hashColumns: ['code'] });
  expect(await lakemark.keys('log/t/_notes/blank')).toEqual([]);
});

test('filler is still known once redact has hashed it', async () => {
  const events = [change('c', 1, { id: 1, code: 7 }), change('d', 2, { id: 1, code: 0 })];
  const { lakemark, warnings, set } = await lakeWith(events, { primaryKey: ['code'] });
  set('hashColumns=code');
  await commands(lakemark, 't').redact();
  expect(await warnings()).toEqual(only(/deletes name a row that never was/));
});

test('a zero among the keys of other deletes is a key like any other', async () => {
  expect(await (await lakeWith([0, 1].map((id) => change('d', 1 + id, { id })))).warnings()).toEqual([]);
});

test('compaction warns of rows without the key, and no longer once a reload has removed them', async () => {
  const lakemark = compactedLake('delta', { primaryKey: ['id'], currentTables: true });
  const keyless = async () =>
    (await lakemark.attempt({ rebuild: true })).tables.find(({ kind }) => kind === 'current').keyless;
  await lakemark.send([{ id: 1 }, { other: 2 }]);
  expect(await keyless()).toBe(1);
  lakemark.flags = { ...lakemark.flags, epoch: 1 };
  await writeTruncate(lakemark.lake, (await openLog(lakemark.lake, parseFlags(lakemark.flags), 'changes')).table, NOW);
  await lakemark.send([{ id: 1 }]);
  expect(await keyless()).toBe(0);
});

test.for([
  ['every row has it', [change('c', 1, { tenant: 0, id: 1 }), change('d', 2, { tenant: 0, id: 2 })]],
  ['the source is MySQL', [change('d', 2, { tenant: 0, id: 2 }, { connector: 'mysql', file: 'b.1', pos: 4 })]],
])('a zero in the key of every delete is no filler where %s', async ([, events]) => {
  for (const hashColumns of [[], ['tenant']])
    expect(await (await lakeWith(events, { primaryKey: ['tenant', 'id'], hashColumns })).warnings()).toEqual([]);
});
