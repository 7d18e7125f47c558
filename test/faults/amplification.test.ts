// Little input that gives much output or much work.
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { INGEST_TIMEOUT } from '../../infra/defaults.ts';
import { CUT } from '../../shared/ingest/pipeline/batch.ts';
import { kafkaEvent, kinesisEvent, sqsEvent } from '../../shared/ingest/sources/samples.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { aggregate, logBatch } from '../ingest/decode/support.ts';
import { OUT_OF_TIME } from '../support/cuts.ts';
import { debezium } from '../support/events.ts';
import { deployment, NOW, PUBLISHED } from '../support/lake.ts';
import { notified } from '../support/notifications.ts';
import { replayed } from '../support/replay.ts';

const MIB = 2 ** 20;
const flags = { persistExtraMetadata: true, variantTypeEnabled: true };
const stream = { name: 'orders', time: PUBLISHED };
const numbers = (count) => Array.from({ length: count }, (_, id) => id);
const packed = (count, line = (id) => `{"id":${id}}`) => gzipSync(numbers(count).map(line).join('\n'));
const sorted = async (lakemark) => (await lakemark.lines()).sort();

function lower(limits, values) {
  const usual = { ...limits };
  Object.assign(limits, values);
  onTestFinished(() => void Object.assign(limits, usual));
}

function kafka(...data) {
  const event = kafkaEvent(
    data.map((each) => ({ data: each })),
    stream,
  );
  for (const record of event.records['orders-0']) Object.assign(record, { headers: [{ trace: Array(8192).fill(97) }] });
  return event;
}

const kinesis = (...data) =>
  kinesisEvent(
    data.map((each) => ({ data: each })),
    stream,
  );

async function sizesOf(lakemark, prefix) {
  const bodies = await Promise.all((await lakemark.keys(prefix)).map((key) => lakemark.lake.get(key)));
  return bodies.map((body) => gunzipSync(body).length);
}

/** A function with the real timeout, in which only rows (through a transform) and writes to the log take time. */
function timed({ rowMs = 0, putMs = 0 }) {
  const clock = { now: NOW, putMs };
  function slow(row) {
    clock.now += rowMs;
    return row;
  }
  const lakemark = deployment({ flags, transform: rowMs > 0 ? slow : undefined, now: () => clock.now });
  const put = lakemark.lake.putIfAbsent.bind(lakemark.lake);
  lakemark.lake.putIfAbsent = (key, body) => {
    if (key.endsWith('.jsonl.gz')) clock.now += clock.putMs;
    return put(key, body);
  };
  function context() {
    const end = clock.now + INGEST_TIMEOUT.toMilliseconds();
    return { getRemainingTimeInMillis: () => end - clock.now };
  }
  return { lakemark, clock, context };
}

const idsIn = async (lakemark) => new Set((await lakemark.rows()).map(({ id }) => id));

test.each([
  ['rows', 'log/orders/', undefined, packed(1000)],
  ['rows that wait for a transform', 'log/orders/', (row) => row, packed(1000)],
  ['lines of the quarantine', 'quarantine/', undefined, packed(1001, (id) => (id === 0 ? '{"id":0}' : '7'))],
])('%s that each repeat a large header are stored in bounded objects', async (_, prefix, transform, data) => {
  const [whole, cut] = [deployment({ flags, transform }), deployment({ flags, transform })];
  await whole.kafka(kafka('{"id":-1}', data, '{"id":-2}'));
  lower(CUT, { output: MIB });
  await cut.kafka(kafka('{"id":-1}', data, '{"id":-2}'));
  expect(Math.max(...(await sizesOf(whole, prefix)))).toBeGreaterThan(8 * MIB);
  expect(Math.max(...(await sizesOf(cut, prefix)))).toBeLessThan(1.05 * MIB);
  expect(await sorted(cut)).toEqual(await sorted(whole));
  expect(await cut.quarantine()).toHaveLength((await whole.quarantine()).length);

  const keys = await cut.keys();
  await cut.kafka(kafka('{"id":-1}', data, '{"id":-2}'));
  expect(await cut.keys()).toEqual(keys);
});

