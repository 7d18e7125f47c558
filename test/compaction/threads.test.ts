// The threads run the built bundle, so `npm run build` comes first.
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { bundleOf } from '../../infra/bundles.ts';
import { THREAD_FILE, Threads, threadCount } from '../../shared/compaction/threads.ts';
import { COMMIT_LIMITS } from '../../shared/tables/policy.ts';
import { scratch } from '../support/cli.ts';
import { NOW, record } from '../support/lake.ts';
import { FORMATS, intercepted, lakeWith, VARIANT } from './lake.ts';

const GIB = 1024 ** 3;
const threads = new Threads(join(bundleOf('compact'), THREAD_FILE), 3);
const encode = vi.spyOn(threads, 'encode');
/** A part is then a log object or two. */
const batch = { ...COMMIT_LIMITS, rows: 60 };

const row = (id) => ({ id, name: `né ${id}`, total: id + 0.25, paid: id % 2 === 0, tags: { list: [id, null] } });
const send = (lake, first, length, change = (each) => each) =>
  lake.send(
    Array.from({ length }, (_, at) => record(change(row(first + at)), { time: NOW + 7000 * (first + at) })),
    { first },
  );

/** A table with the rows 0 to 4, and a log with `count` objects of five more rows each. */
async function backlog(format, count, flags = {}) {
  const lake = lakeWith(format, flags);
  await send(lake, 0, 5);
  await lake.compact();
  for (let at = 1; at <= count; at++) await send(lake, 5 * at, 5);
  return lake;
}

