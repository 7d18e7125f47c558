import { expect, test } from 'vitest';
import { compact } from '../../shared/compaction/compact.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { resolveTable } from '../../shared/flags/tables.ts';
import { resolveLakeTable } from '../../shared/log/tables.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { debezium } from '../support/events.ts';
import { deployment } from '../support/lake.ts';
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

test('a rule that matches a renamed table only by its source name also reaches compaction and status', async () => {
  const flags = { tables: { ...RENAME, 'shop.*': SHOP } };
  const { lake, keys } = await lakeOf(flags, [order(1)]);
  expect(await keys('pending/')).toHaveLength(1);
  await compact({ store: lake, flags: parseFlags(flags), now: Date.now, randomUuid: () => crypto.randomUUID() });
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
  const resolved = await resolveLakeTable(lake, parseFlags(flags), 'orders');
  expect(resolved).toMatchObject({ ...resolveTable(parseFlags(flags), name), doubts: [] });
});

test('merged tables that disagree on a flag of the whole table are named, and any of them gets it a marker', async () => {
  const { lake, keys } = await lakeOf(FLAGS, [order(1, { db: 'crm' }), order(2)]);
  expect(await keys('pending/')).toHaveLength(1);
  const { flags, doubts } = await resolveLakeTable(lake, parseFlags(FLAGS), 'orders');
  expect(flags.tableFormats).toEqual(['iceberg']);
  expect(doubts).toEqual(['primaryKey', 'tableFormats'].map((flag) => expect.stringContaining(`differ in ${flag}`)));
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
