import { expect, test } from 'vitest';
import { change, read } from './read.ts';

const Keys = { id: { N: '1' } };
const record = (eventName, fields, outer = { tableName: 'carts' }) => ({
  eventName,
  ...outer,
  dynamodb: { Keys, ...fields },
});
const inserted = (v) => record('INSERT', { NewImage: { ...Keys, v } });

test.each([
  [{ S: '007' }, '"007"'],
  [{ N: '9007199254740993' }, '9007199254740993'],
  [{ N: '4.5e+60' }, '4.5e+60'],
  [{ N: '1,"admin":true' }, '"1,\\"admin\\":true"'],
  [{ BOOL: false }, 'false'],
  [{ NULL: true }, 'null'],
  [{ B: 'AQI=' }, '"AQI="'],
  [{ SS: ['a', 'b'] }, '["a","b"]'],
  [{ NS: ['1.10', 2] }, '[1.10,2]'],
  [{ L: [{ M: { S: { S: 'a' } } }, { L: [] }] }, '[{"S":"a"},[]]'],
])('%j becomes %s', (typed, plain) => {
  expect(change(inserted(typed)).columns).toBe(`{"id":1,"v":${plain}}`);
});

test('a number of over 38 digits becomes text, and the repair is listed', () => {
  const N = `1${'0'.repeat(60)}`;
  expect(change(inserted({ N }))).toMatchObject({ columns: `{"id":1,"v":"${N}"}`, repairs: ['number_as_text'] });
});

test('a modification has both images and its key, and its source has neither', () => {
  const images = { NewImage: { ...Keys, n: { N: '2' } }, OldImage: { ...Keys, n: { N: '1' } }, SizeBytes: 9 };
  expect(change(record('MODIFY', images))).toEqual({
    op: 'u',
    columns: '{"id":1,"n":2}',
    before: '{"id":1,"n":1}',
    source: '{"eventName":"MODIFY","tableName":"carts","SizeBytes":9,"table":"carts"}',
    keyColumns: ['id'],
    messageKey: '{"id":1}',
  });
});

test('a removal without an old image is its key', () => {
  expect(change(record('REMOVE'))).toMatchObject({ op: 'd', columns: '{"id":1}' });
});

test.each([
  [1767225600, undefined, 1767225600000000],
  [1767225600123, undefined, 1767225600123000],
  [1767225600123456, undefined, 1767225600123456],
  [2000, 'MICROSECOND', 2000],
  [2000, 'MILLISECOND', 2000000],
])('the time %d with precision %s is %d microseconds', (time, precision, micros) => {
  const row = change(
    record('REMOVE', { ApproximateCreationDateTime: time, ApproximateCreationDateTimePrecision: precision }),
  );
  expect([row.micros, JSON.parse(row.source).ts_ms]).toEqual([micros, Math.floor(micros / 1000)]);
});

test("a record forwarded from the table's own stream is named by its ARN and placed by its sequence number", () => {
  const eventSourceARN = 'arn:aws:dynamodb:eu-west-1:123456789012:table/carts/stream/2026-01-01T00:00:00.000';
  const row = change(record('REMOVE', { SequenceNumber: '100' }, { eventSourceARN }));
  expect([JSON.parse(row.source).table, row.position]).toEqual(['carts', 'c100']);
});

test.each([
  [record('UPSERT'), 'eventName'],
  [record('MODIFY'), 'NEW_AND_OLD_IMAGES'],
  [inserted('bare'), 'typed value'],
  [inserted({ L: [{ X: 1 }] }), 'typed value'],
  [record('REMOVE', { Keys: {} }), 'Keys'],
])('%j is refused', (event, cause) => {
  expect(read(event)).toMatchObject({ code: 'invalid_event', message: expect.stringContaining(cause) });
});
