import { expect, test } from 'vitest';
import { compact } from '../../shared/compaction/compact.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { resolveTable } from '../../shared/flags/tables.ts';
import { resolveLakeTable } from '../../shared/log/tables.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { debezium } from '../support/events.ts';
import { deployment, PUBLISHED } from '../support/lake.ts';
import { tableRows } from '../support/tables.ts';

const RENAME = { '*.orders': { name: 'orders' } };
const SHOP = { tableFormats: ['iceberg'], primaryKey: ['id'] };
const FLAGS = { tables: { ...RENAME, 'shop.*': SHOP, 'crm.*': { primaryKey: ['uuid'] } } };

const order = (id, source = {}) => debezium('c', id, null, { id, uuid: `u${id}` }, source);

async function lakeOf(flags, events, options = {}) {
  const lakemark = deployment({ flags });
  await lakemark.send(events, options);
  return lakemark;
}

const compactIn = (store, flags) =>
  compact({ store, flags: parseFlags(flags), now: Date.now, randomUuid: () => crypto.randomUUID() });
const resolved = (lake, flags) => resolveLakeTable(lake, parseFlags(flags), 'orders');

/** Sends each order in a batch of its own, a second after the one before. */
async function sendApart({ send }, databases, from = 0) {
  for (const [at, db] of databases.entries()) {
    await send([order(from + at, { db })], { time: PUBLISHED + (from + at) * 1000 });
  }
}

/** Calls `before` with the key of each write. */
function watched(before) {
  const lake = new MemoryStore();
  const put = lake.putIfAbsent.bind(lake);
  lake.putIfAbsent = async (key, body) => {
    before(key);
    return put(key, body);
  };
  return lake;
}

test('a rule that matches a renamed table only by its source name also reaches compaction and status', async () => {
  const flags = { tables: { ...RENAME, 'shop.*': SHOP } };
  const { lake, keys } = await lakeOf(flags, [order(1)]);
  expect(await keys('pending/')).toHaveLength(1);
  await compactIn(lake, flags);
  expect(await tableRows(lake, 'iceberg', 'orders')).toMatchObject([{ id: 1n }]);
  expect(await keys('pending/')).toEqual([]);
  expect((await lakeStatus(lake, parseFlags(flags), { exact: false, ofWriters: true })).warnings).toEqual([]);
});

test.for([
  ['shop.public.orders', FLAGS, order(1), {}],
  ['crm.public.orders', FLAGS, order(1, { db: 'crm' }), {}],
  [
    'public.orders',
    { sourceDatabase: 'x', tables: { 'p*': { name: 'orders' }, '*.orders': SHOP } },
    order(1, { db: null }),
    {},
  ],
  ['shop.orders', FLAGS, { id: 1 }, { name: 'shop.orders' }],
])('the lake gives the rows of %s the flags that ingest gave them', async ([name, flags, event, options]) => {
  const { lake } = await lakeOf(flags, [event], options);
  expect(await resolved(lake, flags)).toMatchObject({ ...resolveTable(parseFlags(flags), name), doubts: [] });
});

test('merged tables that disagree on a flag of the whole table are named, and any of them gets it a marker', async () => {
  const { lake, keys } = await lakeOf(FLAGS, [order(1, { db: 'crm' }), order(2)]);
  expect(await keys('pending/')).toHaveLength(1);
  const { flags, doubts } = await resolveLakeTable(lake, parseFlags(FLAGS), 'orders');
  expect(flags.tableFormats).toEqual(['iceberg']);
  expect(doubts).toEqual(['primaryKey', 'tableFormats'].map((flag) => expect.stringContaining(`differ in ${flag}`)));
});

test.for([
  [{ tableFormats: ['delta'] }, ['delta', 'iceberg']],
  [{ tableFormats: [] }, ['iceberg']],
  [{ tableFormats: ['delta'], variantTypeEnabled: true }, ['delta']],
])('Iceberg for one source and %j for another give the merged table %j', async ([rule, formats]) => {
  const flags = { tables: { ...RENAME, 'shop.*': SHOP, 'crm.public.*': rule } };
  const { lake } = await lakeOf(flags, [order(1), order(2, { db: 'crm' })]);
  const { tables } = await compactIn(lake, flags);
  expect(tables).toMatchObject(formats.map((format) => ({ format, rows: 2, failures: [] })));
});

