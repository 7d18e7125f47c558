import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { FolderStore } from '../../shared/store/folder.ts';
import { deployment } from '../support/lake.ts';
import { asDouble, expectSameCells, parseExactly } from './debezium/cells.ts';
import { asStored, readCurrentTables } from './debezium/current.ts';
import { deliverShuffled } from './debezium/delivery.ts';
import { capture } from './debezium/engine.ts';
import { changesIn, countOps, groupsOf } from './debezium/events.ts';
import { queryOf, stateOf, statusOf } from './debezium/readers.ts';
import { askTyped } from './debezium/typed.ts';
import { startMysql } from './mysql/database.ts';

const FORMS = {
  score: asDouble,
  // A JSON column is text, which a snapshot sends with spaces and the binlog without.
  profile: (text) => text && parseExactly(text),
  // A snapshot sends a TIMESTAMP without the trailing zeros of its fraction.
  seen: (text) => text?.replace(/\.(\d*?)0*Z$/, (_, digits) => (digits ? `.${digits}Z` : 'Z')),
};
const TABLES = {
  accounts: { key: ['id'], forms: FORMS },
  items: { key: ['sku', 'account'] },
  carts: { key: ['id'] },
  ledger: { key: ['id'] },
  compressed_ledger: { key: ['id'] },
};

const folder = mkdtempSync(join(tmpdir(), 'lakemark-debezium-'));
const lake = new FolderStore(join(folder, 'lake'));
const lakemark = deployment({ lake });
let mysql = null;
let records = [];
let changes = [];

/** Each statement spans several binlog events. The shift gives every row the key that another has just left. */
const largeTransaction = (table) => `BEGIN;
  INSERT INTO ${table} SELECT id + 300, amount(), memo FROM ${table};
  UPDATE ${table} SET amount = amount() WHERE id % 2 = 0;
  UPDATE ${table} SET id = id + 1 ORDER BY id DESC;
  DELETE FROM ${table} WHERE id % 5 = 0;
  UPDATE ${table} SET amount = amount() WHERE id % 3 = 0;
  COMMIT;`;

beforeAll(async () => {
  mysql = await startMysql();
  records = await capture(mysql, folder, async () => {
    await Promise.all([mysql.transact(300, 1), mysql.sql(`${largeTransaction('ledger')} FLUSH BINARY LOGS;`)]);
    await Promise.all([
      mysql.transact(300, 2),
      mysql.compressed(largeTransaction('compressed_ledger')),
      mysql.sql('DO sleep(0.2); TRUNCATE carts; INSERT INTO carts VALUES (-1, NULL); FLUSH BINARY LOGS;'),
    ]);
    await mysql.transact(60, 3);
  });
  changes = changesIn(records);
  await deliverShuffled(lakemark, records);
});

afterAll(async () => {
  await mysql?.stop();
  rmSync(folder, { recursive: true });
});

test('the workload gives a snapshot, 10,000 changes in several binlog files, a truncate and schema changes', () => {
  const ops = countOps(changes);
  console.log('Debezium sent', ops);
  expect(ops.c + ops.u + ops.d).toBeGreaterThanOrEqual(10_000);
  expect(Math.min(ops.r, ops.c, ops.u, ops.d)).toBeGreaterThan(500);
  expect(ops.t).toBe(1);
  expect(groupsOf(changes, ({ source }) => source.file).length).toBeGreaterThanOrEqual(3);
  expect(records.filter(({ data }) => data.includes('"ddl":"CREATE TABLE')).length).toBeGreaterThanOrEqual(5);
});

test('the workload gives large transactions, key shifts, and compressed transactions that change a row again', async () => {
  const compressed = await mysql.sql(`SELECT transaction_counter
    FROM performance_schema.binary_log_transaction_compression_stats WHERE compression_type = 'ZSTD'`);
  expect(Number(compressed)).toBeGreaterThan(500);

  const transactions = groupsOf(changes, ({ source }) => source.gtid);
  const offsets = (transaction) => new Set(transaction.map(({ source }) => source.pos)).size;
  const large = transactions.filter(({ length }) => length > 2000);
  expect(large.map((each) => offsets(each) === 1).sort()).toEqual([false, true]);

  const atOneOffset = groupsOf(changes, ({ key, source }) => [source.file, source.pos, source.table, key]);
  expect(atOneOffset.filter(({ length }) => length > 2).length).toBeGreaterThan(500);

  const moves = changes.filter(({ op, key, source }, at) => {
    const next = changes[at + 1];
    return op === 'd' && next?.op === 'c' && next.key !== key && isDeepStrictEqual(next.source, source);
  });
  for (const [table, least] of Object.entries({ accounts: 20, items: 20, ledger: 600, compressed_ledger: 600 })) {
    expect(moves.filter(({ source }) => source.table === table).length, table).toBeGreaterThanOrEqual(least);
  }
});

