import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { filesToMerge } from '../../shared/compaction/upkeep/merge.ts';
import { parseFlags } from '../../shared/flags/parse.ts';
import { DAY, FORMATS, intercepted, lakeWith, MINUTE, VARIANT } from './lake.ts';

const MIB = 2 ** 20;

test.each([
  ['seven small files wait', Array(7).fill(0.01), undefined],
  ['eight are merged, and a larger one is left', [...Array(8).fill(0.01), 5], 8],
  ['large files are merged up to the target', Array(7).fill(25), 5],
  ['two that would be full together wait for more', [50, 50], undefined],
  ['full files are left alone', Array(9).fill(100), undefined],
])('%s', (_, sizes, merged) => {
  const files = sizes.map((size, at) => ({ name: String(at), size: size * MIB, rows: 1, from: -at, to: -at }));
  expect(filesToMerge(files)?.length).toBe(merged);
});

test('a merge keeps every value of files with different columns', async () => {
  const lake = lakeWith('delta', VARIANT);
  const event = (id) =>
    `{"id":${id},"c${id % 3}":${id % 2 === 0},"doc":{"n":${id}}${id % 4 === 0 ? ',"d":1,"d":2.5' : ''}}`;
  for (let id = 0; id < 21; id += 3) await lake.tick([id, id + 1, id + 2].map(event));
  const before = await lake.tableRows();

  expect(await lake.tick([{ late: 'x' }])).toMatchObject({ mergedFiles: 8 });
  expect(await (await lake.table()).files()).toHaveLength(1);
  expect((await lake.tableRows()).slice(0, -1)).toEqual(before.map((row) => ({ ...row, late: null })));
});

test('a large row group is copied into a merged file, and gains the newer columns', async () => {
  const lake = lakeWith('delta');
  const large = 'x'.repeat(9 * MIB);
  for (let id = 0; id < 8; id++) await lake.tick([{ id, ...(id === 3 && { large }), ...(id === 7 && { late: true }) }]);

  expect(await (await lake.table()).files()).toHaveLength(1);
  expect((await lake.tableRows()).map((row) => [Number(row.id), row.large?.length, row.late])).toEqual(
    Array.from({ length: 8 }, (_, id) => [id, id === 3 ? large.length : undefined, id === 7 || null]),
  );
});

/** Commits files that exist only in the metadata, which is quick and lets them be of any size. */
async function commitFiles(lake, count, size, pause = 0) {
  let table = await lake.table();
  const leaf = {
    id: table.schema.fields.find(({ name }) => name === 'flow_published_at').id,
    type: 'timestamp',
    path: ['flow_published_at'],
    physical: 'INT64',
    width: 8,
  };
  for (let at = 0; at < count; at++) {
    const bound = Buffer.alloc(8);
    bound.writeBigInt64LE(BigInt(at * 1000));
    const statistics = [{ leaf, nulls: 0, bounds: { lower: bound, upper: bound } }];
    const added = [{ name: `data/${randomUUID()}.parquet`, size, rows: 10, from: at, to: at, statistics }];
    table = await table.commit(
      { kind: 'append', generation: table.generation, schema: table.schema, added, removed: [] },
      parseFlags(lake.flags),
    );
    await table.publish();
    lake.clock.time += pause;
  }
  return table;
}

test('Iceberg keeps 200 snapshots, and seals full files into manifests that only their own times open', async () => {
  const lake = lakeWith('iceberg', VARIANT);
  await lake.tick([{ id: 1 }]);
  const { version } = await commitFiles(lake, 210, 128 * MIB, MINUTE);
  const metadata = JSON.parse(await lake.lake.get(`${lake.prefix}metadata/v${version}.metadata.json`));
  expect(metadata.snapshots).toHaveLength(200);
  expect(metadata['next-row-id']).toBe(2101);

  const table = await lake.table();
  expect(table.recentFiles()).toHaveLength(1 + (210 % 32));
  expect(await table.files()).toHaveLength(211);
  const get = lake.lake.get.bind(lake.lake);
  const read = [];
  lake.lake.get = (key) => read.push(key) && get(key);
  expect(await table.files(({ from, to }) => from <= 40 && 40 <= to)).toMatchObject([{ from: 40 }]);
  expect(read).toEqual([expect.stringContaining('_32_63.avro')]);
});

