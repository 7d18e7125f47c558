import { expect, test } from 'vitest';
import { kafkaEvent } from '../../shared/ingest/sources/samples.ts';
import { cutAt, OUT_OF_TIME } from '../support/cuts.ts';
import { columnsOf } from '../support/events.ts';
import { deployment, PUBLISHED } from '../support/lake.ts';
import { replayed } from '../support/replay.ts';

const flags = { persistExtraMetadata: true, persistKey: true, variantTypeEnabled: true };
const rowsOf = (count) => Array.from({ length: count }, (_, id) => ({ data: JSON.stringify({ id }) }));
const eventOf = (records, options = {}) => kafkaEvent(records, { name: 'orders', time: PUBLISHED, ...options });

/** The row of one message, with members as Lambda sends them. */
async function rowOf(members, outside = {}) {
  const event = { ...eventOf(rowsOf(1), { shard: 3, first: 41 }), ...outside };
  Object.assign(event.records['orders-3'][0], members);
  const lakemark = deployment({ flags });
  await lakemark.kafka(event);
  return (await lakemark.rows('orders'))[0];
}

test('a row says where its message lies, and keeps the bytes of its key', async () => {
  expect(await rowOf({ key: '/wAB' })).toMatchObject({
    __key: '/wAB',
    __meta: { __source: 'orders/3', __messageOffset: '41', __publishTime: PUBLISHED, __properties: {} },
  });
});

test.each([null, undefined])('a key that is %s is null', async (key) => {
  expect((await rowOf({ key, headers: key })).__key).toBeNull();
});

test.each([
  ['text in signed bytes', '[{"city":[75,-61,-74,108,110]}]', '{"city":"Köln"}'],
  ['bytes that are no text', '[{"trace":[255,0]}]', '{"trace":"/wA="}'],
  ['no value and an empty one', '[{"a":null},{"b":[]}]', '{"a":null,"b":""}'],
  ['one name twice', '[{"try":[49]},{"try":[50]}]', '{"try":"2"}'],
  ['the name __proto__', '[{"__proto__":[120]}]', '{"__proto__":"x"}'],
])('headers with %s become properties', async (_, headers, properties) => {
  expect(JSON.stringify((await rowOf({ headers: JSON.parse(headers) })).__meta.__properties)).toBe(properties);
});

test('a message without a time is published in 1970', async () => {
  expect((await rowOf({ timestamp: -1 })).flow_published_at).toBe('1970-01-01T00:00:00.0000000Z');
});

test("a uuid depends on the cluster, and not on the order of a self-managed one's brokers", async () => {
  const uuid = async (bootstrapServers) =>
    (await rowOf({}, { eventSource: 'SelfManagedKafka', eventSourceArn: undefined, bootstrapServers }))._meta.uuid;
  expect(await uuid('a:9092,b:9092')).toBe(await uuid('b:9092,a:9092'));
  expect(await uuid('a:9092,b:9092')).not.toBe(await uuid('c:9092'));
});

test('the same batch with its partitions in another order adds nothing', async () => {
  const lakemark = deployment();
  const [first, second] = [0, 1].map((shard) => eventOf(rowsOf(2), { shard }));
  await lakemark.kafka({ ...first, records: { ...first.records, ...second.records } });
  await lakemark.kafka({ ...first, records: { ...second.records, ...first.records } });
  expect(lakemark.summary()).toMatchObject({ written: 0, alreadyPresent: 4 });
});

test('a message without a value is a skip, or with tombstonesAsDeletes a delete of its key', async () => {
  const event = eventOf([{ data: '', key: '{"id":7}' }]);
  delete event.records['orders-0'][0].value;
  const lakemark = deployment();
  await lakemark.kafka(event);
  expect(lakemark.summary().skippedByReason).toEqual({ tombstone: 1 });
  lakemark.flags = { tombstonesAsDeletes: true };
  await lakemark.kafka(event);
  expect((await lakemark.rows()).map((row) => [row._meta.op, columnsOf(row)])).toEqual([['d', { id: 7 }]]);
});

test('a storage failure is thrown, since Lambda may take any response for success', async () => {
  const lakemark = deployment();
  await lakemark.kafka(eventOf([]));
  lakemark.lake.putIfAbsent = () => Promise.reject(new Error('S3 is down'));
  await expect(lakemark.kafka(eventOf(rowsOf(1)))).rejects.toThrow('S3 is down');
});

test('an ordinary batch is finished however little time is left', async () => {
  const lakemark = deployment();
  await lakemark.kafka(eventOf(rowsOf(1000)), OUT_OF_TIME);
  expect(lakemark.summary()).toMatchObject({ written: 1000, quarantined: 0 });
});

test('when several full batches outlast the time, the rest is quarantined, and a replay gives its very rows', async () => {
  cutAt(150);
  const [hurried, calm] = [deployment(), deployment()];
  await hurried.kafka(eventOf(rowsOf(400)), OUT_OF_TIME);
  expect(hurried.summary()).toMatchObject({ read: 400, written: 150, quarantinedByCode: { limit_exceeded: 250 } });

  await replayed(hurried);
  await calm.kafka(eventOf(rowsOf(400)));
  expect((await hurried.lines()).sort()).toEqual((await calm.lines()).sort());
  expect(await hurried.quarantine()).toEqual([]);
});
