// Whose rows an erasure takes, after keys have been passed on and the lake has been reloaded, backfilled or expired.
import { expect, test } from 'vitest';
import { ingest } from '../../shared/index.ts';
import { NOW, record } from '../support/lake.ts';
import { commands, holders } from './commands.ts';
import { backfill, change, HOUR, lakeWith } from './warned.ts';

const [ANN, SAM] = [{ name: 'annabel' }, { name: 'samuel' }];
const MOVE = [change('c', 1, { id: 1, ...ANN }), change('d', 2, { id: 1 }), change('c', 2, { id: 2, ...ANN })];
const REUSE = [...MOVE, change('c', 3, { id: 1, ...SAM })];

const whoIsIn = async ({ lake }) =>
  (
    await Promise.all([ANN, SAM].map(async ({ name }) => ((await holders(lake, [name])).length > 0 ? name : [])))
  ).flat();

test.for([{ keys: [{ id: 1 }] }, { matches: [SAM] }])(
  'after %j, erasing the key again does not take the row that had it before',
  async (first) => {
    const { lakemark } = await lakeWith(REUSE);
    await commands(lakemark, 't').erase(first);
    expect(await commands(lakemark, 't').erase({ keys: [{ id: 1 }] })).toMatchObject({ rows: 0, notFound: [0] });
    expect(await whoIsIn(lakemark)).toEqual([ANN.name]);
    expect(await commands(lakemark, 't').erase({ keys: [{ id: 2 }] })).toMatchObject({ rows: MOVE.length });
  },
);

test.for([
  [{ keys: [{ id: 1 }] }, ANN],
  [{ matches: [SAM] }, ANN],
  [{ matches: [ANN] }, SAM],
])("a backfill's row under a key that was passed on is its new owner's: %j", async ([request, { name }]) => {
  const { lakemark } = await lakeWith(REUSE);
  await backfill(lakemark, '1,7,samuel\n2,7,annabel', { asSnapshot: true });
  await commands(lakemark, 't').erase(request);
  expect(await whoIsIn(lakemark)).toEqual([name]);
});

test('a value from before a reload finds the reloaded row too', async () => {
  const { lakemark, reload } = await lakeWith([change('c', 1, { id: 1, shop: 6, ...ANN })]);
  await reload();
  await backfill(lakemark, '1,7,annabel\n2,7,samuel');
  await commands(lakemark, 't').erase({ matches: [{ shop: 6 }] });
  expect(await whoIsIn(lakemark)).toEqual([SAM.name]);
});

test("a match does not take the row that has its key after the source's truncate", async () => {
  const { lakemark } = await lakeWith([MOVE[0], change('t', 2, null), change('c', 3, { id: 1, ...SAM })]);
  await commands(lakemark, 't').erase({ matches: [ANN] });
  expect(await whoIsIn(lakemark)).toEqual([SAM.name]);
});

test('a row is followed to its former key after its history has expired', async () => {
  const { lakemark } = await lakeWith([...MOVE, ...[3, 4].map((lsn) => change('u', lsn, { id: 2, lsn, ...ANN }))]);
  expect(await commands(lakemark, 't').expire(NOW + HOUR)).toMatchObject({ rows: 1 });
  await commands(lakemark, 't').erase({ keys: [{ id: 2 }] });
  expect(await whoIsIn(lakemark)).toEqual([]);
});

test.for(['name', 'nick'])('%s is found under its old name in a row that has both', async (column) => {
  const { lakemark } = await lakeWith([change('c', 1, { id: 1, ...ANN, nick: null })], {
    renameColumns: { name: 'nick' },
  });
  await commands(lakemark, 't').erase({ matches: [{ [column]: ANN.name }] });
  expect(await whoIsIn(lakemark)).toEqual([]);
});

test('a quarantined file counts as unread, unless it is of another table', async () => {
  const { lakemark } = await lakeWith([MOVE[0], change('c', 2, { id: 1 }, { table: 'u' })]);
  for (const defaultTable of ['t', 'u'])
    await ingest('1,7,2026\n2,7,2027\n', { name: `${defaultTable}.csv`, lake: lakemark.lake, flags: { defaultTable } });
  expect(await commands(lakemark, 't').erase({ matches: [ANN] })).toMatchObject({ unreadable: 1 });
});

