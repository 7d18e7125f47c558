import { expect, test } from 'vitest';
import { deployment } from '../../support/lake.ts';

function dynamodb(depth) {
  let value = { N: '1' };
  for (let level = 0; level < depth; level++) value = { L: [value] };
  return {
    eventName: 'INSERT',
    tableName: 't',
    dynamodb: { Keys: { id: { N: '1' } }, NewImage: { id: { N: '1' }, value } },
  };
}

test('a DynamoDB item is read to the depth that DynamoDB allows, and refused beyond it', async () => {
  const lakemark = deployment();
  expect(await lakemark.send([dynamodb(32), dynamodb(200)])).toMatchObject({ written: 1, quarantined: 1 });
  expect((await lakemark.quarantine())[0].reason).toContain('32 levels');
});

test('a Canal message whose source would be repeated without bound is refused', async () => {
  const event = {
    isDdl: false,
    database: 'd',
    table: 't',
    type: 'INSERT',
    sql: 'x'.repeat(50_000),
    data: Array(2000).fill({ id: '1' }),
  };
  expect((await deployment().send([event])).quarantinedByCode).toEqual({ limit_exceeded: 1 });
});

test('a decimal with a scale that no database has is left as it was sent', async () => {
  const field = {
    type: 'bytes',
    field: 'n',
    name: 'org.apache.kafka.connect.data.Decimal',
    parameters: { scale: '-99999' },
  };
  const lakemark = deployment();
  await lakemark.send([{ schema: { type: 'struct', fields: [field] }, payload: { n: 'AQ==' } }]);
  expect((await lakemark.rows())[0].n).toBe('AQ==');
});