/** Compacts one copy of the lake with threads and one without, and returns what both have come to. */
async function compared(lake, options = {}) {
  const outcomes = [];
  encode.mockClear();
  for (const more of [{}, { threads }]) {
    const copy = await lake.copy();
    const { tables } = await copy.attempt({ batch, ...options, ...more });
    const { schema, version, files } = await copy.table();
    outcomes.push({
      report: tables[0],
      schema,
      version,
      files: (await files()).map(({ rows, from, to }) => [rows, from, to]),
      rows: await copy.tableRows(),
      pending: await copy.keys('pending/'),
    });
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
  return outcomes[1];
}

describe.each(FORMATS)('%s', (format) => {
  test.each([
    ['JSON text', {}],
    ['Variants', { ...VARIANT, persistExtraMetadata: true }],
    ['given types and a renamed column', { columnTypes: { total: 'string' }, renameColumns: { name: 'title' } }],
    ['agreed types', { sourceTypes: true }],
  ])('with %s, threads write the rows of one thread, in its order and its commits', async (_, flags) => {
    const { report, rows, files } = await compared(await backlog(format, 30, flags));

    expect(report).toMatchObject({ rows: 150, repeats: 0, failures: [] });
    expect(rows.map(({ id }) => Number(id)).sort((a, b) => a - b)).toEqual([...Array(155).keys()]);
    expect(files.map(([count]) => count).sort()).toEqual([30, 5, 60, 60]);
    expect(encode).toHaveBeenCalledTimes(30);
  });

  test('only the parts with a repeat, of the table or of an earlier part, are encoded again', async () => {
    const lake = await backlog(format, 8);
    await send(lake, 0, 4);
    await send(lake, 21, 6, (each) => ({ ...each, paid: 'maybe' }));
    await send(lake, 45, 5, (each) => ({ ...each, paid: 'maybe' }));
    const { report, rows } = await compared(lake);

    expect(report).toMatchObject({ rows: 45, repeats: 10, rescued: 7 });
    expect(rows).toHaveLength(50);
    expect(encode.mock.calls.filter(([{ skipped }]) => skipped.size > 0)).toHaveLength(3);
  });

  test('whatever the repeats, new columns and wider numbers, the table is that of one thread', async () => {
    const extra = fc.oneof(
      { weight: 20, arbitrary: fc.constant({}) },
      fc.constantFrom({ more: 1 }, { more: 'text' }, { total: 1e-9 }, { id: 2 ** 70 }, { paid: [] }),
    );
    const cuts = fc.array(fc.tuple(fc.nat(150), fc.integer({ min: 1, max: 12 }), extra), { minLength: 25 });
    await fc.assert(
      fc.asyncProperty(cuts, fc.boolean(), fc.boolean(), async (all, tableEvolveSchemaEnabled, rebuild) => {
        const lake = await backlog(format, 0, { tableEvolveSchemaEnabled });
        for (const [first, length, more] of all) await send(lake, first, length, (each) => ({ ...each, ...more }));
        const { report, rows } = await compared(lake, { rebuild });
        expect(report.failures).toEqual([]);
        expect(rows.map(({ _meta }) => _meta.uuid).sort()).toEqual(await lake.logUuids());
      }),
      { numRuns: 12 },
    );
  });

  test.each([
    ['a line that is no row', (bytes) => gzipSync(`${gunzipSync(bytes)}{"id":\n`)],
    ['a wrong checksum', (bytes) => Buffer.concat([bytes.subarray(0, -8), Buffer.alloc(8)])],
  ])('an object with %s is reported as on one thread, and holds up no other', async (_, damage) => {
    const lake = await backlog(format, 10);
    const key = (await lake.keys('log/')).filter((each) => each.endsWith('.gz'))[6];
    await lake.lake.put(key, damage(await lake.lake.get(key)));
    const { report, pending } = await compared(lake);

    expect(report.rows).toBe(45);
    expect(report.failures.map(({ message }) => message)).toEqual([expect.stringContaining(`${key} is damaged`)]);
    expect(pending).toHaveLength(1);
    expect(encode).toHaveBeenCalled();
  });
});

test('a row that is larger than a part comes through whole', async () => {
  const lake = await backlog('delta', 2);
  const name = 'x'.repeat(3_000_000);
  await send(lake, 15, 3, (each) => (each.id === 16 ? { ...each, name } : each));
  const { rows } = await compared(lake, { batch: { ...COMMIT_LIMITS, bytes: 4_000_000 } });

  expect(rows.find(({ id }) => Number(id) === 16).name).toHaveLength(name.length);
  expect(encode).toHaveBeenCalled();
});

test('once time is up, the objects in hand are committed and no other is begun', async () => {
  const lake = await backlog('delta', 30);
  let opened = 0;
  const store = intercepted(lake.lake, (method, _, call) => {
    if (method === 'open') opened++;
    return call();
  });
  const { rows } = await lake.compact({ store, threads, batch, isOutOfTime: () => opened > 10 });

  expect(rows).toBeGreaterThan(5);
  expect(rows).toBeLessThan(60);
  expect(await lake.compact({ threads })).toMatchObject({ rows: 150 - rows, repeats: 0 });
});

test('a thread that fails is a failure of the table, and the next compaction starts another', async () => {
  const script = join(scratch(), 'thread.mjs');
  writeFileSync(script, 'throw new Error("no memory")');
  const failing = new Threads(script, 2);
  const lake = await backlog('delta', 10);

  await expect(lake.compact({ threads: failing, batch })).rejects.toThrow('no memory');
  expect(await lake.tableUuids()).toHaveLength(5);
  writeFileSync(script, `import ${JSON.stringify(join(bundleOf('compact'), THREAD_FILE))}`);
  expect(await lake.compact({ threads: failing, batch })).toMatchObject({ rows: 50 });
});

test.each([
  ['one core', 1, batch],
  ['a small batch', 2, COMMIT_LIMITS],
])('%s starts no thread', async (_, count, limits) => {
  const lake = await backlog('delta', 10);

  expect(await lake.compact({ threads: new Threads('./absent.mjs', count), batch: limits })).toMatchObject({
    rows: 50,
  });
});

test('there is a thread for each core that has memory', () => {
  expect(threadCount(1, 10 * GIB)).toBe(1);
  expect(threadCount(6, GIB)).toBe(1);
  expect(threadCount(6, 1.5 * GIB)).toBe(Math.min(2, availableParallelism()));
});
