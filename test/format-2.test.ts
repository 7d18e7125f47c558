// The lake in test/fixtures/format-2 was written by the second release, at s3://example-lake. Never write it again:
// every later release must open it whole. It holds current tables with dead rows in all three encodings, gzip and zstd,
// declared and widened types, a filter, a renamed and a hashed column, an epoch, a resync, an erasure, a redaction,
// expired history, and a last batch of two tables whose marker is not yet sorted.
// That in format-2-notes has notes of a filter and of an excluded column, a resync that spares a backfill, and
// a quarantined row with the flags of its run. That in format-2-rules has the notes of earlier flags, two dismissed
// warnings, and a quarantined row whose run had flags for one table. That in format-2-backfills has a hashed empty
// cell, a note of a null in quotes, and a reload by the source's clock between two backfills. That in format-2-reused
// has the erasure of a key that another row had had before. That in format-2-skipped has the notes of skipped events
// and of filler in a hashed key.
import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FolderStore } from '../shared/index.ts';
import { readCurrent } from './compaction/current/read.ts';
import { lakemark, scratch } from './support/cli.ts';
import { logLines } from './support/lake.ts';
import { tableUuids } from './support/tables.ts';

const [ORDERS, CUSTOMERS] = ['shop.public.orders', 'shop.public.customers'];
const FORMATS = ['iceberg', 'delta'];
const WIDE = 9007199254740993n;

/** Node 20 cannot write zstd. */
const GZIP = [ORDERS, CUSTOMERS].flatMap((table) => ['--set', `tables.${table}.compression=gzip`]);

function copy(name = 'format-2', settings = GZIP) {
  const cwd = scratch();
  cpSync(new URL(`fixtures/${name}`, import.meta.url), cwd, { recursive: true });
  const lake = new FolderStore(`${cwd}/lake`);
  const env = { LAKEMARK_LAKE: 'lake', LAKEMARK_FLAGS: 'flags.json', LAKEMARK_HASH_SECRET: 'example' };
  return {
    lake,
    run: (args, input = '', more = {}) => lakemark([...args, ...settings], { cwd, env: { ...env, ...more }, input }),
    current: async (format, table, column) =>
      Object.fromEntries((await readCurrent(lake, format, table)).rows.map((row) => [row.id, row[column]])),
  };
}

function orderEvent(id, lsn, time) {
  const source = {
    connector: 'postgresql',
    db: 'shop',
    schema: 'public',
    table: 'orders',
    ts_ms: Date.parse(time),
    lsn,
  };
  return JSON.stringify({ before: null, after: { id, status: 'placed', quantity: 9 }, op: 'u', source });
}

test('its state, epoch, quarantine and expired history are read as they were written', async () => {
  const { run } = copy();
  const [orders, customers, status, expired] = await Promise.all([
    run(['state', ORDERS]),
    run([
      'query',
      `SELECT id, name, left(email, 6) AS email, __artie_delete AS gone FROM ${CUSTOMERS}_with_deleted ORDER BY id`,
      '--json',
    ]),
    run(['status', '--json']),
    run(['state', ORDERS, '--as-of', '2026-12-01T13:00:00Z']),
  ]);
  const rest = '"total":19.90,"due":"2026-12-01T12:00:00.000000"';
  expect(orders.stdout.trim().split('\n')).toEqual([
    `{"id":1,"status":"paid","quantity":2,${rest},"twice":4}`,
    `{"id":4,"status":"paid","quantity":3,${rest},"twice":6}`,
    `{"id":5,"status":"placed","quantity":5000000000,${rest},"twice":10000000000}`,
    `{"id":7,"status":"placed","quantity":1,${rest},"twice":2}`,
    `{"id":${WIDE},"status":"placed","quantity":1,${rest},"twice":2}`,
  ]);
  expect(customers.stdout.trim().split('\n')).toEqual([
    '{"id":1,"name":"Ada L","email":"bb313c","gone":false}',
    '{"id":2,"name":"Bo","email":"5e80f8","gone":true}',
    '{"id":3,"name":"Cy B","email":"104d87","gone":false}',
    '{"id":4,"name":"Dée C","email":"24426a","gone":false}',
    '{"id":5,"name":"Eve","email":"325122","gone":false}',
  ]);
  expect(orders.stderr + customers.stderr).toBe('');
  expect(JSON.parse(status.stdout)).toMatchObject({
    tables: [
      { rows: 9, epoch: 1 },
      { rows: 11, epoch: 0 },
    ],
    quarantine: [{ code: 'invalid_json' }],
  });
  expect(expired).toMatchObject({ code: 2, stderr: expect.stringContaining('expired') });
});