test('a match does not take another row that a reload has brought under its key', async () => {
  const { lakemark, reload } = await lakeWith([MOVE[0]]);
  await reload();
  await backfill(lakemark, '1,7,samuel');
  await commands(lakemark, 't').erase({ matches: [ANN] });
  expect(await whoIsIn(lakemark)).toEqual([SAM.name]);
});

test("a later owner's backfill does not part a reloaded row from its past", async () => {
  const { lakemark, reload } = await lakeWith([MOVE[0]]);
  await reload();
  await lakemark.send([change('r', 1, { id: 1, ...ANN }), ...REUSE.slice(1)]);
  await backfill(lakemark, '1,7,samuel', { asSnapshot: true });
  expect(await commands(lakemark, 't').erase({ keys: [{ id: 1 }] })).toMatchObject({ rows: 2 });
});

test('a reload does not tie a key to the row that has left it since', async () => {
  const { lakemark, reload } = await lakeWith([MOVE[0]]);
  await reload();
  await lakemark.send([change('r', 1, { id: 1, ...ANN }), ...REUSE.slice(1)]);
  expect(await commands(lakemark, 't').erase({ keys: [{ id: 1 }] })).toMatchObject({ rows: 1 });
  expect(await whoIsIn(lakemark)).toEqual([ANN.name]);
});

test.for([{ keys: [{ id: 1 }] }, { matches: [SAM] }])(
  'a delete that comes after its row was erased goes alone: %j',
  async (request) => {
    const { lakemark } = await lakeWith(REUSE);
    await commands(lakemark, 't').erase({ keys: [{ id: 1 }] });
    await lakemark.send([record(change('d', 4, { id: 1, ...SAM }), { time: NOW + HOUR })]);
    expect(await commands(lakemark, 't', { now: () => NOW + 2 * HOUR }).erase(request)).toMatchObject({ rows: 1 });
    expect(await whoIsIn(lakemark)).toEqual([ANN.name]);
  },
);

test('a row that is deleted twice goes with both deletes', async () => {
  const { lakemark } = await lakeWith([MOVE[0], change('d', 2, { id: 1 }), change('d', 3, { id: 1 })]);
  expect(await commands(lakemark, 't').erase({ matches: [ANN] })).toMatchObject({ rows: 3 });
});

test("a backfill's row stays its first owner's if the key passed on after the export", async () => {
  const { lakemark } = await lakeWith(REUSE.slice(1));
  await backfill(lakemark, '1,7,annabel', { asSnapshot: true });
  await commands(lakemark, 't').erase({ matches: [ANN] });
  expect(await whoIsIn(lakemark)).toEqual([SAM.name]);
});

test('a column that has taken an old name is not matched for the renamed one', async () => {
  const { lakemark } = await lakeWith([change('c', 1, { id: 1, nick: SAM.name, ...ANN })], {
    renameColumns: { name: 'nick' },
  });
  expect(await commands(lakemark, 't').erase({ matches: [{ nick: ANN.name }] })).toMatchObject({ rows: 0 });
});

test('a reloaded row is known by its text, though the export writes its dates and booleans otherwise', async () => {
  const sent = { id: 1, ...ANN, mail: 'old', active: true, born: 7305, seen: 1767225600000000 };
  const { lakemark, reload } = await lakeWith([change('c', 1, sent), change('u', 2, { ...sent, mail: 'new' })]);
  await reload();
  const { lake, flags } = lakemark;
  const csv = 'id,name,mail,active,born,seen\n1,annabel,new,t,1990-01-01,2026-01-01 00:00:00\n';
  await ingest(csv, { name: 't.csv', lake, flags, publishTime: NOW });
  expect(await commands(lakemark, 't').erase({ matches: [{ mail: 'old' }] })).toMatchObject({ rows: 3, laterKeys: [] });
});

