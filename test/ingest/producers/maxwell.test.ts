import { expect, test } from 'vitest';
import { change, read, skipped } from './read.ts';

const event = (type, fields) => ({
  database: 'shop',
  table: 'orders',
  type,
  ts: 1767225600,
  data: { ID: 1 },
  ...fields,
});

test('an update has its changed columns as the earlier image, and its time in milliseconds', () => {
  const row = change(event('update', { old: { n: 1 }, primary_key: [1], primary_key_columns: ['ID'] }));
  expect(row).toMatchObject({ op: 'u', columns: '{"ID":1}', before: '{"n":1}', keyColumns: ['ID'] });
  expect(JSON.parse(row.source)).toEqual({
    ...{ database: 'shop', table: 'orders', type: 'update', ts: 1767225600, primary_key_columns: ['ID'] },
    ...{ ts_ms: 1767225600000, db: 'shop' },
  });
});

test.each([[{ database: 'shop', table: 'orders', 'pk.id': 1 }], [['shop', 'orders', [{ id: 1 }]]]])(
  'the message key %j names the key as the row spells it',
  (key) => expect(change(event('insert'), { key }).keyColumns).toEqual(['ID']),
);

test('the random message key of a keyless table names nothing', () => {
  expect(
    change(event('insert'), { key: { database: 'shop', table: 'orders', _uuid: 'x' } }).keyColumns,
  ).toBeUndefined();
});

test("a transaction's last row follows the others at its binlog offset", () => {
  const at = (fields) => change(event('update', { position: 'binlog.000002:90', ...fields })).position;
  expect(at({ xoffset: 10 }) < at({ commit: true })).toBe(true);
});

test('a bootstrapped row is a snapshot', () => {
  expect(change(event('bootstrap-insert'))).toMatchObject({ op: 'c', snapshot: true });
});

test.each([
  ['bootstrap-start', 'control_message', { data: {} }],
  ['bootstrap-complete', 'control_message', { data: {} }],
  ['table-alter', 'schema_change', { data: undefined, def: {}, old: {}, sql: 'ALTER TABLE orders' }],
  ['database-drop', 'schema_change', { data: undefined, table: undefined }],
])('%s is skipped as a %s', (type, reason, fields) => expect(read(event(type, fields))).toEqual(skipped(reason)));

test.each([event('replace', { xid: 1 }), event('insert', { data: null })])('%j is refused', (value) => {
  expect(read(value).code).toBe('invalid_event');
});
