import { expect, test } from 'vitest';
import { change, read, shown, skipped } from './read.ts';

const message = (type, fields) => ({
  database: 'shop',
  table: 'orders',
  type,
  es: 5000,
  ts: 6000,
  isDdl: false,
  ...fields,
});

test('each row of a statement is a change, with its own earlier values', () => {
  const data = [
    { id: '1', n: '007' },
    { id: '2', n: null },
  ];
  const changes = read(message('UPDATE', { data, old: [{ n: '1' }, { n: '2' }], pkNames: ['id'] })).map(shown);
  expect(changes).toMatchObject([
    { op: 'u', columns: '{"id":"1","n":"007"}', before: '{"n":"1"}', keyColumns: ['id'] },
    { op: 'u', columns: '{"id":"2","n":null}', before: '{"n":"2"}', keyColumns: ['id'] },
  ]);
  expect(JSON.parse(changes[0].source)).toEqual({ ...message('UPDATE'), pkNames: ['id'], ts_ms: 5000, db: 'shop' });
});

test('a table without a primary key has no key', () => {
  expect(change(message('INSERT', { data: [{ id: '1' }], pkNames: null })).keyColumns).toBeUndefined();
});

test('a TRUNCATE empties its table, and other statements are skipped', () => {
  expect(change(message('TRUNCATE', { isDdl: true, data: null }))).toMatchObject({ op: 'd', truncate: true });
  expect(read(message('ALTER', { isDdl: true, data: null }))).toEqual(skipped('schema_change'));
  expect(read(message('QUERY', { data: null }))).toEqual(skipped('control_message'));
});

test.each([
  message('MERGE', { data: [{ id: '1' }] }),
  message('INSERT', { data: [] }),
  message('INSERT', { data: [{ id: '1' }, 2] }),
  message('UPDATE', { data: [{ id: '1' }, { id: '2' }], old: [{ id: '3' }] }),
])('%j is refused whole', (value) => expect(read(value).code).toBe('invalid_event'));