test('a cut inside a record keeps positions, past row numbers that restart and an arrival time that steps back', async () => {
  const source = (id) => ({ connector: 'mysql', lsn: undefined, file: 'binlog.000001', pos: 4, row: id % 3 });
  const event = kinesis(
    '{"id":0}',
    packed(9, (id) => JSON.stringify(debezium('c', 1, null, { id }, source(id)))),
  );
  event.Records[1].kinesis.approximateArrivalTimestamp -= 1;
  const [whole, cut] = [deployment(), deployment()];
  await whole.kinesis(event);
  lower(CUT, { output: 600 });
  await cut.kinesis(event);
  expect(whole.summary().warnings).toMatchObject([{ code: 'order_unknown', rows: 6 }]);
  expect((await cut.keys('log/shop')).length).toBeGreaterThan(3);
  expect(await sorted(cut)).toEqual(await sorted(whole));
});

test('a failure inside a record hands that record back, and its retry only repeats rows', async () => {
  lower(CUT, { output: 10_000 });
  const [calm, failing] = [deployment(), deployment()];
  const event = kinesis('{"id":-1}', packed(300));
  await calm.kinesis(event);
  const put = failing.lake.putIfAbsent.bind(failing.lake);
  let puts = 0;
  failing.lake.putIfAbsent = (key, body) => (++puts === 4 ? Promise.reject(new Error('Slow down')) : put(key, body));
  expect((await failing.kinesis(event)).batchItemFailures).toEqual([
    { itemIdentifier: event.Records[1].kinesis.sequenceNumber },
  ]);
  await failing.kinesis({ Records: event.Records.slice(1) });
  expect([...new Set(await sorted(failing))]).toEqual(await sorted(calm));
});

test("a record's limit of work leaves a minute of the function's timeout", () => {
  expect(INGEST_TIMEOUT.toSeconds() - LIMITS.recordSeconds).toBeGreaterThanOrEqual(60);
});

test.each(['kinesis', 'kafka'])('a %s record that no invocation can finish is quarantined whole', async (name) => {
  lower(CUT, { output: 50_000 });
  const { lakemark, context } = timed({ rowMs: 100 });
  const data = packed(4000);
  const response = await lakemark[name]((name === 'kafka' ? kafka : kinesis)(data, '{"id":-1}'), context());
  expect(response?.batchItemFailures ?? []).toEqual([]);
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'limit_exceeded', scope: 'record', reason: expect.stringContaining('200 seconds'), message: { data } },
  ]);
  expect((await idsIn(lakemark)).size).toBeLessThan(2200);

  await replayed(lakemark);
  const rows = await lakemark.rows();
  expect([(await idsIn(lakemark)).size, new Set(rows.map(({ _meta }) => _meta.uuid)).size]).toEqual([4001, 4001]);
  expect(await lakemark.quarantine()).toEqual([]);
});

test('a record that runs out of time after others is handed back, and finishes as the first', async () => {
  lower(CUT, { output: 50_000 });
  const { lakemark, context } = timed({ rowMs: 100 });
  const event = kinesis(
    packed(1500),
    packed(1500, (id) => `{"id":${1500 + id}}`),
  );
  expect((await lakemark.kinesis(event, context())).batchItemFailures).toEqual([
    { itemIdentifier: event.Records[1].kinesis.sequenceNumber },
  ]);
  expect(await lakemark.kinesis({ Records: event.Records.slice(1) }, context())).toEqual({ batchItemFailures: [] });
  expect([(await idsIn(lakemark)).size, await lakemark.quarantine()]).toEqual([3000, []]);
});

