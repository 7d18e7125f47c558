import { expect, test } from 'vitest';
import { glueCatalog } from '../../shared/tables/catalog/registration.ts';
import { lakeWith } from '../compaction/lake.ts';

const refusal = (name) => Object.assign(new Error(name), { name });

/** Glue's three calls, with the check of `VersionId` that the usual stand-ins lack. */
function fakeGlue() {
  const glue = {
    tables: new Map(),
    updates: [],
    beforeWrite: async () => {},
    async send({ constructor: { name }, input }) {
      if (name !== 'GetTableCommand') await glue.beforeWrite();
      const key = `${input.DatabaseName}.${input.Name ?? input.TableInput.Name}`;
      const old = glue.tables.get(key);
      if (name === 'CreateTableCommand' && old) throw refusal('AlreadyExistsException');
      if (name !== 'CreateTableCommand' && !old) throw refusal('EntityNotFoundException');
      if (name === 'GetTableCommand') return { Table: structuredClone(old) };
      if (old && input.VersionId !== undefined && input.VersionId !== old.VersionId)
        throw refusal('ConcurrentModificationException');
      if (old) glue.updates.push(input);
      glue.tables.set(key, { ...input.TableInput, VersionId: String(Number(old?.VersionId ?? -1) + 1) });
      return {};
    },
  };
  return glue;
}

function registered(flags = {}) {
  const [glue, lake] = [fakeGlue(), lakeWith('iceberg', flags)];
  const catalog = glueCatalog(glue, 'lake');
  async function tick(event = { id: 1 }) {
    await lake.send([event], { time: lake.clock.time++ });
    return lake.compact({ catalog });
  }
  const pointer = () => glue.tables.get('lake.changes').Parameters.metadata_location.split('/').at(-1);
  return { glue, lake, catalog, tick, pointer };
}

test('an Iceberg table is registered under its catalog name', async () => {
  const { glue, tick } = registered({ tableFormats: ['iceberg', 'delta'], defaultTable: 'shop.orders' });
  await tick({ Id: 1 });

  const location = 'memory://lake/tables/iceberg/changes/shop.orders';
  expect([...glue.tables.keys()]).toEqual(expect.arrayContaining(['lake.shop__orders']));
  expect(glue.tables.get('lake.shop__orders')).toMatchObject({
    TableType: 'EXTERNAL_TABLE',
    Parameters: { table_type: 'ICEBERG', metadata_location: `${location}/metadata/v1.metadata.json` },
    StorageDescriptor: {
      Location: location,
      Columns: expect.arrayContaining([expect.objectContaining({ Name: 'id', Type: 'bigint' })]),
    },
  });
});

test('Delta and current tables have names of their own, and Delta is updated only when its columns change', async () => {
  const { glue, tick } = registered({ tableFormats: ['iceberg', 'delta'], currentTables: true, primaryKey: ['id'] });
  for (const event of [{ id: 1 }, { id: 2 }, { id: 3, late: true }]) await tick(event);

  const Location = 'memory://lake/tables/delta/current/changes';
  expect([...glue.tables.keys()].sort()).toEqual(
    ['', '___delta_changes', '___delta_current', '___iceberg_current'].map((end) => `lake.changes${end}`),
  );
  expect(glue.tables.get('lake.changes___iceberg_current').Parameters.metadata_location).toMatch(
    /current\/changes\/metadata\/v3\./,
  );
  expect(glue.tables.get('lake.changes___delta_current')).toMatchObject({
    VersionId: '1',
    TableType: 'EXTERNAL_TABLE',
    Parameters: { 'spark.sql.sources.provider': 'delta' },
    StorageDescriptor: {
      Location,
      SerdeInfo: { Parameters: { path: Location } },
      Columns: expect.arrayContaining([expect.objectContaining({ Name: 'late', Type: 'boolean' })]),
    },
  });
});

test('an update names the version that it read, is not archived, and keeps what people have added', async () => {
  const { glue, lake, catalog, tick } = registered();
  await tick();
  Object.assign(glue.tables.get('lake.changes'), { Description: 'Orders' }).Parameters.team = 'data';
  await tick();
  await lake.compact({ catalog });

  const Parameters = {
    team: 'data',
    previous_metadata_location: expect.stringContaining('/v1.'),
    metadata_location: expect.stringContaining('/v2.'),
  };
  expect(glue.updates).toMatchObject([
    { VersionId: '0', SkipArchive: true, TableInput: { Description: 'Orders', Parameters } },
  ]);
});

test.each([0, 1])('a slow compactor does not move the pointer back after %i earlier commits', async (earlier) => {
  const { glue, tick, pointer } = registered();
  if (earlier > 0) await tick();
  glue.beforeWrite = async () => {
    glue.beforeWrite = async () => {};
    await tick();
  };
  await tick();
  expect(pointer()).toBe(`v${earlier + 2}.metadata.json`);
});

test('when Glue fails the rows are still committed, and the next run moves the pointer without new rows', async () => {
  const { glue, lake, catalog, tick, pointer } = registered();
  glue.beforeWrite = () => Promise.reject(refusal('AccessDeniedException'));
  await expect(tick()).rejects.toThrow('AccessDenied');
  expect(await lake.tableUuids()).toHaveLength(1);

  glue.beforeWrite = async () => {};
  await lake.compact({ catalog });
  expect(pointer()).toBe('v1.metadata.json');
});

test('a table that was removed and built again takes the pointer back to its first version', async () => {
  const { lake, tick, pointer } = registered();
  await tick();
  await tick();
  await lake.lake.delete(await lake.keys(lake.prefix));
  await tick();
  expect(pointer()).toBe('v1.metadata.json');
});

test.each([
  [
    'another engine has committed to',
    (ours) => ({ ...ours, metadata_location: 'memory://lake/metadata/00001-a.metadata.json' }),
  ],
  [
    'is of another lake',
    () => ({ 'lakemark.table-uuid': 'other', metadata_location: 's3://other/metadata/v1.metadata.json' }),
  ],
  ['is no Iceberg table', () => undefined],
])('a Glue table that %s is left alone, with an error', async (_, parameters) => {
  const { glue, tick } = registered();
  await tick();
  const table = glue.tables.get('lake.changes');
  table.Parameters = parameters(table.Parameters);

  await expect(tick()).rejects.toThrow('The Glue table lake.changes belongs to another lake');
  expect(glue.updates).toEqual([]);
});