test('one value in common does not make a reloaded row the same, and its key is named', async () => {
  const { lakemark, reload } = await lakeWith([change('c', 1, { id: 1, shop: 7, ...ANN })]);
  await reload();
  await lakemark.send([change('r', 3, { id: 1, shop: 7, ...SAM, phone: '5' })]);
  expect(await commands(lakemark, 't').erase({ matches: [ANN] })).toMatchObject({ rows: 1, laterKeys: [['1']] });
});

test("a backfill's row is its new owner's though its times and decimals are written otherwise", async () => {
  const sent = { id: 1, ...SAM, made: '2026-01-01T10:00:00.000000Z', rate: 2.5, visits: 1 };
  const { lakemark } = await lakeWith([MOVE[1], change('c', 3, sent)]);
  const [csv, flags] = [
    'id,name,made,rate,visits\n1,samuel,2026-01-01 10:00:00+00,2.50,2\n',
    { ...lakemark.flags, asSnapshot: true },
  ];
  await ingest(csv, { name: 't.csv', lake: lakemark.lake, flags, publishTime: NOW });
  expect(await commands(lakemark, 't').erase({ matches: [{ visits: 1 }] })).toMatchObject({ rows: 3, sharedKeys: 0 });
});

test("a backfill's row is its new owner's by the one value that can be compared", async () => {
  const { lakemark } = await lakeWith([...MOVE.slice(1), change('c', 3, { id: 1, ...SAM, born: 9000, joined: 20000 })]);
  const [csv, flags] = [
    'id,name,born,joined\n1,samuel,1994-08-23,2024-10-04\n',
    { ...lakemark.flags, asSnapshot: true },
  ];
  await ingest(csv, { name: 't.csv', lake: lakemark.lake, flags, publishTime: NOW });
  await commands(lakemark, 't').erase({ keys: [{ id: 1 }] });
  expect(await whoIsIn(lakemark)).toEqual([ANN.name]);
});

test("one value in common does not make a backfill's row the next owner's", async () => {
  const { lakemark } = await lakeWith([MOVE[1], change('c', 3, { id: 1, shop: 7, ...SAM, mail: 's' })]);
  const { lake, flags } = lakemark;
  await ingest('id,shop,name,mail\n1,7,annabel,a\n', {
    name: 't.csv',
    lake,
    flags: { ...flags, asSnapshot: true },
    publishTime: NOW,
  });
  await commands(lakemark, 't').erase({ matches: [ANN] });
  expect(await whoIsIn(lakemark)).toEqual([SAM.name]);
});

test.for([
  [ANN, { rows: 2, laterKeys: [['1']], unlikeKeys: [] }],
  [SAM, { rows: 3, laterKeys: [], unlikeKeys: [['1']] }],
])('a key that was deleted and made again with other values is named, for a match of %j', async ([match, outcome]) => {
  const { lakemark } = await lakeWith([MOVE[0], MOVE[1], REUSE[3]]);
  expect(await commands(lakemark, 't', { dryRun: true }).erase({ matches: [match] })).toMatchObject(outcome);
});

test('a match waits for redact while a key is hashed in only some rows', async () => {
  const { lakemark, set } = await lakeWith([MOVE[0]]);
  set('hashColumns=id');
  await lakemark.send([change('u', 2, { id: 1, name: 'anne' })]);
  const { erase, redact } = commands(lakemark, 't');
  await expect(erase({ matches: [ANN] })).rejects.toThrow('First run "lakemark redact t"');
  await redact();
  expect(await erase({ matches: [ANN] })).toMatchObject({ rows: 2 });
});

test('rows from before the key had its column are counted as left', async () => {
  const { lakemark, set } = await lakeWith([MOVE[0]]);
  set('primaryKey=uid');
  await lakemark.send([change('u', 2, { id: 1, uid: 'u', ...ANN })]);
  expect(await commands(lakemark, 't').erase({ keys: [{ uid: 'u' }] })).toMatchObject({ rows: 1, keylessLeft: 1 });
  expect(await commands(lakemark, 't').erase({ matches: [ANN] })).toMatchObject({ rows: 1, keylessLeft: 0 });
});