test.each([0, 1])('slow storage hands a record back and quarantines nothing, at %i ms a row', async (rowMs) => {
  lower(CUT, { output: 10_000 });
  const { lakemark, clock, context } = timed({ rowMs, putMs: 20_000 });
  const event = kinesis(packed(1000));
  expect((await lakemark.kinesis(event, context())).batchItemFailures).toHaveLength(1);
  expect(lakemark.logs.findLast(({ level }) => level === 'error').cause).toContain('waiting for storage');
  clock.putMs = 0;
  expect(await lakemark.kinesis(event, context())).toEqual({ batchItemFailures: [] });
  expect([(await idsIn(lakemark)).size, await lakemark.quarantine()]).toEqual([1000, []]);
});

test('slow storage within the first Kafka record throws before the transform refuses a row for lack of time', async () => {
  lower(CUT, { output: 100_000 });
  const { lakemark, context } = timed({ rowMs: 200, putMs: 20_000 });
  await expect(lakemark.kafka(kafka(packed(1000)), context())).rejects.toThrow('waiting for storage');
  expect(await lakemark.quarantine()).toEqual([]);
});

test('storing at a sound rate counts as work', async () => {
  lower(CUT, { output: MIB });
  lower(LIMITS, { recordSeconds: 1 });
  const { lakemark, context } = timed({ putMs: 100 });
  await lakemark.kafka(kafka(packed(3000)), context());
  expect(await lakemark.keys('log/')).toHaveLength(10);
  expect(await lakemark.quarantine()).toMatchObject([{ code: 'limit_exceeded', scope: 'record' }]);
});

test('a record that is slow and gives no rows is stopped too', async () => {
  let time = NOW;
  const lakemark = deployment({ flags: { skip: true }, now: () => (time += 3000) });
  await lakemark.kinesis(kinesis(packed(20_000)));
  expect(await lakemark.quarantine()).toMatchObject([{ code: 'limit_exceeded', scope: 'record' }]);
});

const blanks = (bytes) => gzipSync(Buffer.alloc(bytes, ' '));
const damaged = (bytes) => blanks(bytes).subarray(0, -1);

test.each([
  ['expands too far', () => blanks(2 * MIB)],
  ['is damaged at its end', () => damaged(MIB - 1)],
  ['holds only bad lines', () => packed(5000, () => '7')],
])('gzip that %s counts as work, so that the deadline is seen', async (_, data) => {
  lower(LIMITS, { decompressedRecordBytes: MIB });
  lower(CUT, { work: 1.5 * MIB });
  const lakemark = deployment();
  const event = kinesis(...Array(50).fill(data()));
  expect((await lakemark.kinesis(event, OUT_OF_TIME)).batchItemFailures).toEqual([
    { itemIdentifier: event.Records[2].kinesis.sequenceNumber },
  ]);

  await lakemark.kafka(kafka(...Array(50).fill(data())), OUT_OF_TIME);
  const untried = (await lakemark.quarantine()).filter(({ reason }) => reason.includes('timeout'));
  expect(untried).toHaveLength(48);
});

test('the parts after too much damaged gzip in one record are kept untried, for a replay', async () => {
  lower(LIMITS, { damagedRecordBytes: 1.5 * MIB });
  const lakemark = deployment();
  await lakemark.kinesis(kinesis(aggregate([damaged(MIB), damaged(MIB), packed(1), '{"id":1}'])));
  expect(lakemark.summary()).toMatchObject({
    written: 1,
    quarantinedByCode: { corrupt_wrapper: 2, limit_exceeded: 1 },
  });
  expect(await replayed(lakemark)).toMatchObject({ written: 1, quarantinedByCode: { corrupt_wrapper: 2 } });
});

