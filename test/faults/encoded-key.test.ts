import { expect, test } from 'vitest';
import { s3Event } from '../../shared/ingest/sources/samples.ts';
import { deployment } from '../support/lake.ts';
import { upload } from '../support/notifications.ts';

test.each([
  ['in/dt%3D1/a+b%2Bc.json', 'in/dt=1/a b+c.json'],
  ['in/100%2525.json', 'in/100%25.json'],
  ['in/caf%C3%A9%26co.json', 'in/café&co.json'],
  ['in/a=1&b=50%.json', 'in/a=1&b=50%.json'],
])('the key %s in a notification is decoded once, to %s', async (sent, key) => {
  const lakemark = deployment({ flags: { persistExtraMetadata: true, variantTypeEnabled: true } });
  const event = s3Event(await upload(lakemark, key, '{"id":1}'));
  event.Records[0].s3.object.key = sent;
  await lakemark.s3(event);
  expect(await lakemark.rows()).toMatchObject([{ id: 1, __meta: { __source: `s3://landing/${key}` } }]);
});
