import { validate, version } from 'uuid';
import { describe, expect, test } from 'vitest';
import { CHANGED, debezium, estuary } from '../../support/events.ts';
import { deployment, PUBLISHED, record, rowsFor } from '../../support/lake.ts';

const EVERYTHING = {
  historyMode: true,
  includeFullSourceTableName: true,
  includeSourceMetadata: true,
  persistExtraMetadata: true,
  persistKey: true,
  variantTypeEnabled: true,
  staticColumns: { site: 'eu "1"', tier: 2 },
  primaryKey: ['id'],
};
const SEQUENCE = '49600000000000000000000000000000000000000000000000000000';

test('with every flag on, a row has every column', async () => {
  const [row] = await rowsFor([record(estuary('c', 9, { id: 1 }), { key: 'k1' })], EVERYTHING);
  const source = { schema: 'public', table: 'orders', ts_ms: CHANGED, loc: [9, 9, 9], snapshot: false };
  expect(row).toEqual({
    id: 1,
    _meta: {
      uuid: expect.any(String),
      op: 'c',
      source,
      position: `a0-2-a9a9a9-m${PUBLISHED}zb56${SEQUENCE}`,
      key: { id: '1' },
    },
    flow_published_at: '2026-03-01T12:00:00.2500000Z',
    __artie_delete: false,
    __artie_only_set_delete: false,
    __artie_operation: 'CREATE',
    __artie_updated_at: '2026-03-01T12:00:05.000Z',
    __artie_db_updated_at: '2026-03-01T11:59:58.125Z',
    __artie_full_source_table_name: 'public.orders',
    __artie_source_metadata: source,
    site: 'eu "1"',
    tier: 2,
    __meta: {
      __messageOffset: SEQUENCE,
      __source: 'changes/shardId-000000000000',
      __publishTime: PUBLISHED,
      __eventTime: CHANGED,
      __schemaVersion: null,
      __properties: {},
    },
    __key: 'azE=',
  });
});

test('by default a row gains _meta, its publish time and the two delete flags', async () => {
  const [row] = await rowsFor([{}]);
  expect(Object.keys(row)).toEqual(['_meta', 'flow_published_at', '__artie_delete', '__artie_only_set_delete']);
  expect(row._meta).toMatchObject({ op: 'c', source: { snapshot: false } });
});

test("the user's text is copied as it came", async () => {
  const lakemark = deployment();
  const columns = '"id":9007199254740993,"fee":1.10,"s":"\\u00e9é😀\\/","tags":{"Env":1E2,"env":-0.0}';
  await lakemark.send([
    `{${columns}}`,
    `{"_meta":{"op":"c","source":{"table":"t","ts_ns":1559033904863879001}},${columns}}`,
  ]);
  const [plain, change] = await lakemark.lines();
  for (const line of [plain, change]) expect(line.startsWith(`{${columns},"_meta":`)).toBe(true);
  expect(change).toContain('"ts_ns":1559033904863879001');
});

test('repairs are listed on the row and counted', async () => {
  const lakemark = deployment();
  const summary = await lakemark.send(['{"a":1,"a":"\\ud800","n":1e999}', '{"a":1}']);
  const [repaired, sound] = await lakemark.rows();
  expect(repaired).toMatchObject({ a: '\ufffd', n: '1e999' });
  expect(repaired._meta.repairs).toEqual(['duplicate_key', 'lone_surrogate', 'number_as_text']);
  expect([sound._meta.repairs, summary.repaired]).toEqual([undefined, 1]);
});

test('columns named like ours, in any case, are moved and forge nothing', async () => {
  const forged = {
    __ARTIE_DELETE: true,
    _meta: 'mine',
    lakemark_date: 1,
    Site: 'us',
    flow_published_at: 0,
    _rescued: 2,
  };
  const [row] = await rowsFor([{ id: 1, ...forged }], { staticColumns: { site: 'eu' } });
  expect(row._meta.shadowed).toEqual(forged);
  expect(row).toMatchObject({ id: 1, site: 'eu', __artie_delete: false });
  expect(row).not.toHaveProperty('Site');
});

