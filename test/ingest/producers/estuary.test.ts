import { expect, test } from 'vitest';
import { sortable } from '../../../shared/model/position.ts';
import { clockOf } from '../../../shared/model/uuid.ts';
import { change, raw, read, skipped } from './read.ts';

const UUID = '5f0c8a10-e6a4-11f0-8401-0b1c2d3e4f50';
const document = (op, source, meta = {}, row = { id: 1 }) => ({ ...row, _meta: { op, source, ...meta } });

test('a document gives its columns, source, earlier image and uuid', () => {
  const source = { schema: 'shop', table: 'orders', cursor: 'binlog.000009:120:1', tag: 'eu' };
  const meta = { uuid: UUID.toUpperCase(), before: { id: 1, fee: 1 } };
  expect(change(document('u', source, meta, { id: 1, fee: raw('1.10') }))).toEqual({
    op: 'u',
    columns: '{"id":1,"fee":1.10}',
    before: '{"id":1,"fee":1}',
    source: JSON.stringify(source),
    position: 'a9c120',
    order: sortable(String(clockOf(UUID))),
    row: 'a1',
    uuid: UUID,
  });
});

test('only a PostgreSQL update is partial', () => {
  expect(change(document('u', { loc: [1, 2, 3] }))).toMatchObject({ partial: true });
  expect(change(document('c', { loc: [1, 2, 3] })).partial).toBeUndefined();
  expect(change(document('u', { version: 3 })).partial).toBeUndefined();
});

test.each([
  [{ loc: [-1, 12, 0] }, 'a0b12a0'],
  [{ cursor: 'backfill:12' }, 'a0a0b12'],
  [{ lsn: '', seqval: 'AAAAAAAAAAAADA==' }, 'a0a0a0a0a0b12'],
  [{ rs_id: '0x000000.00000000.0000', ssn: 12 }, 'a0a0a0a0b12'],
  [{ seq: 0, off: 12 }, 'a0b12'],
  [{}, undefined],
])('a backfill row with %j is a snapshot, in the order of its offset', (source, position) => {
  const row = change(document('c', { ...source, snapshot: true }));
  expect([row.snapshot, row.position, row.positionUnreadable]).toEqual([true, position, undefined]);
});

test('the documented and the real spelling of a SQL Server LSN are one position', () => {
  const at = (lsn) => change(document('u', { lsn, seqval: 'AAAAAAAAAAAAAQ==' })).position;
  expect([at('0000002a:00000f10:0003'), at('AAAAKgAADxAAAw==')]).toEqual(['b42d3856a3a0a0a1', 'b42d3856a3a0a0a1']);
});

test.each([
  { loc: 'unknown' },
  { loc: [1, 2] },
  { cursor: 'binlog:4' },
  { lsn: '', seqval: '' },
  { scn: -1 },
  { version: 1.5 },
])('a streamed row with %j is written, and its position is reported as unreadable', (source) => {
  const row = change(document('u', source));
  expect([row.position, row.positionUnreadable]).toEqual([undefined, true]);
});

test('a MongoDB document is keyed by _id, with its snapshot flag in either place', () => {
  const source = { db: 'shop', collection: 'carts' };
  const expected = { keyColumns: ['_id'], snapshot: true };
  expect(change(document('c', source, { snapshot: true }, { _id: 'a' }))).toMatchObject(expected);
  expect(change(document('c', { ...source, snapshot: true }, {}, { _id: 'a' }))).toMatchObject(expected);
  expect(change(document('u', source, {}, { _id: 'a' })).positionUnreadable).toBeUndefined();
});

test("a uuid that is not version 1 is set aside, and a preview's stand-in is dropped", () => {
  const uuid = UUID.replace('-11f0', '-41f0');
  const row = change(document('c', {}, { uuid }));
  expect([row.uuid, row.shadowed]).toEqual([undefined, `{"_meta":{"uuid":"${uuid}"}}`]);
  expect(change(document('c', {}, { uuid: 'DocUUIDPlaceholder-1' })).shadowed).toBeUndefined();
});

test('a document with a uuid and no op is a create, and the rest of its _meta is kept', () => {
  expect(change({ id: 1, _meta: { uuid: UUID, file: 'a.csv', source: 'sftp', before: null } })).toMatchObject({
    op: 'c',
    uuid: UUID,
    shadowed: '{"_meta":{"file":"a.csv","source":"sftp"}}',
  });
});

test("a journal's acknowledgement is skipped", () => {
  expect(read({ _meta: { uuid: UUID, ack: true } })).toEqual(skipped('acknowledgement'));
});

test('an unknown op is refused', () => {
  expect(read(document('x', { table: 't' }))).toMatchObject({ code: 'invalid_event' });
});
