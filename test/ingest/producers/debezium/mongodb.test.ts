import { expect, test } from 'vitest';
import { change, read } from '../read.ts';

const source = { connector: 'mongodb', db: 'shop', collection: 'carts', ts_ms: 5000, ord: 2 };
const event = (op, fields) => ({ before: null, after: null, source, op, ...fields });
const OID = '0123456789abcdef01234567';
const key = { id: `{"$oid": "${OID}"}` };

test.each([
  [`{"$oid": "${OID}"}`, `"${OID}"`],
  ['{"$numberLong": "9007199254740993"}', '9007199254740993'],
  ['{"$numberDecimal": "1.10"}', '1.10'],
  ['{"$numberDouble": "-Infinity"}', '"-Infinity"'],
  ['{"$date": 1767225600001}', '"2026-01-01T00:00:00.001Z"'],
  ['{"$date": "2026-01-01T01:00:00+01:00"}', '"2026-01-01T00:00:00.000Z"'],
  ['{"$date": {"$numberLong": "-1"}}', '"1969-12-31T23:59:59.999Z"'],
  ['{"$date": 9223372036854775807}', '9223372036854775807'],
  ['{"$binary": "AQI=", "$type": "00"}', '"AQI="'],
  ['{"$binary": {"base64": "AAECAwQFBgcICQoLDA0ODw==", "subType": "04"}}', '"00010203-0405-0607-0809-0a0b0c0d0e0f"'],
  ['{"$regex": "^a", "$options": "i"}', '{"pattern":"^a","options":"i"}'],
  ['{"$timestamp": {"t": 1, "i": 2}}', '{"t":1,"i":2}'],
  ['{"$undefined": true}', 'null'],
  ['{"$minKey": 1}', '{"$minKey":1}'],
  ['{"$ref": "carts", "$id": {"$numberInt": "1"}}', '{"$ref":"carts","$id":1}'],
  ['[{"a": [{"$numberInt": "1"}]}, "$oid"]', '[{"a":[1]},"$oid"]'],
])('%s becomes %s', (sent, plain) => {
  expect(change(event('c', { after: `{"_id": 1, "v": ${sent}}` })).columns).toBe(`{"_id":1,"v":${plain}}`);
});

test('a document inside its string gets the same repairs as an event', () => {
  const after = '{"_id": 1, "a": 1, "a": "\\ud800", "n": {"$numberDecimal": "1E+6000"}}';
  expect(change(event('c', { after }))).toMatchObject({
    columns: '{"_id":1,"a":"\ufffd","n":"1E+6000"}',
    repairs: ['duplicate_key', 'lone_surrogate', 'number_as_text'],
  });
});

test.each([
  [key, `"${OID}"`],
  [{ id: '"abc"' }, '"abc"'],
  [{ schema: null, payload: { id: '1004' } }, '1004'],
])('a delete without a pre-image takes its _id from the key %j', (sent, id) => {
  expect(change(event('d'), { key: sent })).toMatchObject({ op: 'd', columns: `{"_id":${id}}`, keyColumns: ['_id'] });
});

test('a delete with a pre-image, or with an oplog filter, needs no key', () => {
  expect(change(event('d', { before: '{"_id": 1, "n": 0}' })).columns).toBe('{"_id":1,"n":0}');
  expect(change(event('d', { filter: '{"_id": 1}' })).columns).toBe('{"_id":1}');
});

test('an update that only describes top-level fields is a partial row', () => {
  const updateDescription = { updatedFields: '{"n": 2}', removedFields: ['old'], truncatedArrays: null };
  expect(change(event('u', { updateDescription }), { key })).toMatchObject({
    columns: `{"_id":"${OID}","n":2,"old":null}`,
    partial: true,
  });
});

test.each([{ updateDescription: { updatedFields: '{' } }, { patch: '{"$set": {"n": 2}}' }, { after: '{"_id": ' }])(
  'an update with %j cannot be applied, and the refusal names the capture mode',
  (fields) => {
    expect(read(event('u', fields), { key }).message).toContain('change_streams_update_full');
  },
);

test('what an update without its document does inside fields is kept beside the row, by field', () => {
  const updateDescription = {
    updatedFields: '{"n": 2, "a.b": {"$numberLong": "7"}}',
    removedFields: ['a.c'],
    truncatedArrays: [{ field: 'items', size: 1 }],
  };
  expect(change(event('u', { updateDescription }), { key })).toMatchObject({
    columns: `{"_id":"${OID}","n":2}`,
    shadowed: '{"a":{"a.b":7,"a.c":null},"items":{"items.$size":1}}',
    source: expect.stringContaining('"unapplied":["a","items"]'),
  });
});

test('bare NaN and infinities become text, and a string that says so is left alone', () => {
  const after = '{"_id": 1,"a": NaN,"b": [-Infinity],"c": "\\" NaN"}';
  expect(change(event('c', { after })).columns).toBe('{"_id":1,"a":"NaN","b":["-Infinity"],"c":"\\" NaN"}');
});

test('a delete that names no document is refused', () => {
  expect(read(event('d')).message).toContain('pre-images');
});