test('the workload leaves a value in every column, numbers that no double holds, and nulls in place of a default', async () => {
  const lines = await mysql.rows('accounts');
  const filled = lines.flatMap((line) => Object.entries(JSON.parse(line)).filter(([, cell]) => cell !== null));
  const columns = await mysql.sql('SHOW COLUMNS FROM accounts');
  expect(new Set(filled.map(([name]) => name)).size).toBe(columns.split('\n').length);
  for (const wide of [
    /"debt": -92233720368547\d{5}/,
    /"serial_number": 1844674407370955\d{4}/,
    /"balance": \d{24}\.\d{9}/,
  ]) {
    expect(lines.filter((line) => wide.test(line)).length, String(wide)).toBeGreaterThan(50);
  }
  expect(Number(await mysql.sql('SELECT count(*) FROM carts WHERE total IS NULL'))).toBeGreaterThan(5);
});

test.each(Object.keys(TABLES))('after shuffled delivery, state has every cell of %s', async (name) => {
  expectSameCells(await mysql.rows(name), await stateOf(lake, `shop.${name}`), TABLES[name]);
});

test.each(Object.keys(TABLES))('after shuffled delivery, query has every cell of %s', async (name) => {
  expectSameCells(await mysql.rows(name), await queryOf(lake, `shop.${name}`), { ...TABLES[name], nullIsAbsent: true });
});

test("with sourceTypes, Spark shows MySQL's types in both formats and in the views, and revenue by month needs no cast", async () => {
  const revenue = await askTyped(folder, lake, 'shop.accounts', {
    // Debezium sends a BOOLEAN as the TINYINT that it is. No decimal holds the 65 digits of `wide`.
    types: `id bigint, name string, code string, town string, notes string, active int, tiny int, small int, medium int,
      visits bigint, debt bigint, serial_number decimal(20,0), balance decimal(38,9), wide string, weight float, score double,
      born date, due timestamp_ntz, opened timestamp_ntz, seen timestamp, span string, vintage int, flag boolean, mask int,
      size string, colours string, profile variant, digest binary, token binary, photo binary`,
    query: (current) =>
      `SELECT concat_ws(' ', month(due), sum(balance), sum(mask)) FROM ${current} GROUP BY month(due)`,
  });
  const expected = await mysql.sql(
    "SELECT concat_ws(' ', any_value(month(due)), sum(balance), sum(mask + 0)) FROM accounts GROUP BY month(due)",
  );
  expect(revenue.sort()).toEqual(expected.split('\n').sort());
});

test('shuffled over many commits, current tables have every cell, for two readers in each encoding', async () => {
  const names = Object.keys(TABLES);
  const forms = {
    '*': asStored,
    // Some differ only as text: "1" and "1.0".
    sku: (text) => text,
    score: asDouble,
    weight: (cell) => Math.fround(asDouble(cell)),
    mask: (cell) => (typeof cell === 'string' ? Buffer.from(cell, 'base64').readUInt16LE() : asDouble(cell)),
  };
  for (const [, tables] of await readCurrentTables(
    folder,
    lake,
    names.map((name) => `shop.${name}`),
  )) {
    for (const [at, name] of names.entries())
      expectSameCells(await mysql.rows(name), tables[at], { ...TABLES[name], forms, nullIsAbsent: true });
  }
});

test('a healthy workload has nothing quarantined', async () => {
  expect((await lakemark.quarantine()).slice(0, 3)).toEqual([]);
});

test('a healthy workload raises no warning in status', async () => {
  const { tables, warnings } = await statusOf(lake);
  expect(tables.map(({ name }) => name)).toEqual(
    expect.arrayContaining(Object.keys(TABLES).map((name) => `shop.${name}`)),
  );
  expect(warnings).toEqual([]);
});
