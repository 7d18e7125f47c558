import { join } from 'node:path';
import { GlueClient } from '@aws-sdk/client-glue';
import { expect, onTestFinished, test } from 'vitest';
import { registerInGlue } from '../../shared/sql/athena.ts';
import { MemoryStore } from '../../shared/store/memory.ts';
import { definitionOf } from '../state/read.ts';
import { lakemark as cli, scratch } from '../support/cli.ts';
import { deployment } from '../support/lake.ts';
import { startGlue } from './glue-mock.ts';

async function setUp() {
  const glue = await startGlue('shop');
  onTestFinished(glue.stop);
  const lakemark = deployment({
    lake: new MemoryStore('s3://lake/prod'),
    flags: { defaultTable: 'public.orders', primaryKey: ['id'] },
  });
  await lakemark.send([{ id: 1, Total: 1.5 }]);
  const register = async (database = 'shop') =>
    registerInGlue(
      new GlueClient({ endpoint: glue.endpoint }),
      database,
      await definitionOf(lakemark.lake, 'public.orders'),
    );
  return { glue, lakemark, register };
}

test("a table and four views are registered, and the Iceberg table's name is left free", async () => {
  const { glue, register } = await setUp();
  expect(await register()).toEqual(
    ['lines', 'log', 'with_deleted', 'current', 'history'].map((role) => `shop.public__orders___${role}`),
  );
  expect(glue.tables.get('public__orders___lines').StorageDescriptor.Location).toBe(
    's3://lake/prod/log/public.orders/',
  );
  expect(glue.tables.get('public__orders___current').StorageDescriptor.Columns).toEqual([
    { Name: 'id', Type: 'bigint' },
    { Name: 'total', Type: 'decimal(38,1)' },
    { Name: 'flow_published_at', Type: 'timestamp' },
    {
      Name: '_meta',
      Type: expect.stringMatching(/^struct<uuid:string,\S+source:struct<ts_ms:bigint,\S+repairs:array<string>>$/),
    },
    { Name: '_rescued', Type: 'string' },
  ]);
});

test('registering again adds new columns, and keeps no old version', async () => {
  const { glue, lakemark, register } = await setUp();
  await register();
  await lakemark.send([{ id: 2, note: 'x' }]);
  await register();
  expect(glue.tables.get('public__orders___log').StorageDescriptor.Columns).toContainEqual({
    Name: 'note',
    Type: 'string',
  });
  expect(glue.calls.filter(({ action }) => action === 'UpdateTable').map(({ input }) => input.SkipArchive)).toEqual(
    Array(5).fill(true),
  );
});

test("someone else's entry of the same name stops it before anything is written", async () => {
  const { glue, register } = await setUp();
  glue.tables.set('public__orders___current', { Name: 'public__orders___current' });
  await expect(register()).rejects.toThrow('shop.public__orders___current is in Glue, but was not registered for');
  expect(glue.tables.size).toBe(1);
});

test('a database that does not exist is named', async () => {
  await expect((await setUp()).register('shpo')).rejects.toThrow('Glue has no database "shpo"');
});

const wide = (columns, prefix = 'customer_column_') =>
  Object.fromEntries([['id', 1], ...Array.from({ length: columns }, (_, at) => [prefix + at, 1])]);

test.each([
  [400, 'customer_column_', ['lines', 'log', 'with_deleted', 'current', 'history']],
  [900, 'customer_column_', ['lines', 'log', 'with_deleted', 'current']],
  [900, 'c'.repeat(60), ['lines']],
])('of a table with %i columns named %s, what Glue can hold is registered', async (columns, prefix, roles) => {
  const { glue, lakemark, register } = await setUp();
  await lakemark.send([wide(columns, prefix)]);
  await register();
  expect([...glue.tables.keys()]).toEqual(roles.map((role) => `public__orders___${role}`));
});

test('sql prints the definitions that Glue can hold, and names the one that it cannot', async () => {
  const lake = join(scratch(), 'lake');
  await cli(['run', '-', '--lake', lake, '--set', 'defaultTable=t'], { input: JSON.stringify(wide(900)) });
  const { code, stdout, stderr } = await cli(['sql', 't', '--engine', 'athena', '--lake', lake, '--key', 'id']);
  expect(stdout.match(/(?<=^CREATE .*t___)\w+/gm)).toEqual(['lines', 'log', 'with_deleted', 'current']);
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/t is too wide .* 409600 .*: t___history\. Set tableFormats/),
  ]);
  expect((await cli(['sql', 't', '--engine', 'spark', '--lake', lake, '--key', 'id'])).code).toBe(0);
});