test('a source in the middle of the log stays known when its marker has gone and other rows have come', async () => {
  const flags = { tables: { ...RENAME, 'shop.*': SHOP } };
  const lakemark = deployment({ flags });
  await sendApart(lakemark, [...Array(40).fill('crm'), 'shop']);
  await compactIn(lakemark.lake, flags);
  expect(await lakemark.keys('pending/')).toEqual([]);
  await sendApart(lakemark, Array(5).fill('crm'), 41);
  expect(await resolved(lakemark.lake, flags)).toMatchObject({
    sourceNames: ['*.orders', 'crm.public.orders', 'shop.public.orders'],
    flags: SHOP,
  });
});

test('rows from before the rule give their names from the oldest 32 objects, whatever follows', async () => {
  const lakemark = deployment({ flags: { tables: RENAME } });
  await sendApart(lakemark, [...Array(31).fill('crm'), 'shop', 'late']);
  expect(await lakemark.keys('log/orders/_notes/')).toEqual([]);
  const { sourceNames } = await resolved(lakemark.lake, FLAGS);
  expect(sourceNames).toEqual(['*.orders', 'crm.public.orders', 'shop.public.orders']);
});

test('the search for such names ends after a megabyte', async () => {
  const lakemark = deployment({ flags: { compression: 'none', tables: RENAME } });
  const large = (id) => debezium('c', id, null, { id, text: 'x'.repeat(600_000) });
  await lakemark.send([large(1), large(2)]);
  await sendApart(lakemark, ['crm'], 3);
  expect((await resolved(lakemark.lake, FLAGS)).sourceNames).toEqual(['*.orders', 'shop.public.orders']);
});

test('a warm function notes a source once, before its rows, and fails the batch until the note is stored', async () => {
  const written = [];
  let isDown = true;
  const lake = watched((key) => {
    if (isDown && key.includes('/_notes/')) throw new Error('S3 is down');
    if (key.startsWith('log/')) written.push(key.includes('/_notes/source-') ? 'note' : 'rows');
  });
  const lakemark = deployment({ flags: FLAGS, lake });
  await expect(lakemark.send([order(1)])).rejects.toThrow('S3 is down');
  isDown = false;
  await sendApart(lakemark, ['shop', 'shop']);
  expect(written).toEqual(['note', 'rows', 'rows']);
  const [key] = await lakemark.keys('log/orders/_notes/');
  expect(String(await lake.get(key))).toBe('{"kind":"source","name":"shop.public.orders"}\n');
});

test('the note of a source that is now renamed to another table is ignored', async () => {
  const { lake } = await lakeOf(FLAGS, [order(1), order(2, { db: 'crm' })]);
  const flags = { tables: { ...FLAGS.tables, 'crm.public.orders': { name: 'leads' } } };
  expect((await resolved(lake, flags)).sourceNames).toEqual(['*.orders', 'shop.public.orders']);
});

test('a damaged note of a source is warned of, and holds up no compaction', async () => {
  const { lake } = await lakeOf(FLAGS, [order(1)]);
  await lake.putIfAbsent('log/orders/_notes/source-0.json', Buffer.from('{}'));
  expect(await compactIn(lake, FLAGS)).toMatchObject({
    tables: [{ rows: 1 }],
    doubts: [expect.stringContaining('source-0.json is damaged')],
  });
});

test('plain rows that do not say what their table was renamed from leave a doubt that names the rule', async () => {
  const { lake } = await lakeOf({ tables: RENAME }, [{ id: 1 }], { name: 'shop.orders' });
  const { doubts } = await resolveLakeTable(lake, parseFlags(FLAGS), 'orders');
  expect(doubts).toEqual([expect.stringContaining('only ingest can apply the rule for "shop.*"')]);
});

test('where the flags alone decide, the log is not read', async () => {
  const flags = parseFlags({ tables: { ...RENAME, '*.customers': SHOP, '*': { historyMode: true } } });
  expect(await resolveLakeTable(undefined, flags, 'orders')).toMatchObject({ flags: { historyMode: true } });
});
