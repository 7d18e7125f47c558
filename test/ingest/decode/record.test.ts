import { deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { decodeRecord } from '../../../shared/ingest/decode/record.ts';
import { offsetOf } from '../../../shared/model/message.ts';
import { deployment } from '../../support/lake.ts';
import { aggregate, brief, bytes, field, fromRecord, latin1, pathsOf, recordMessage, sealed } from './support.ts';

const ROW = '{"id":1,"name":"Zoë 🦆"}';
const SCHEMA_VERSION = Buffer.alloc(16, 7);

describe('one event in a record', () => {
  test.each([
    ['as it is', ROW],
    ['with white space around it', `\n ${ROW}\r\n`],
    ['pretty-printed', JSON.stringify(JSON.parse(ROW), null, 2)],
    ['after a byte-order mark', `\ufeff${ROW}`],
    ['in UTF-16', Buffer.from(`\ufeff${ROW}`, 'utf16le')],
    ['in UTF-16 without a mark', Buffer.from(ROW, 'utf16le')],
    ['in big-endian UTF-16 without a mark', Buffer.from(ROW, 'utf16le').swap16()],
    ['gzipped', gzipSync(ROW)],
    ['gzipped twice', gzipSync(gzipSync(ROW))],
    ['gzipped and padded with zeros', bytes(gzipSync(ROW), [0, 0, 0])],
    ["behind Confluent's prefix", bytes([0, 0, 0, 0, 123], ROW)],
    ["behind Glue's prefix", bytes([3, 0], SCHEMA_VERSION, ROW)],
    ["compressed behind Glue's prefix", bytes([3, 5], SCHEMA_VERSION, deflateSync(ROW))],
  ])('%s is read', (_, data) => {
    expect(brief(fromRecord(data))).toEqual([ROW]);
  });

  test('given as text, it keeps its message', () => {
    const message = recordMessage(ROW);
    expect(decodeRecord(message)[0].message).toBe(message);
  });

  test('a replacement character that was really sent is no fault', () => {
    expect(brief(fromRecord('{"a":"\ufffd"}'))).toEqual(['{"a":"\ufffd"}']);
  });
});

describe('a record without a row', () => {
  test.each([
    ['no bytes', '', 'tombstone'],
    ['null', 'null', 'tombstone'],
    ['null on a line', 'null\n', 'tombstone'],
    ['gzip of nothing', gzipSync(''), 'tombstone'],
    ['a line break', '\n', 'empty_object'],
    ['an empty array', '[]', 'empty_object'],
    ['an empty aggregate', aggregate([]), 'empty_object'],
    ['a number', '42', 'not_an_object'],
    ['a list of numbers', '[1,2]', 'not_an_object'],
    ['several lines of prose', 'one\ntwo\n', 'invalid_json'],
    ['half an object', '{"id":', 'invalid_json'],
    ['the bytes FF FE', bytes([0xff, 0xfe]), 'invalid_encoding'],
    ['Latin-1', latin1('{"name":"Zoë"}'), 'invalid_encoding'],
    ['UTF-16 with a lone surrogate', Buffer.from('\ufeff{"a":"\ud800"}', 'utf16le'), 'invalid_encoding'],
    ['gzip that is cut short', gzipSync(ROW).subarray(0, -3), 'corrupt_wrapper'],
    ['gzip with data after its padding', bytes(gzipSync(ROW), [0], ROW), 'corrupt_wrapper'],
  ])('%s gives one outcome, which keeps the bytes if it is a refusal', (_, data, outcome) => {
    const decoded = fromRecord(data);
    expect(brief(decoded)).toEqual([outcome]);
    if (decoded[0].kind === 'rejection') expect(decoded[0].message).toEqual(recordMessage(Buffer.from(data)));
  });

  test.each([
    ['Avro or Protobuf behind a schema-registry prefix', bytes([0, 0, 0, 0, 9, 2, 6], 'Ann')],
    ['Avro or Protobuf behind a schema-registry prefix', bytes([3, 0], SCHEMA_VERSION, field(1, 5))],
    ['Protobuf', bytes(field(1, 150), field(2, `\n${ROW.slice(0, 7)}}\n`))],
    ['Avro', bytes([0xc3, 1], 'fingerpr', [2])],
    ['Zstandard', bytes([0x28, 0xb5, 0x2f, 0xfd, 0])],
  ])('%s is refused by name', (name, data) => {
    expect(fromRecord(data)).toMatchObject([{ code: 'unsupported_format', reason: expect.stringContaining(name) }]);
  });
});

describe('several events in a record', () => {
  test('objects joined without line breaks, and a pretty-printed third, are three lines in the log', async () => {
    const lakemark = deployment();
    await lakemark.send(['{"id":1,"s":"}{"}{"id":2}{\n  "id": 3\n}']);
    const rows = await lakemark.rows();
    expect(rows).toMatchObject([{ id: 1, s: '}{' }, { id: 2 }, { id: 3 }]);
    expect(new Set(rows.map((row) => row._meta.uuid)).size).toBe(3);
  });

  test('a bad line costs that line', () => {
    const decoded = fromRecord('{"id":1}\n{"id":\n{"id":3}\n');
    expect(brief(decoded)).toEqual(['{"id":1}', 'invalid_json', '{"id":3}']);
    expect(decoded[1]).toMatchObject({ scope: 'event', message: { path: [1], data: '{"id":' } });
  });

  test('a delete, then no bytes, then null, is one row and two counted tombstones', async () => {
    const lakemark = deployment();
    const source = { connector: 'postgresql', schema: 'public', table: 't', lsn: 5, ts_ms: 1 };
    await lakemark.send([{ op: 'd', before: { id: 1 }, after: null, source }, '', 'null']);
    expect(await lakemark.rows()).toMatchObject([{ id: 1, _meta: { op: 'd' } }]);
    expect(lakemark.summary()).toMatchObject({ read: 3, skipped: 2, quarantined: 0 });
  });
});

describe('KPL', () => {
  const three = aggregate(['{"id":1}', gzipSync('{"id":2}'), '{"id":3}']);

  test('each record of an aggregate has its own key and offset', () => {
    const decoded = fromRecord(three);
    expect(brief(decoded)).toEqual(['{"id":1}', '{"id":2}', '{"id":3}']);
    expect(decoded.map(({ message }) => `${message.key} ${offsetOf(message)}`)).toEqual([
      'key-0 7:0',
      'key-1 7:1',
      'key-2 7:2',
    ]);
  });

  test('a plain record and an aggregate of three are four rows, and a copy with a wrong MD5 is quarantined whole', async () => {
    const wrong = bytes(three.subarray(0, -1), [three.at(-1) ^ 1]);
    const lakemark = deployment();
    await lakemark.send(['{"id":0}', three, wrong]);
    const rows = await lakemark.rows();
    expect(rows.map(({ id }) => id)).toEqual([0, 1, 2, 3]);
    expect(new Set(rows.map((row) => row._meta.uuid)).size).toBe(4);
    expect(await lakemark.quarantine()).toMatchObject([
      { code: 'corrupt_wrapper', scope: 'record', message: { data: wrong } },
    ]);
  });

  test('a bad record in an aggregate costs that record', () => {
    const decoded = fromRecord(aggregate(['{"id":1}{"id":2}', bytes([0x1f, 0x8b, 0]), '', '{"id":3}']));
    expect(brief(decoded)).toEqual(['{"id":1}', '{"id":2}', 'corrupt_wrapper', 'tombstone', '{"id":3}']);
    expect(pathsOf(decoded)).toEqual([[0, 0], [0, 1], [1], [2], [3]]);
  });

  test('hash keys, tags and unknown fields are passed over, and the key table may come last', () => {
    const record = bytes(field(1, 1), field(2, 0), field(3, ROW), field(4, field(1, 'tag')));
    const data = sealed(bytes(field(3, record), field(2, '123'), [0x4d, 1, 2, 3, 4], field(1, 'a'), field(1, 'b')));
    expect(fromRecord(data)).toMatchObject([{ kind: 'document', message: { key: 'b', aggregated: true } }]);
  });

  test.each([
    ['a key index past the table', bytes(field(1, 'k'), field(3, bytes(field(1, 1), field(3, ROW))))],
    ['a record without data', bytes(field(1, 'k'), field(3, field(1, 0)))],
    ['a length past the end', bytes(field(1, 'k'), [0x1a, 0x7f, 1])],
    ['a varint without an end', bytes([0x28], Buffer.alloc(12, 0xff))],
    ['a number in place of a record', field(3, 1)],
  ])('%s is refused although the checksum is right', (_, protobuf) => {
    expect(brief(fromRecord(sealed(protobuf)))).toEqual(['corrupt_wrapper']);
  });
});
