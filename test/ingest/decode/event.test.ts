import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { decodeEvent } from '../../../shared/ingest/decode/event.ts';
import { JsonObject } from '../../../shared/json/object.ts';
import { rowsFor } from '../../support/lake.ts';
import { brief, fromRecord, inFull, logBatch, pathsOf, recordMessage } from './support.ts';

const TOPIC = 'persistent://shop/live/orders-partition-3';
const CLOUD_EVENT = { specversion: '1.0', id: 'e1', source: '/shop', type: 'order.placed' };
const WIDE = '{"id":9007199254740993}';

const base64 = (data) => Buffer.from(data).toString('base64');

/** Decodes an event, and holds it to the promise that a replay of each outcome gives that outcome again. */
function decode(event, more = {}) {
  const decoded = decodeEvent(recordMessage(typeof event === 'string' ? event : JSON.stringify(event), more));
  for (const each of decoded) if (each.message) expect(inFull(decodeEvent(each.message))).toEqual(inFull([each]));
  return decoded;
}

describe('Pulsar', () => {
  test("the full message gives its payload, and its properties join the transport's", () => {
    const headers = JsonObject.from([
      ['a', '"kafka"'],
      ['b', '"kafka"'],
    ]);
    const [{ object, message }] = decode(
      { payloadBase64: base64(WIDE), properties: { b: 'pulsar' } },
      { properties: headers },
    );
    expect(object.text).toBe(WIDE);
    expect(message.properties.text).toBe('{"a":"kafka","b":"pulsar"}');
  });

  test('the expanded value brings key, topic and event time into the row', async () => {
    const event = { topicName: TOPIC, key: 'k1', payload: { id: 1 }, properties: { p: 'q' }, eventTime: 1700 };
    expect(decode(event)[0].message.topic).toBe('orders');
    const flags = { persistExtraMetadata: true, persistKey: true, variantTypeEnabled: true };
    expect(await rowsFor([event], flags)).toMatchObject([
      { id: 1, __key: base64('k1'), __meta: { __properties: { p: 'q' }, __eventTime: 1700 } },
    ]);
  });

  test('a flattened value gives the same', () => {
    const [{ object, message }] = decode({ topicName: TOPIC, 'payload.id': 1, 'payload.a.b': 2, 'properties.p': 'q' });
    expect([object.text, message.properties.text]).toEqual(['{"id":1,"a.b":2}', '{"p":"q"}']);
  });

  test.each([
    ['a payload of text', { topicName: TOPIC, payload: WIDE }, WIDE],
    ['a payload of bytes', { topicName: TOPIC, payload: base64(WIDE) }, WIDE],
    ['a gzipped payload', { payloadBase64: base64(gzipSync(WIDE)), properties: {} }, WIDE],
    ['a short topic beside a third field', { topicName: 't', payload: { id: 1 }, eventTime: 5 }, '{"id":1}'],
    ['a key without a payload', { topicName: TOPIC, key: 'k' }, 'tombstone'],
    ['an empty payload', { payloadBase64: '', properties: {} }, 'tombstone'],
    ['a payload that is a list', { topicName: TOPIC, payload: [1] }, 'not_an_object'],
    ['damaged base64', { payloadBase64: `${base64(WIDE)}*`, properties: {} }, 'corrupt_wrapper'],
    ['an encrypted message', { payloadBase64: 'AAAA', encryptionCtx: {} }, 'unsupported_format'],
  ])('%s has its own outcome', (_, event, outcome) => {
    expect(brief(decode(event))).toEqual([outcome]);
  });

  test('a repair inside the payload is reported', () => {
    expect(decode(`{"topicName":"${TOPIC}","payload":{"a":1,"a":2}}`)).toMatchObject([{ repairs: ['duplicate_key'] }]);
  });
});