test.each(FORMATS)('its %s current tables are read as they were written', async (format) => {
  const { lake, current } = copy();
  expect(await current(format, ORDERS, 'twice')).toEqual({ 1: 4n, 4: 6n, 5: 10_000_000_000n, [WIDE]: 2n });
  expect(await current(format, CUSTOMERS, 'name')).toEqual({ 1: 'Ada L', 2: 'Bo', 3: 'Cy B', 4: 'Dée C' });
  for (const table of [ORDERS, CUSTOMERS]) expect((await readCurrent(lake, format, table)).dead).toBeGreaterThan(0);
});

test('an erased change stays away, and its tables take what they lack without being built again', async () => {
  const { lake, run, current } = copy();
  const events = [orderEvent(3, 1003, '2026-12-01T11:59:59Z'), orderEvent(1, 50, '2026-12-04T00:00:00Z')];
  const { stdout } = await run(['run', '-', '--no-transform', '--json'], events.join('\n'));
  expect(JSON.parse(stdout)).toMatchObject({ written: 1, skippedByReason: { erased: 1 } });

  expect(await run(['compact'])).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/again|rebuilt/) });
  for (const format of FORMATS) {
    expect(await current(format, ORDERS, 'twice')).toEqual({ 1: 18n, 4: 6n, 5: 10_000_000_000n, 7: 2n, [WIDE]: 2n });
    for (const table of [ORDERS, CUSTOMERS]) {
      const logged = (await logLines(lake, table)).map((line) => JSON.parse(line)._meta.uuid);
      expect((await tableUuids(lake, format, table)).sort()).toEqual(logged.sort());
    }
  }
  expect(await Promise.all([run(['verify', ORDERS]), run(['verify', CUSTOMERS])])).toMatchObject([
    { code: 0 },
    { code: 0 },
  ]);
  expect(await lake.folders('pending/')).toEqual([]);
});

test('its notes keep their meaning, and a quarantined row is replayed as its run had it', async () => {
  const { run } = copy('format-2-notes', []);
  const widened = ['--set', `tables.${ORDERS}.where=double(row.total) >= 0.0`];
  expect(JSON.parse((await run(['status', '--json', ...widened])).stdout).warnings).toEqual([
    expect.stringContaining('mobile took the place of the hidden phone'),
    expect.stringContaining('may lack rows that an earlier where kept out'),
  ]);
  await run(['replay', ...widened]);
  expect((await run(['state', ORDERS])).stdout).toBe('{"id":1,"total":7,"mobile":"555-0101"}\n{"id":4,"total":"8"}\n');
});

test('its earlier flags are still known, and what was dismissed stays so', async () => {
  const { run } = copy('format-2-rules', []);
  expect(JSON.parse((await run(['status', '--json'])).stdout)).toMatchObject({
    warnings: [expect.stringContaining('phone was left out under earlier flags')],
    dismissed: [
      { text: expect.stringContaining('rounded') },
      { text: expect.stringContaining('expression for domain') },
    ],
  });
  const { stdout } = await run(['replay', '--json', '--no-hash-secret'], '', { LAKEMARK_HASH_SECRET: '' });
  expect(JSON.parse(stdout).tables).toEqual({ 'shop.orders': 1 });
});

test('its backfills keep their places around a reload, and their doubtful cells are still known', async () => {
  const { run } = copy('format-2-backfills', []);
  expect((await run(['state', ORDERS])).stdout).toBe('{"id":1,"note":"again"}\n{"id":"3","note":""}\n');
  expect(JSON.parse((await run(['status', '--json'])).stdout).warnings).toEqual([
    expect.stringContaining('a backfill has empty text in email'),
    expect.stringContaining('csvNull in quotes was stored as text'),
  ]);
});

test('a key that was erased after it had passed to another row does not take the first one too', async () => {
  const { run } = copy('format-2-reused', []);
  const receipts = await Promise.all([1, 2].map((id) => run(['erase', 't', '--key', `id=${id}`, '--json'])));
  expect(receipts.map(({ stdout }) => JSON.parse(stdout).keys)).toEqual([0, 2]);
});

test('its skipped events and the hash of its filler are still known', async () => {
  const { run } = copy('format-2-skipped', []);
  expect(JSON.parse((await run(['status', '--json'])).stdout).warnings).toEqual([
    expect.stringContaining('deletes name a row that never was'),
    expect.stringContaining('has had events skipped'),
  ]);
});