test.each([0, undefined, 'REDACTED', 1e18])('a change time of %s is null', async (ts_ms) => {
  const [row] = await rowsFor([debezium('c', 1, null, { id: 1 }, { ts_ms })], EVERYTHING);
  expect([row.__artie_db_updated_at, row.__meta.__eventTime]).toEqual([null, null]);
});

test('sourceTag and sourceDatabase fill what the event lacks, and rename nothing', async () => {
  const lakemark = deployment({ flags: { sourceTag: 'eu', sourceDatabase: 'main', includeFullSourceTableName: true } });
  const { tables } = await lakemark.send([
    estuary('c', 1, { id: 1 }),
    debezium('c', 1, null, { id: 1 }, { tag: 'us' }),
  ]);
  expect(tables).toEqual({ 'public.orders': 1, 'shop.public.orders': 1 });
  const [filled, own] = await lakemark.rows();
  expect([filled._meta.source, own._meta.source]).toMatchObject([
    { db: 'main', tag: 'eu' },
    { db: 'shop', tag: 'us' },
  ]);
  expect(filled.__artie_full_source_table_name).toBe('main.public.orders');
});

test('a partial row lists the columns that it really set to null', async () => {
  const [row] = await rowsFor([estuary('u', 1, { id: 1, note: null })]);
  expect(row._meta).toMatchObject({ partial: true, nulls: ['note'] });
});

describe('the key', () => {
  test('is text in name order, so that 1 and "1" are one key', async () => {
    const rows = await rowsFor(['{"b":1,"a":"x"}', '{"a":"\\u0078","b":"1"}'], { primaryKey: ['b', 'a'] });
    expect(rows.map((row) => JSON.stringify(row._meta.key))).toEqual(Array(2).fill('{"a":"x","b":"1"}'));
  });

  test('tells apart ids that a double would merge', async () => {
    const rows = await rowsFor(['{"id":9007199254740993}', '{"id":9007199254740992}'], { primaryKey: ['id'] });
    expect(rows.map((row) => row._meta.key.id)).toEqual(['9007199254740993', '9007199254740992']);
  });

  test('may hold the tag, and is found whatever its case', async () => {
    const [row] = await rowsFor([{ ID: 1 }], { primaryKey: ['id', '_meta.source.tag'], sourceTag: 'eu' });
    expect(row._meta.key).toEqual({ ID: '1', '_meta.source.tag': 'eu' });
  });

  test('is never guessed, and a row that lacks it is written with a warning', async () => {
    expect((await rowsFor([{ id: 1 }]))[0]._meta.key).toBeUndefined();
    const summary = await deployment({ flags: { primaryKey: ['id'] } }).send([{ other: 1 }]);
    expect(summary).toMatchObject({ written: 1, warnings: [{ code: 'key_missing', rows: 1 }] });
  });
});

describe('the uuid', () => {
  test('is version 1 and differs by shard, sequence number and place in the record', async () => {
    const lakemark = deployment();
    for (const shard of [0, 1]) await lakemark.send(Array(2000).fill('{}{}[{},{}]'), { shard, first: 0 });
    const uuids = (await lakemark.rows()).map((row) => row._meta.uuid);
    expect(new Set(uuids).size).toBe(16_000);
    expect(uuids.every((uuid) => validate(uuid) && version(uuid) === 1)).toBe(true);
  });

  test('is part of the format, so its derivation never changes', async () => {
    const rows = await rowsFor([{}, {}]);
    expect(rows.map((row) => row._meta.uuid)).toMatchInlineSnapshot(`
      [
        "2c7e05a0-1566-11f1-99a0-97eb9629bc99",
        "2c7e05a0-1566-11f1-9596-6d094933c759",
      ]
    `);
  });

  test('is kept when a valid one comes in, and then gives the publish time', async () => {
    const uuid = '85bad119-15f2-11ee-8401-43f05f562888';
    const [kept, made] = await rowsFor([estuary('c', 1, {}, { uuid }), estuary('c', 2, {}, { uuid: 'placeholder' })]);
    expect([kept._meta.uuid, kept.flow_published_at]).toEqual([uuid, '2023-06-28T20:29:46.4945945Z']);
    expect([version(made._meta.uuid), made.flow_published_at]).toEqual([1, '2026-03-01T12:00:00.2500000Z']);
  });
});
