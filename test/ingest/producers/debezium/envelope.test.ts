import { describe, expect, test } from 'vitest';
import { change, raw, read, skipped } from '../read.ts';

const POSTGRES = { connector: 'postgresql', db: 'shop', schema: 'public', table: 'orders', ts_ms: 5, lsn: 20 };
const MYSQL = { connector: 'mysql', db: 'shop', table: 'orders', file: 'binlog.000003', pos: 4, row: 0 };
const event = (op, before, after, source = POSTGRES) => ({ before, after, source, op, ts_ms: 6 });
const IMAGES = { type: 'struct', fields: ['before', 'after'].map((field) => ({ field, fields: [] })) };
const TOAST = '__debezium_unavailable_value';

describe('an envelope', () => {
  const update = event('u', { id: 1, n: 1 }, { id: 1, n: 2 });

  test.each([update, { payload: update }, { schema: null, payload: update }])('is read bare or wrapped', (value) => {
    expect(change(value)).toEqual({
      op: 'u',
      columns: '{"id":1,"n":2}',
      before: '{"id":1,"n":1}',
      source: JSON.stringify(POSTGRES),
      position: 'a0b20',
      order: 'g6000000',
    });
  });

  test('without a source, or from an unknown connector, has no position and is not reported for it', () => {
    expect(change({ op: 'c', before: null, after: { id: 1 } })).toEqual({ op: 'c', columns: '{"id":1}', source: '{}' });
    const row = change(event('c', null, { id: 1 }, { connector: 'vitess', table: 't' }));
    expect([row.columns, row.position, row.positionUnreadable]).toEqual(['{"id":1}', undefined, undefined]);
  });

  test('that does not name its connector is placed by its source fields', () => {
    expect(change(event('c', null, { id: 1 }, { ...MYSQL, connector: undefined }))).toMatchObject({
      position: 'a3a4',
      row: 'a0',
    });
  });

  test('from Aurora DSQL is placed by its commit time in nanoseconds', () => {
    const source = { cluster: 'c', table: 't', ts_ms: 1767225600000, ts_ns: raw('1767225600000000001') };
    const row = change({ type: 'full', ...event('u', null, { id: 1 }, source) });
    expect([row.position, row.shadowed]).toEqual(['s1767225600000000001', undefined]);
  });

  test('keeps members that a transformation added', () => {
    expect(change({ ...update, region: 'eu' }).shadowed).toBe('{"region":"eu"}');
  });

  test.each([
    ['["10","20"]', 'b10b20'],
    ['[null,"20"]', 'b20b20'],
    ['[null,null]', 'a0b20'],
    [null, 'a0b20'],
  ])('from PostgreSQL with the sequence %s is at %s', (sequence, position) => {
    expect(change(event('c', null, { id: 1 }, { ...POSTGRES, sequence })).position).toBe(position);
  });

  test('whose position cannot be read is written and reported', () => {
    expect(change(event('c', null, { id: 1 }, { ...POSTGRES, lsn: null })).positionUnreadable).toBe(true);
  });

  test.each([
    ['r', 'first', true],
    ['r', undefined, true],
    ['c', 'true', true],
    ['c', true, true],
    ['c', 'last_in_data_collection', true],
    ['r', 'incremental', undefined],
    ['c', 'false', undefined],
    ['u', true, undefined],
  ])('with op %s and snapshot %j is a snapshot row: %s', (op, snapshot, expected) => {
    expect(change(event(op, null, { id: 1 }, { ...POSTGRES, snapshot })).snapshot).toBe(expected);
  });

  test('for a truncate is a keyless delete at its position', () => {
    expect(change({ op: 't', source: POSTGRES })).toMatchObject({
      op: 'd',
      columns: '{}',
      truncate: true,
      position: 'a0b20',
    });
  });
});

describe('the message key', () => {
  test.each([{ id: 1 }, { schema: null, payload: { id: 1 } }, { id: 1, __dbz__physicalTableIdentifier: 'a.b' }])(
    '%j names the key',
    (key) =>
      expect(change(event('c', null, { id: 1 }), { key })).toMatchObject({
        keyColumns: ['id'],
        messageKey: '{"id":1}',
      }),
  );

  test('of columns that the row lacks is not its key', () => {
    expect(change(event('c', null, { id: 1 }), { key: { tenant: 1 } }).keyColumns).toBeUndefined();
  });

  test('stands for the row of a delete that has no image', () => {
    expect(change(event('d', null, null), { key: { id: 1 } })).toMatchObject({ op: 'd', columns: '{"id":1}' });
  });
});

describe('a TOAST placeholder', () => {
  const base64 = Buffer.from(TOAST).toString('base64');

  test.each(
    [
      TOAST,
      base64,
      Buffer.from(TOAST).toString('hex'),
      [TOAST],
      [base64],
      [...Buffer.from(TOAST)],
      ['b68a35a7-17ad-35b3-af2a-ae46edb4545a'],
      { [TOAST]: TOAST },
      JSON.stringify({ [TOAST]: TOAST }),
    ].map((form) => [form]),
  )('spelled %j is removed from both images, and the row is partial', (doc) => {
    expect(change(event('u', { id: 1, doc }, { id: 1, doc, note: null }))).toMatchObject({
      columns: '{"id":1,"note":null}',
      before: '{"id":1}',
      partial: true,
    });
  });

  test('is removed from a deleted row', () => {
    expect(change(event('d', { id: 1, doc: TOAST }, null)).columns).toBe('{"id":1}');
  });

  test('inside a longer value is data', () => {
    expect(change(event('u', null, { id: 1, doc: `${TOAST}!`, list: [TOAST, 'x'] })).partial).toBeUndefined();
  });
});