test('allowIcebergV3 upgrades a table without new rows, and turning it off changes nothing', async () => {
  const lake = lakeWith('iceberg');
  const formatOf = async () =>
    JSON.parse(await lake.lake.get((await lake.keys(`${lake.prefix}metadata/v`)).at(-2)))['format-version'];
  await lake.tick([{ id: 1 }]);
  expect(await formatOf()).toBe(2);
  lake.flags.allowIcebergV3 = true;
  await lake.compact();
  expect(await formatOf()).toBe(3);
  lake.flags.allowIcebergV3 = false;
  await lake.tick([{ id: 2 }]);
  expect(await formatOf()).toBe(3);
});

describe.each(FORMATS)('%s', (format) => {
  test('sweeps remove old versions, merged files and leavings, and spare history, recent files and strangers', async () => {
    const lake = lakeWith(format);
    const [leaving, stranger, inFlight] = ['data/leaving.parquet', 'notes.txt', 'data/in-flight.parquet'].map(
      (name) => lake.prefix + name,
    );
    await lake.tick([{ id: 0 }], 0);
    const first = await lake.keys(`${lake.prefix}data/`);
    for (const key of [leaving, stranger]) await lake.lake.put(key, Buffer.alloc(1));
    const versions = [];
    for (let day = 1; day <= 24; day++) {
      lake.clock.time += DAY;
      if (day === 24) await lake.lake.put(inFlight, Buffer.alloc(1));
      await lake.tick([{ id: day }], 0);
      versions.push(await (await lake.table()).files());
    }

    const keys = await lake.keys(lake.prefix);
    const lastWeek = versions.slice(-8).flatMap((files) => files.map(({ name }) => lake.prefix + name));
    expect(keys).toEqual(expect.arrayContaining([...lastWeek, stranger, inFlight]));
    expect(
      keys.filter((key) => [leaving, ...first].includes(key) || /\/(?:v1\.metadata|0{20})\.json$/.test(key)),
    ).toEqual([]);
    expect(await lake.compact()).toMatchObject({ rows: 0, repeats: 0 });
    expect(await lake.tableUuids()).toEqual(await lake.logUuids());
  });

  test('versions that are past the history stay until the safe delay is over', async () => {
    const lake = lakeWith(format);
    await lake.tick([{ id: 0 }]);
    await commitFiles(lake, 225, 128 * MIB);
    lake.clock.time += DAY - 10 * MINUTE;
    expect(await lake.tick([{ id: 1 }], DAY)).toMatchObject({ removedFiles: 0 });
    expect((await lake.tick([{ id: 2 }])).removedFiles).toBeGreaterThan(15);
  });

  test.each([
    ['missing', undefined],
    ['junk', 'junk'],
    ['behind', format === 'iceberg' ? '2' : '{"version":1,"size":1}'],
    ['ahead', format === 'iceberg' ? '99' : '{"version":99,"size":1}'],
  ])('with a hint that is %s the latest version is still found, and the hint is mended', async (_, hint) => {
    const lake = lakeWith(format);
    await lake.tick([{ id: 0 }]);
    const { version } = await commitFiles(lake, 10, 128 * MIB);
    const key = lake.prefix + (format === 'iceberg' ? 'metadata/version-hint.text' : '_delta_log/_last_checkpoint');
    const right = await lake.lake.get(key);
    await (hint === undefined ? lake.lake.delete([key]) : lake.lake.put(key, Buffer.from(hint)));

    expect((await lake.table()).version).toBe(version);
    await lake.compact();
    expect(await lake.lake.get(key)).toEqual(right);
  });
});

test('a backfill of 400 event dates becomes one file', async () => {
  const lake = lakeWith('iceberg');
  const puts = [];
  await lake.send(Array.from({ length: 400 }, (_, day) => ({ id: day, at: new Date(day * DAY).toISOString() })));
  await lake.compact({ store: intercepted(lake.lake, (_, key, call) => puts.push(key) && call()) });

  expect(puts.filter((key) => key.includes('/data/'))).toHaveLength(1);
  expect(await lake.tableUuids()).toEqual(await lake.logUuids());
});

test('an hour of one object a minute, compacted every five minutes, keeps every id in a few files', async () => {
  const lake = lakeWith('iceberg');
  for (let minute = 1; minute <= 60; minute++, lake.clock.time += MINUTE) {
    await lake.send([{ id: minute }], { time: lake.clock.time });
    if (minute % 5 === 0) await lake.compact({ search: 'sample' });
  }
  expect(await (await lake.table()).files()).toHaveLength(5);
  expect(await lake.tableUuids()).toEqual(await lake.logUuids());
});
