import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { loopbackS3 } from '../support/s3.ts';
import { FORMATS, lakeWith } from './lake.ts';

test.each(FORMATS)('through the S3 client, %s finds a repeat in a file that it must read by ranges', async (format) => {
  const lake = lakeWith(format, {}, (await loopbackS3()).store('lake', 'a prefix'));
  const large = { id: 1, noise: randomBytes(400_000).toString('hex') };
  await lake.send([large], { first: 0 });
  await lake.compact();
  for (let id = 2; id <= 11; id++) await lake.tick([{ id }]);
  await lake.send([large, { id: 2 }], { first: 0 });

  expect(await lake.compact()).toMatchObject({ rows: 1, repeats: 1 });
  expect(await lake.tableUuids()).toEqual(await lake.logUuids());
  expect(await lake.keys('pending/')).toEqual([]);
});
