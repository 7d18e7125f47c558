import { expect, test } from 'vitest';
import { CUT } from '../../shared/ingest/pipeline/batch.ts';
import { kinesisEvent } from '../../shared/ingest/sources/samples.ts';
import { estuary } from '../support/events.ts';
import { deployment, NOW, PUBLISHED } from '../support/lake.ts';

const batch = (...data) =>
  kinesisEvent(
    data.map((each) => ({ data: each })),
    { name: 'changes', time: PUBLISHED },
  );

test('a batch becomes one object for each table, named by its date, first time and rows', async () => {
  const lakemark = deployment();
  await lakemark.send([{ a: 1 }, estuary('c', 1, { id: 1 }), { a: 2 }]);
  expect(await lakemark.keys()).toEqual([
    'lakemark.json',
    expect.stringMatching(/^log\/changes\/lakemark_date=2026-03-01\/1772366400250-[0-9a-f]{32}\.jsonl\.gz$/),
    expect.stringMatching(/^log\/public\.orders\/lakemark_date=2026-03-01\//),
  ]);
  expect(lakemark.metrics).toEqual([
    { read: 3, written: 3, skipped: 0, quarantined: 0, repaired: 0, lag: NOW - PUBLISHED },
  ]);
});

test('with compression off the object is plain text', async () => {
  const lakemark = deployment({ flags: { compression: 'none' } });
  await lakemark.send([{ a: 1 }]);
  const [key] = await lakemark.keys('log/');
  expect([key.endsWith('.jsonl'), (await lakemark.lake.get(key)).toString()]).toEqual([
    true,
    `${await lakemark.lines()}\n`,
  ]);
});

test('a redelivered batch adds nothing to the log or the quarantine, but leaves a new marker', async () => {
  let time = NOW;
  const lakemark = deployment({ flags: { historyMode: true, tableFormats: ['delta'] }, now: () => time });
  await lakemark.kinesis(batch('{"a":1}', '{"a":'));
  const first = await lakemark.keys();
  time += 3_600_000;
  await lakemark.kinesis(batch('{"a":1}', '{"a":'));
  expect(lakemark.summary()).toMatchObject({ written: 0, alreadyPresent: 1 });
  expect((await lakemark.keys()).filter((key) => !first.includes(key))).toEqual([
    expect.stringMatching(/^pending\/changes\//),
  ]);
});

test('bad records are quarantined whole with their reasons, and the batch goes on', async () => {
  const lakemark = deployment();
  const response = await lakemark.kinesis(batch('{"a":1}', '{"id":', Buffer.from([0xc3, 0x28]), '{"a":2}'));
  expect([response, (await lakemark.rows()).length]).toEqual([{ batchItemFailures: [] }, 2]);
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'invalid_json', message: { data: Buffer.from('{"id":'), publishTime: PUBLISHED } },
    { code: 'invalid_encoding', message: { data: Buffer.from([0xc3, 0x28]) } },
  ]);
});

test.each(['log/', 'quarantine/', 'pending/'])(
  'when %s cannot be written, the batch is handed back',
  async (prefix) => {
    const lakemark = deployment({ flags: { tableFormats: ['delta'] } });
    const put = lakemark.lake.putIfAbsent.bind(lakemark.lake);
    lakemark.lake.putIfAbsent = (key, body) =>
      key.startsWith(prefix) ? Promise.reject(new Error('Slow down')) : put(key, body);
    const event = batch('{"a":1}', 'bad');
    expect(await lakemark.kinesis(event)).toEqual({
      batchItemFailures: [{ itemIdentifier: event.Records[0].kinesis.sequenceNumber }],
    });
    expect(lakemark.metrics).toContainEqual({ storageFailures: 1 });
  },
);

test('a failure after a cut hands back only what was not stored', async () => {
  const lakemark = deployment();
  const put = lakemark.lake.putIfAbsent.bind(lakemark.lake);
  let puts = 0;
  lakemark.lake.putIfAbsent = (key, body) =>
    key.startsWith('log/') && ++puts > 1 ? Promise.reject(new Error('No')) : put(key, body);
  const event = batch(`{"a":"${'x'.repeat(CUT.size)}"}`, '{"a":2}');
  expect((await lakemark.kinesis(event)).batchItemFailures).toEqual([
    { itemIdentifier: event.Records[1].kinesis.sequenceNumber },
  ]);
});

test('invalid flags fail the batch and write nothing', async () => {
  const lakemark = deployment({ flags: { excludeColumn: ['a'] } });
  await expect(lakemark.kinesis(batch('{"a":1}'))).rejects.toThrow('Did you mean "excludeColumns"?');
  expect(await lakemark.keys('log/')).toEqual([]);
});

test('a record has the same uuid through enhanced fan-out, and may lack a partition key', async () => {
  const lakemark = deployment({ flags: { persistKey: true } });
  const event = batch('{"a":1}');
  delete event.Records[0].kinesis.partitionKey;
  await lakemark.kinesis(event);
  event.Records[0].eventSourceARN += '/consumer/lakemark:1700000000';
  await lakemark.kinesis(event);
  expect(await lakemark.rows('changes')).toMatchObject([{ __key: null }]);
});

test.each([
  [{ Records: [{ eventSource: 'aws:dynamodb' }] }, 'a DynamoDB Streams event'],
  [{ deliveryStreamArn: 'arn', records: [] }, 'Firehose'],
  [{ awslogs: { data: '' } }, 'CloudWatch Logs'],
  [{ Records: [{ eventSource: 'aws:s3' }] }, 'for the s3 function'],
  [{ Records: [{ eventSource: 'aws:kinesis' }] }, 'Records.0.'],
  [null, 'This is not a Kinesis event'],
])('the event %j is refused by name', async (event, message) => {
  await expect(deployment().kinesis(event)).rejects.toThrow(message);
});
