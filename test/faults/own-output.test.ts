import { expect, test } from 'vitest';
import { s3Handler } from '../../functions/s3/handler.ts';
import { s3Event } from '../../shared/ingest/sources/samples.ts';
import { deployment, PLENTY_OF_TIME, PUBLISHED } from '../support/lake.ts';
import { loopbackS3 } from '../support/s3.ts';

test.each(['', 'my lake'])(
  'with the lake at "%s" in the source bucket, its own objects never come back as input',
  async (prefix) => {
    const { server, store } = await loopbackS3();
    const lakemark = deployment({ lake: store('both', prefix), flags: { tableFormats: ['delta'] } });
    const handler = s3Handler({ ...lakemark.world, bucket: store });
    const notify = (key) => handler(s3Event({ bucket: 'both', key, time: PUBLISHED }), PLENTY_OF_TIME);

    server.put('both', 'logins/a.json', '{"id":1}\n{"id":\n');
    await notify('logins/a.json');
    const [, ...output] = server.objects('both').keys();
    expect(output).toHaveLength(4);
    for (const key of output) {
      await notify(key);
      expect(lakemark.summary()).toMatchObject({ read: 1, skippedByReason: { own_output: 1 } });
    }
    expect(server.objects('both').size).toBe(5);
  },
);