test.each([
  ['a.jsonl', '', (payload) => `{"payloadBase64":"${payload}"}\n`],
  ['a.csv', 'specversion,id,source,type,data_base64\n', (payload) => `1.0,a,s,t,${payload}\n`],
])('wrapped gzip in the object %s counts as work', async (name, header, line) => {
  lower(LIMITS, { decompressedRecordBytes: MIB });
  lower(CUT, { work: 2 * MIB });
  const lakemark = deployment();
  await notified(lakemark, `orders/${name}`, header + line(blanks(2 * MIB).toString('base64')).repeat(9), OUT_OF_TIME);
  expect([lakemark.summary().quarantinedByCode, lakemark.queue.length]).toEqual([{ limit_exceeded: 2 }, 1]);
});

test('an object is cut inside a batch of logs, and goes on after it', async () => {
  const content = `${logBatch(numbers(100).map((id) => `{"id":${id}}`))}\n`.repeat(3);
  const [whole, cut] = [deployment(), deployment()];
  await notified(whole, 'orders/a', content);
  lower(CUT, { output: 10_000 });
  await notified(cut, 'orders/a', content, OUT_OF_TIME);
  for (const body of cut.queue) await cut.s3(sqsEvent([body]), OUT_OF_TIME);
  expect([cut.queue.length, await sorted(cut)]).toEqual([2, await sorted(whole)]);
  expect(Math.max(...(await sizesOf(cut, 'log/')))).toBeLessThan(10_500);
});

const canal = (more) => JSON.stringify({ isDdl: false, database: 'd', table: 't', type: 'INSERT', es: 1, ...more });
const ddl = (sql) => canal({ isDdl: true, type: 'ALTER', sql });

test.each([
  ['types', (id) => canal({ data: [{ id }], mysqlType: { [`c${id}`]: 'int' } })],
  ['DDL', (id) => canal({ isDdl: true, type: 'ALTER', es: id + 1, sql: 'ALTER TABLE t DROP c' })],
])('notes of %s count as output, since each takes a request', async (_, line) => {
  lower(CUT, { output: 10 * 32 * 1024 });
  const lakemark = deployment();
  expect((await lakemark.kinesis(kinesis(packed(100, line)), OUT_OF_TIME)).batchItemFailures).toHaveLength(1);
  expect(await lakemark.keys('log/d.t/_notes/')).toHaveLength(10);
});

test('an event whose rows repeat too much is refused, and a replay with leaner rows stores it', async () => {
  const lakemark = deployment({ flags });
  await lakemark.kafka(kafka(gzipSync(canal({ data: numbers(33_000).map((id) => ({ id })) }))));
  expect(await lakemark.quarantine()).toMatchObject([{ reason: expect.stringContaining('256 MiB') }]);
  lakemark.flags = {};
  expect(await replayed(lakemark)).toMatchObject({ written: 33_000, quarantined: 0 });
});

test.each([
  ['rowsPerEvent', (count) => canal({ data: Array(count).fill({}) })],
  ['eventsPerRecord', (count) => logBatch(Array(count).fill('a'))],
  ['partsPerStatement', (count) => ddl(`DROP TABLE ${Array(count).fill('a')}`)],
  ['partsPerStatement', (count) => ddl(`ALTER TABLE a ${Array(count).fill('DROP b')}`)],
])('in an object, an event at %s is read and one past it is refused', async (limit, eventOf) => {
  lower(LIMITS, { [limit]: 10 });
  const lakemark = deployment();
  await notified(lakemark, 'orders/a', `${eventOf(10)}\n${eventOf(11)}`);
  expect(await lakemark.quarantine()).toMatchObject([{ code: 'limit_exceeded', message: { path: [1] } }]);
});

test("wrappers that each copy a record's headers count against its size", async () => {
  lower(LIMITS, { decompressedRecordBytes: 100_000 });
  const event = kafka(packed(100, (id) => `{"specversion":"1.0","id":"${id}","source":"s","type":"t","data":{}}`));
  event.records['orders-0'][0].headers = numbers(200).map((at) => ({ [`h${at}`]: [] }));
  const lakemark = deployment();
  await lakemark.kafka(event);
  expect(await lakemark.quarantine()).toMatchObject([{ code: 'limit_exceeded', scope: 'record' }]);
});
