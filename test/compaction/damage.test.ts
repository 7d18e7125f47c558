import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { DamagedTableError } from '../../shared/tables/table.ts';
import { estuary } from '../support/events.ts';
import { tableUuids } from '../support/tables.ts';
import { FORMATS, ids, lakeWith, MINUTE, VARIANT } from './lake.ts';

const messagesOf = ({ tables }) => tables.flatMap(({ failures }) => failures.map(({ message }) => message));

describe('a log object', () => {
  const lineWith = (members) => (_, line) =>
    gzipSync(`${line}\n${line.replace('"uuid":"', '"uuid":"0').replace('{', `{${members},`)}\n`);

  test.each([
    ['is cut short', (bytes) => bytes.subarray(0, -10)],
    ['is no gzip', () => Buffer.from('junk')],
    ['has a row without metadata', (_, line) => gzipSync(`${line}\n{"id":7}\n`)],
    ['has an unfinished row', (_, line) => gzipSync(`${line}\n${line.slice(0, -20)}`)],
    ['has a member without a value', lineWith('"a":')],
    ['has junk in a Variant', lineWith('"doc":{"a":[1,}')],
    ['has junk in a new column', lineWith('"new":1x')],
  ])('that %s keeps only its own rows out, until it is restored', async (_, damage) => {
    const lake = lakeWith('iceberg', VARIANT);
    await lake.tick([{ id: 0, doc: {} }]);
    for (const id of [1, 2, 3]) await lake.send([{ id }], { time: lake.clock.time + id });
    const key = (await lake.keys('log/'))[2];
    const bytes = await lake.lake.get(key);
    await lake.lake.put(key, damage(bytes, (await lake.lines())[2]));
    lake.clock.time += MINUTE;

    const report = await lake.attempt();
    expect(messagesOf(report)).toEqual([expect.stringContaining(`${key} is damaged`)]);
    expect(report.lag).toBe(MINUTE);
    expect((await lake.tableRows()).map(({ id }) => id)).toEqual([0n, 1n, 3n]);

    await lake.lake.put(key, bytes);
    await lake.compact();
    expect(await lake.tableUuids()).toEqual(await lake.logUuids());
  });

  test('that has expired is warned of once, and its marker goes', async () => {
    const lake = lakeWith('delta');
    await lake.send([{ id: 1 }]);
    await lake.lake.delete(await lake.keys('log/'));

    expect((await lake.compact()).warnings).toEqual([expect.stringContaining('is gone')]);
    expect(await lake.keys()).toEqual(['lakemark.json']);
  });
});

describe.each(FORMATS)('%s', (format) => {
  test('a damaged table holds up neither the other format nor other tables, and is built again once moved away', async () => {
    const other = FORMATS.find((each) => each !== format);
    const lake = lakeWith(format, { tableFormats: FORMATS });
    await lake.tick([{ id: 1 }]);
    await lake.lake.put(
      (await lake.keys(lake.prefix)).find((key) => key.endsWith('.json')),
      Buffer.from('{'),
    );
    await lake.send([{ id: 2 }, estuary('c', 1, { id: 1 })]);

    expect(messagesOf(await lake.attempt())).toEqual([expect.stringMatching(/\.json is damaged .* move tables\//)]);
    expect(await tableUuids(lake.lake, other, 'changes')).toHaveLength(2);
    expect(await lake.tableUuids('public.orders')).toHaveLength(1);
    expect(await lake.keys('pending/')).toHaveLength(1);

    await lake.lake.delete(await lake.keys(lake.prefix));
    await lake.compact();
    expect(await lake.tableUuids()).toEqual(await lake.logUuids());
    expect(await lake.keys('pending/')).toEqual([]);
  });

  test('a lost data file stops merges but not new rows, and a rebuild mends it', async () => {
    const lake = lakeWith(format);
    for (let id = 0; id < 7; id++) await lake.tick([{ id }]);
    await lake.lake.delete((await lake.keys(`${lake.prefix}data/`)).slice(0, 1));
    await lake.send([{ id: 7 }], { time: lake.clock.time });

    expect((await lake.attempt()).tables).toMatchObject([{ rows: 1, failures: [expect.any(DamagedTableError)] }]);
    await lake.compact({ rebuild: true });
    expect(await lake.tableUuids()).toEqual(await lake.logUuids());
  });

  describe('any damage to', () => {
    const lake = lakeWith(format, VARIANT);
    const read = new Set();
    let uuids = [];
    beforeAll(async () => {
      for (let id = 0; id < 12; id++) await lake.tick(ids(id, id + 1));
      uuids = await lake.tableUuids();
      const get = lake.lake.get.bind(lake.lake);
      lake.lake.get = async (key, range) => {
        if (await get(key)) read.add(key);
        return get(key, range);
      };
      await lake.tableUuids();
      lake.lake.get = get;
    });

    const edits = fc.array(
      fc.record({ at: fc.nat(), cut: fc.constantFrom(0, 1, 1, 1, 40, 1e6), put: fc.uint8Array({ maxLength: 3 }) }),
      { minLength: 1, maxLength: 3 },
    );

    test('a file that a compaction reads gives a clear error or changes no row', async () => {
      let errors = 0;
      await fc.assert(
        fc.asyncProperty(fc.noBias(fc.nat()), fc.noBias(edits), async (file, changes) => {
          const key = [...read][file % read.size];
          const original = await lake.lake.get(key);
          const damaged = changes.reduce((bytes, { at, cut, put }) => {
            const start = at % (bytes.length + 1);
            return Buffer.concat([bytes.subarray(0, start), put, bytes.subarray(start + cut)]);
          }, original);
          await lake.lake.put(key, damaged);
          const outcome = await lake.tableUuids().catch((error) => error);
          await lake.lake.put(key, original);
          if (outcome instanceof DamagedTableError) errors++;
          else expect(outcome).toEqual(uuids);
        }),
        { numRuns: Number(process.env.FUZZ_RUNS ?? 300) },
      );
      expect(errors).toBeGreaterThan(100);
    });
  });
});