describe('CloudEvents', () => {
  test('the data is the row and the attributes describe it', () => {
    const time = '2026-01-01T01:00:00.5+01:00';
    const [{ object, message }] = decode({ ...CLOUD_EVENT, time, partitionkey: 'k', n: 5, data: { id: 1 } });
    expect(object.text).toBe('{"id":1}');
    expect(message).toMatchObject({ key: 'k', eventTime: Date.UTC(2026, 0, 1, 0, 0, 0, 500) });
    expect(JSON.parse(message.properties.text)).toEqual({ ...CLOUD_EVENT, time, partitionkey: 'k', n: '5' });
  });

  test('JSON in data_base64 is read', () => {
    expect(brief(decode({ ...CLOUD_EVENT, data_base64: base64(WIDE) }))).toEqual([WIDE]);
  });

  test.each([{}, { data: 'text' }, { data: [1] }, { datacontenttype: 'image/png', data_base64: 'AAAA' }])(
    'with %j the event itself is the row',
    (rest) => {
      const event = JSON.stringify({ ...CLOUD_EVENT, ...rest });
      expect(brief(decode(event))).toEqual([event]);
    },
  );

  test('inside a Pulsar message both are opened', () => {
    const [{ object, message }] = decode({ topicName: TOPIC, payload: { ...CLOUD_EVENT, data: { id: 1 } } });
    expect([object.text, message.topic, message.properties.string('type')]).toEqual([
      '{"id":1}',
      'orders',
      'order.placed',
    ]);
  });

  test("Debezium's converter, whose deletes would pass for inserts, is refused by name", () => {
    const [rejection] = decode({ ...CLOUD_EVENT, iodebeziumop: 'd', data: { before: { id: 1 }, after: null } });
    expect(rejection.reason).toContain('CloudEventsConverter');
  });
});

describe('CloudWatch Logs', () => {
  test('a logged object is the row, and any other text becomes one', () => {
    const decoded = decode(logBatch([`${WIDE}\n`, 'START', '{"cut', '']));
    const asRow = (message, at) =>
      JSON.stringify({ id: `e${at}`, timestamp: 5000 + at, message, owner: '1', logGroup: 'g', logStream: 's' });
    expect(brief(decoded)).toEqual([WIDE, asRow('START', 1), asRow('{"cut', 2), asRow('', 3)]);
    expect(pathsOf(decoded)).toEqual([[0], [1], [2], [3]]);
    expect(decoded[0].message.eventTime).toBe(5000);
    expect(decoded[0].message.properties.text).toBe('{"owner":"1","logGroup":"g","logStream":"s","id":"e0"}');
  });

  test('a repair is reported on the event that needed it', () => {
    expect(fromRecord(logBatch(['fine', 'cut \ud83e'])).map(({ repairs }) => repairs)).toEqual([
      [],
      ['lone_surrogate'],
    ]);
  });

  test('a control message is a skip', () => {
    expect(brief(fromRecord(gzipSync(logBatch(['checking'], 'CONTROL_MESSAGE'))))).toEqual(['control_message']);
  });
});

test.each([
  { topicName: 'billing', payload: { id: 1 } },
  { topicName: TOPIC },
  { topicName: TOPIC, payload: { id: 1 }, owner: 'ann' },
  { topicName: 'billing', key: 'k', payload: 'text' },
  { topicName: 'billing', key: 7, payload: { id: 1 } },
  { id: 1, payloadBase64: 'e30=' },
  { payload: { id: 1 }, properties: {} },
  { specversion: '1.0', id: 1, source: 'web', type: 't', data: { id: 1 } },
  { specversion: '7', id: '1', source: 'web', type: 't', data: { id: 1 } },
  { ...CLOUD_EVENT, customer: { id: 2 }, data: { id: 1 } },
  { id: '1', source: 'web', type: 't', data: { id: 1 } },
  { messageType: 'DATA_MESSAGE', logEvents: [{ message: 'x' }] },
  { messageType: 'DATA_MESSAGE', logGroup: 'g', logStream: 's', logEvents: [1] },
])('the ordinary row %j stays as it is', (row) => {
  expect(decode(row)).toMatchObject([
    { object: { text: JSON.stringify(row) }, message: recordMessage(JSON.stringify(row)) },
  ]);
});

test.each([
  ['{"a":-Infinity}', 'no NaN or Infinity'],
  ['// rows', 'no comments'],
  ['```json', 'code fence'],
  ['{"a":[1,\n]}', 'no comma before'],
  ["{'a': None}", 'Python'],
  ['{"a":"b', 'cut off'],
])('the reason for refusing %j names the cause', (text, cause) => {
  expect(decode(text)).toMatchObject([{ code: 'invalid_json', reason: expect.stringContaining(cause) }]);
});
