import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compactHandler } from '../../functions/compact/handler.ts';
import { kafkaEvent } from '../../shared/ingest/sources/samples.ts';
import { lakemark as cli, scratch } from '../support/cli.ts';
import { deployment, PLENTY_OF_TIME, PUBLISHED } from '../support/lake.ts';
import { notified } from '../support/notifications.ts';

const NEWER = '{"formatVersion":3}';
const REFUSAL = /has format version 3, but this Lakemark knows only up to 2\. Upgrade Lakemark/;

const FUNCTIONS = {
  kinesis: (lakemark) => lakemark.send([{ id: 1 }]),
  kafka: (lakemark) => lakemark.kafka(kafkaEvent([{ data: '{}' }], { name: 't', time: PUBLISHED })),
  s3: (lakemark) => notified(lakemark, 'a.json', '{}'),
  compact: (lakemark) => compactHandler(lakemark.world)({}, PLENTY_OF_TIME),
};

test.each(Object.keys(FUNCTIONS))(
  'the %s function refuses a lake of a newer format, and writes nothing',
  async (name) => {
    const lakemark = deployment();
    await lakemark.lake.put('lakemark.json', Buffer.from(NEWER));
    await expect(FUNCTIONS[name](lakemark)).rejects.toThrow(REFUSAL);
    expect(await lakemark.keys()).toEqual(['lakemark.json']);
  },
);

test.each(['run -', 'replay', 'compact', 'status', 'state orders'])('so does "lakemark %s"', async (command) => {
  const lake = scratch();
  writeFileSync(join(lake, 'lakemark.json'), NEWER);
  const { code, stderr } = await cli([...command.split(' '), '--lake', lake], { input: '{}' });
  expect([code, stderr]).toEqual([2, expect.stringMatching(REFUSAL)]);
  expect(readdirSync(lake)).toEqual(['lakemark.json']);
});
