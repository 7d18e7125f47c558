import { expect, test } from 'vitest';
import { s3Event, sqsEvent } from '../../shared/ingest/sources/samples.ts';
import { deployment } from '../support/lake.ts';
import { upload } from '../support/notifications.ts';

test("S3's test message, bare or through SNS, is acknowledged and counted, and the notification after it is read", async () => {
  const lakemark = deployment();
  const setup = JSON.stringify({ Service: 'Amazon S3', Event: 's3:TestEvent', Bucket: 'landing' });
  const real = JSON.stringify(s3Event(await upload(lakemark, 'orders/a.json', '{"id":1}')));
  const published = (Message) => JSON.stringify({ Type: 'Notification', Message });
  expect(await lakemark.s3(sqsEvent([setup, published(setup), published(real)]))).toEqual({ batchItemFailures: [] });
  expect(lakemark.summary()).toMatchObject({ written: 1, quarantined: 0, skippedByReason: { test_event: 2 } });
});
