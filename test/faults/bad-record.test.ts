import { expect, test } from 'vitest';
import { kafkaEvent, kinesisEvent } from '../../shared/ingest/sources/samples.ts';
import { deployment, PUBLISHED } from '../support/lake.ts';

const RECORDS = ['{"id":1}', '{"id":', Buffer.of(0xff, 0xfe), '{"id":2}'].map((data) => ({ data }));
const options = { name: 'orders', time: PUBLISHED };

const DELIVERIES = {
  kinesis: async (lakemark) => (await lakemark.kinesis(kinesisEvent(RECORDS, options))).batchItemFailures.length === 0,
  kafka: (lakemark) =>
    lakemark.kafka(kafkaEvent(RECORDS, options)).then(
      () => true,
      () => false,
    ),
};

test.each(Object.keys(DELIVERIES))('bad records from %s are kept byte for byte, and stall nothing', async (name) => {
  const lakemark = deployment();
  expect(await DELIVERIES[name](lakemark)).toBe(true);
  expect(await lakemark.rows()).toMatchObject([{ id: 1 }, { id: 2 }]);
  expect((await lakemark.quarantine()).map(({ code, message }) => [code, message.data.toString('hex')])).toEqual([
    ['invalid_json', '7b226964223a'],
    ['invalid_encoding', 'fffe'],
  ]);
});

test.each(Object.keys(DELIVERIES))('a batch from %s fails if its quarantine cannot be written', async (name) => {
  const lakemark = deployment();
  const put = lakemark.lake.putIfAbsent.bind(lakemark.lake);
  lakemark.lake.putIfAbsent = (key, body) =>
    key.startsWith('quarantine/') ? Promise.reject(new Error('denied')) : put(key, body);
  expect(await DELIVERIES[name](lakemark)).toBe(false);
});