describe('filler in a delete', () => {
  const zeros = {
    count: 0,
    weight: raw('0.0'),
    name: '',
    paid: false,
    price: 'AA==',
    priceAsText: '0.00',
    ratio: { scale: 0, value: 'AA==' },
    madeAt: '1970-01-01T00:00:00.000000Z',
    opensAt: '00:00:00Z',
    token: '00000000-0000-0000-0000-000000000000',
    settings: '{}',
    tags: [],
  };

  test("from PostgreSQL is each type's zero, and no real value", () => {
    const real = { a: 10, b: raw('0.01'), c: 'AQ==', d: true, e: '1970-01-02', f: [0], g: '007' };
    expect(change(event('d', { ...zeros, ...real }, null)).filler).toEqual(Object.keys(zeros));
  });

  test("includes a column's default when the schema is attached", () => {
    const before = { field: 'before', type: 'struct', fields: [{ field: 'status', type: 'string', default: 'new' }] };
    const deleted = (status) => ({
      schema: { type: 'struct', fields: [before] },
      payload: event('d', { status }, null),
    });
    expect([change(deleted('new')).filler, change(deleted('paid')).filler]).toEqual([['status'], undefined]);
  });

  test('is not looked for in MySQL, which logs the whole row', () => {
    expect(change(event('d', zeros, null, MYSQL)).filler).toBeUndefined();
  });
});

describe('a flattened row', () => {
  test('gives its added fields to the source', () => {
    const added = { __op: 'u', __table: 'orders', __lsn: 20, __source_ts_ms: 5, __ts_ms: 6, __deleted: 'false' };
    expect(change({ id: 1, __mine: 2, ...added })).toEqual({
      op: 'u',
      upsert: true,
      columns: '{"id":1,"__mine":2}',
      source: '{"table":"orders","lsn":20,"ts_ms":5}',
      position: 'a0b20',
      order: 'g6000000',
      flattened: true,
    });
  });

  test.each([
    [{ __deleted: 'true' }, 'd'],
    [{ __deleted: true }, 'd'],
    [{ __op: 'd' }, 'd'],
    [{ __deleted: 'false' }, 'c'],
    [{ __op: 'r' }, 'c'],
  ])('with %j has op %s', (added, op) => {
    expect(change({ id: 1, ...added })).toMatchObject({ op, columns: '{"id":1}' });
  });

  test('loses its TOAST placeholders too', () => {
    expect(change({ id: 1, doc: TOAST, __op: 'u' })).toMatchObject({ columns: '{"id":1}', partial: true });
  });
});

test.each([
  ['heartbeat', { ts_ms: 5 }],
  ['heartbeat', { schema: { type: 'struct', fields: [] }, payload: { ts_ms: 5 } }],
  ['transaction_marker', { status: 'BEGIN', id: '7:20', event_count: null, data_collections: null, ts_ms: 5 }],
  ['transaction_marker', { status: 'END', id: '7:20', event_count: 1, data_collections: [] }],
  ['schema_change', { source: MYSQL, databaseName: 'shop', ddl: 'CREATE TABLE t (id int)', tableChanges: [] }],
  ['schema_change', { source: { ...MYSQL, snapshot: 'true' }, ddl: 'DROP TABLE IF EXISTS t', tableChanges: [] }],
  ['logical_message', { op: 'm', source: POSTGRES, message: { prefix: 'p', content: '' } }],
  ['tombstone', { schema: null, payload: null }],
])('a %s is skipped', (reason, value) => expect(read(value)).toEqual(skipped(reason)));

test.each([
  ['an unknown op', event('x', null, { id: 1 }), 'invalid_event', 'its op'],
  ['no op', event(undefined, null, { id: 1 }), 'invalid_event', 'its op'],
  ["an envelope's schema and no op", { schema: IMAGES, payload: { after: { id: 1 } } }, 'invalid_event', 'its op'],
  ['an unknown __op', { id: 1, __op: 'x', __deleted: 'false' }, 'invalid_event', 'its __op'],
  ['no after image', event('u', { id: 1 }, null), 'invalid_event', 'after image'],
  ['a delete of no known row', event('d', null, null), 'invalid_event', 'replica identity'],
  ["Avro's unions", event('c', null, { 'shop.orders.Value': { id: 1 } }), 'unsupported_format', 'Avro'],
])('an event with %s is refused', (_, value, code, cause) => {
  expect(read(value)).toMatchObject({ code, message: expect.stringContaining(cause) });
});

test("the data of Debezium's CloudEvents, whose op lies in an attribute, is refused", () => {
  const reading = read({ before: null, after: { id: 1 } }, { properties: { iodebeziumop: 'c' } });
  expect(reading).toMatchObject({ code: 'unsupported_format', message: expect.stringContaining('CloudEvent') });
});
